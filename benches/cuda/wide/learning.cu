// The twins of `wide_speed/kernels/learning.rs`.

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Every lane gets the result.
template <typename Op> __device__ float warp_reduce(float value, Op op) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value = op(value, __shfl_xor_sync(0xffffffff, value, offset));
    }
    return value;
}

// Every thread of a block of 256 gets the result. Each `Op` has a shared array of its own.
template <typename Op> __device__ float block_reduce(float value, Op op) {
    __shared__ float partial[8];
    value = warp_reduce(value, op);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < 8; warp++) value = op(value, partial[warp]);
    return value;
}

extern "C" __global__ void softmax(const float* __restrict__ scores, float* __restrict__ shares,
                                   int columns) {
    scores += blockIdx.x * columns;
    shares += blockIdx.x * columns;
    float largest = -INFINITY;
    for (int c = threadIdx.x; c < columns; c += 256) largest = fmaxf(largest, scores[c]);
    largest = block_reduce(largest, Max());
    float sum = 0.0f;
    for (int c = threadIdx.x; c < columns; c += 256) sum += expf(scores[c] - largest);
    sum = block_reduce(sum, Sum());
    for (int c = threadIdx.x; c < columns; c += 256) shares[c] = expf(scores[c] - largest) / sum;
}

extern "C" __global__ void layer_norm(const float* __restrict__ x, const float* __restrict__ gains,
                                      const float* __restrict__ biases, float* __restrict__ y,
                                      int rows, int columns) {
    int lane = threadIdx.x % 32, warps = blockDim.x / 32;
    for (int row = blockIdx.x * warps + threadIdx.x / 32; row < rows; row += gridDim.x * warps) {
        const float* values = x + row * columns;
        float sum = 0.0f;
        for (int c = lane; c < columns; c += 32) sum += values[c];
        float mean = warp_reduce(sum, Sum()) / columns;
        float squares = 0.0f;
        for (int c = lane; c < columns; c += 32) squares += (values[c] - mean) * (values[c] - mean);
        float scale = 1.0f / sqrtf(warp_reduce(squares, Sum()) / columns + 1e-5f);
        for (int c = lane; c < columns; c += 32) {
            y[row * columns + c] = (values[c] - mean) * scale * gains[c] + biases[c];
        }
    }
}

extern "C" __global__ void k_means(const float* __restrict__ points,
                                   const float* __restrict__ centres, int* __restrict__ labels,
                                   int count, int clusters, int features) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float least = INFINITY;
    int nearest = 0;
    for (int k = 0; k < clusters; k++) {
        float distance = 0.0f;
        for (int f = 0; f < features; f++) {
            float difference = points[i * features + f] - centres[k * features + f];
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            nearest = k;
        }
    }
    labels[i] = nearest;
}
