// A 5 x 5 binomial blur from a tile with a border. Past the picture's edge, the edge is repeated.

constexpr int RADIUS = 2, TAPS = 2 * RADIUS + 1;
constexpr int ROWS = 16, COLUMNS = 32;
constexpr int SPAN_ROWS = ROWS + 2 * RADIUS, SPAN_COLUMNS = COLUMNS + 2 * RADIUS;

extern "C" __global__ void __launch_bounds__(ROWS * COLUMNS)
blur(const float* __restrict__ in, float* __restrict__ out, int rows, int columns) {
    constexpr float WEIGHTS[TAPS] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};
    __shared__ float tile[SPAN_ROWS][SPAN_COLUMNS];
    const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
#pragma unroll
    for (int i = 0; i < SPAN_ROWS; i += ROWS) {
#pragma unroll
        for (int j = 0; j < SPAN_COLUMNS; j += COLUMNS) {
            const int r = threadIdx.y + i, c = threadIdx.x + j;
            if (r < SPAN_ROWS && c < SPAN_COLUMNS) {
                const int row = min(max(top + r - RADIUS, 0), rows - 1);
                const int column = min(max(left + c - RADIUS, 0), columns - 1);
                tile[r][c] = in[row * columns + column];
            }
        }
    }
    __syncthreads();
    const int r = threadIdx.y, c = threadIdx.x;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < TAPS; i++) {
#pragma unroll
        for (int j = 0; j < TAPS; j++) sum += WEIGHTS[i] * WEIGHTS[j] * tile[r + i][c + j];
    }
    out[(top + r) * columns + left + c] = sum;
}
