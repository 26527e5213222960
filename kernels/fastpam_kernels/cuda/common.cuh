typedef long long i64;

// A kernel's first parameter is the number of its threads; those of the last block that are over it return at once.
#define KERNEL extern "C" __global__ void
#define THREAD(index)                                              \
    const i64 index = (i64)blockIdx.x * blockDim.x + threadIdx.x; \
    if (index >= threads) return
#define INF __int_as_float(0x7f800000)

// A tile and its margins are `rows` rows of an image from `row` on. Its own `length` rows follow the first `behind`,
// and start at `frame` of its recording. Its noise floor is row `floor` of the floors, and comes from a run of cells.
struct Tile { i64 row, rows, behind, length, frame, floor, first_cell, stop_cell; };

template <typename N> __device__ N least(N a, N b) { return a < b ? a : b; }
template <typename N> __device__ N most(N a, N b) { return a > b ? a : b; }
template <typename N> __device__ N clamp(N value, N low, N high) { return least(most(value, low), high); }

__device__ float to_decibels(float power, float floor_db) {
    return power > 0 && power < INF ? most(10 * log10f(power), floor_db) : floor_db;
}

// For kernels that find rows. Without `rows` a thread only counts into `ends`; with them, `ends` is the running total.
__device__ double* own_rows(i64 thread, const i64* ends, double* rows, int fields) {
    return rows ? rows + (thread ? ends[thread - 1] : 0) * fields : nullptr;
}
__device__ bool found_none(i64 thread, const i64* ends, const double* rows) {
    return rows && ends[thread] == (thread ? ends[thread - 1] : 0);
}
