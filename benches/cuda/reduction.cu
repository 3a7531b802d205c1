// The sum of each block's elements, by halving a tile in shared memory.

constexpr unsigned GROUP = 256;

extern "C" __global__ void __launch_bounds__(GROUP)
reduction(const float* __restrict__ in, float* __restrict__ out) {
    __shared__ float tile[GROUP];
    const unsigned i = threadIdx.x;
    tile[i] = in[blockIdx.x * GROUP + i];
    __syncthreads();
#pragma unroll
    for (unsigned half = GROUP / 2; half > 0; half /= 2) {
        if (i < half) tile[i] += tile[i + half];
        __syncthreads();
    }
    if (i == 0) out[blockIdx.x] = tile[0];
}
