// The five BabelStream kernels. The benchmark tries several launch shapes and keeps the best.

constexpr double SCALAR = 0.4;

__device__ inline unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void copy(const double* __restrict__ a, double* __restrict__ out, unsigned n) {
    const unsigned i = global_id();
    if (i < n) out[i] = a[i];
}

extern "C" __global__ void mul(const double* __restrict__ a, double* __restrict__ out, unsigned n) {
    const unsigned i = global_id();
    if (i < n) out[i] = SCALAR * a[i];
}

extern "C" __global__ void add(const double* __restrict__ a, const double* __restrict__ b,
                               double* __restrict__ out, unsigned n) {
    const unsigned i = global_id();
    if (i < n) out[i] = a[i] + b[i];
}

extern "C" __global__ void triad(const double* __restrict__ a, const double* __restrict__ b,
                                 double* __restrict__ out, unsigned n) {
    const unsigned i = global_id();
    if (i < n) out[i] = a[i] + SCALAR * b[i];
}

constexpr unsigned WARP = 32;
constexpr unsigned MAX_DOT_BLOCKS = 8192;

__device__ inline double warp_sum(double value) {
#pragma unroll
    for (unsigned lanes = WARP / 2; lanes > 0; lanes /= 2) value += __shfl_down_sync(~0u, value, lanes);
    return value;
}

// The result is thread 0's.
__device__ inline double block_sum(double value) {
    __shared__ double warps[WARP];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0) warps[threadIdx.x / WARP] = value;
    __syncthreads();
    return threadIdx.x < WARP ? warp_sum(threadIdx.x < blockDim.x / WARP ? warps[threadIdx.x] : 0) : 0;
}

__device__ volatile double partial_sums[MAX_DOT_BLOCKS];
__device__ unsigned finished_blocks;

// Like `parallel_reduce`, this leaves the total on the device and adds in a fixed order. It takes one
// launch: the last block to finish adds up all blocks' sums.
extern "C" __global__ void dot(const double* __restrict__ a, const double* __restrict__ b,
                               double* __restrict__ out, unsigned n) {
    __shared__ bool is_last;
    double sum = 0;
#pragma unroll 4
    for (unsigned i = global_id(); i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) {
        partial_sums[blockIdx.x] = sum;
        __threadfence();
        // The count wraps to zero, ready for the next launch.
        is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;

    sum = 0;
    for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) sum += partial_sums[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) *out = sum;
}
