// Next to no work, so that a launch's time is that of launching.

extern "C" __global__ void increment(const float* __restrict__ in, float* __restrict__ out, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + 1;
}
