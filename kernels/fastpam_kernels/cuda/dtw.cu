#define STRIP 16  // rows of the table that a thread keeps in registers

// `above` is one row of the table; its cells lie `pitch` apart, so that neighbouring threads read neighbouring words.
template <bool BANDED>
__device__ T warp(const T* series, int rows, const T* other, int columns, int window, T* above, i64 pitch) {
    const int lowest = least(columns - rows, 0) - window + 1, beyond = most(columns - rows, 0) + window;
    T values[STRIP], left[STRIP], last = 0;
    for (int j = 0; j < columns; j++) above[j * pitch] = INF;
    for (int top = 0; top < rows; top += STRIP) {
        const int start = BANDED ? most(top + lowest, 0) : 0;
        const int stop = BANDED ? least(top + STRIP - 1 + beyond, columns) : columns;
#pragma unroll
        for (int i = 0; i < STRIP; i++) values[i] = series[least(top + i, rows - 1)], left[i] = INF;
        T corner = start ? above[(start - 1) * pitch] : top ? (T)INF : (T)0;
        for (int j = start; j < stop; j++) {
            const T value = other[j];
            T diagonal = corner, cell = corner = above[j * pitch];
#pragma unroll
            for (int i = 0; i < STRIP; i++) {
                const T step = values[i] - value;
                cell = step * step + least(least(diagonal, left[i]), cell);
                if (BANDED && (j - top - i < lowest || j - top - i >= beyond)) cell = INF;
                diagonal = left[i], left[i] = cell;
            }
            above[j * pitch] = cell;
        }
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            if (top + i == rows - 1) last = left[i];
    }
    return last;
}

// A thread for each pair from `first` on, counting along the rows of the lower triangle of the series `by_length`.
KERNEL dtw_pairs(i64 threads, T* matrix, i64 count, i64 first, const T* values, const i64* offsets,
                 const i64* by_length, int window, int per_point, T* work) {
    THREAD(index);
    const i64 pair = first + index;
    i64 row = (i64)((sqrt(8.0 * pair + 1) - 1) / 2);
    row += ((row + 1) * (row + 2) / 2 <= pair) - (row * (row + 1) / 2 > pair);
    const i64 a = by_length[row], b = by_length[pair - row * (row + 1) / 2];
    const int rows = offsets[a + 1] - offsets[a], columns = offsets[b + 1] - offsets[b];
    const T *series = values + offsets[a], *other = values + offsets[b];
    const T sum = window ? warp<true>(series, rows, other, columns, window, work + index, threads)
                         : warp<false>(series, rows, other, columns, 0, work + index, threads);
    matrix[a * count + b] = matrix[b * count + a] = sqrt(sum / (per_point ? (rows + columns) / 2.0 : 1.0));
}
