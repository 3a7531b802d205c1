// The product of two n x n matrices, through square tiles in shared memory.

constexpr int TILE = 32;

extern "C" __global__ void __launch_bounds__(TILE * TILE)
matrix_product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int r = threadIdx.y, c = threadIdx.x;
    const int row = blockIdx.y * TILE + r, column = blockIdx.x * TILE + c;
    float sum = 0;
    for (int tile = 0; tile < n / TILE; tile++) {
        a_tile[r][c] = a[row * n + tile * TILE + c];
        b_tile[r][c] = b[(tile * TILE + r) * n + column];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; k++) sum += a_tile[r][k] * b_tile[k][c];
        __syncthreads();
    }
    out[row * n + column] = sum;
}
