// Enough of CUDA to build the kernels' own source for the host.
#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include <utility>
#include <vector>

#define __global__
#define __device__ inline
struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim;
static inline float __int_as_float(int bits) { float value; memcpy(&value, &bits, 4); return value; }
static inline int __float_as_int(float value) { int bits; memcpy(&bits, &value, 4); return bits; }

// A kernel that waits at barriers has a stack for each thread of a block, and they take turns between barriers.
struct Fiber { jmp_buf place; std::vector<char> stack; bool done; };
static std::vector<Fiber> fibers;
static jmp_buf scheduler;
static void (*body)(void**);
static void** body_arguments;

static void __syncthreads() {
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void run_fiber() {
    for (;;) {
        body(body_arguments);
        fibers[threadIdx.x].done = true;
        __syncthreads();
    }
}

static void take_turn() {
    if (_setjmp(scheduler)) return;
    Fiber& fiber = fibers[threadIdx.x];
    if (!fiber.stack.empty()) _longjmp(fiber.place, 1);
    static ucontext_t context;
    fiber.stack.resize(1 << 16);
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack.data(), context.uc_stack.ss_size = fiber.stack.size();
    makecontext(&context, run_fiber, 0);
    setcontext(&context);
}

// Every other block runs its threads backwards, so that a kernel cannot rely on their order.
// Returns 1 if some threads of a block reached a barrier and others did not.
static int launch(void (*thread)(void**), void** arguments, unsigned blocks, unsigned threads, bool barriers) {
    body = thread, body_arguments = arguments, blockDim.x = threads;
    if (barriers && fibers.empty()) fibers.resize(1024);
    for (blockIdx.x = blocks; blockIdx.x--;) {
        for (unsigned done = 0; done < threads;) {
            for (unsigned turn = 0; turn < threads; turn++) {
                threadIdx.x = blockIdx.x % 2 ? threads - 1 - turn : turn;
                if (barriers) take_turn();
                else thread(arguments);
                done += !barriers || std::exchange(fibers[threadIdx.x].done, false);
            }
            if (done % threads) return fibers.clear(), 1;
        }
    }
    return 0;
}

// As in cuLaunchKernel, each argument is read from its own address as the type that the kernel declares.
template <typename... Types, size_t... Numbers>
static void call(void (*kernel)(Types...), void** arguments, std::index_sequence<Numbers...>) {
    kernel(*(Types*)arguments[Numbers]...);
}
template <typename... Types> static void call(void (*kernel)(Types...), void** arguments) {
    call(kernel, arguments, std::index_sequence_for<Types...>());
}
#define LAUNCHER(name, barriers)                                                               \
    extern "C" int launch_##name(void** arguments, unsigned blocks, unsigned threads) {        \
        return launch([](void** own) { call(name, own); }, arguments, blocks, threads, barriers); \
    }
