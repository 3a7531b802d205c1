// The twins of `wide_speed/kernels/linear_algebra.rs`.

extern "C" __global__ void spmv(const int* __restrict__ starts, const int* __restrict__ columns,
                                const float* __restrict__ values, const float* __restrict__ x,
                                float* __restrict__ y, int rows) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows) return;
    float sum = 0.0f;
    for (int k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * x[columns[k]];
    y[i] = sum;
}

extern "C" __global__ void matrix_vector(const float* __restrict__ a, const float* __restrict__ x,
                                         float* __restrict__ y, int rows, int columns) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows) return;
    float sum = 0.0f;
    for (int k = 0; k < columns; k++) sum += a[i * columns + k] * x[k];
    y[i] = sum;
}

extern "C" __global__ void matrix_product(const float* __restrict__ a, const float* __restrict__ b,
                                          float* __restrict__ c, int rows, int depth, int columns) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows) return;
    float sum = 0.0f;
    for (int k = 0; k < depth; k++) sum += a[y * depth + k] * b[k * columns + x];
    c[y * columns + x] = sum;
}
