// The twins of `wide_speed/kernels/signals.rs`.

extern "C" __global__ void convolution(const float* __restrict__ signal,
                                       const float* __restrict__ taps, float* __restrict__ filtered,
                                       int n, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < width; k++) sum += signal[i + k] * taps[k];
    filtered[i] = sum;
}

// The slices start at `from` and `to`.
extern "C" __global__ void decimate_slice(const float* __restrict__ signal, int from,
                                          float* __restrict__ means, int to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* samples = signal + from + 4 * i;
    means[to + i] = (samples[0] + samples[1] + samples[2] + samples[3]) / 4.0f;
}

extern "C" __global__ void count_and_read(const int* __restrict__ errors,
                                          unsigned* __restrict__ count, int n, int limit) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (errors[i] > limit) atomicAdd(count, 1u);
}
