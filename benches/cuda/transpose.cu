// A transpose through a tile in shared memory, padded against bank conflicts.

constexpr int TILE = 32;
constexpr int GROUP_ROWS = 8;

extern "C" __global__ void __launch_bounds__(TILE * GROUP_ROWS)
transpose(const float* __restrict__ in, float* __restrict__ out, int rows, int columns) {
    __shared__ float tile[TILE][TILE + 1];
    const int r = threadIdx.y, c = threadIdx.x;
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
#pragma unroll
    for (int k = 0; k < TILE; k += GROUP_ROWS) tile[r + k][c] = in[(top + r + k) * columns + left + c];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; k += GROUP_ROWS) out[(left + r + k) * rows + top + c] = tile[c][r + k];
}
