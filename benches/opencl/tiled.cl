// The baselines of the tiled kernels, with no bounds checks, and with tiles and groups of constant
// size.

#define IN global const float* restrict
#define OUT global float* restrict
#define GROUP_OF(x, y) __attribute__((reqd_work_group_size(x, y, 1))) kernel void

#define GROUP 256

GROUP_OF(GROUP, 1) reduction(IN input, OUT sums) {
    local float tile[GROUP];
    const int i = get_local_id(0);
    tile[i] = input[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        if (i < reach) tile[i] += tile[i + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i == 0) sums[get_group_id(0)] = tile[0];
}

GROUP_OF(GROUP, 1) scan(IN input, OUT out) {
    local float tile[2 * GROUP];
    const int i = get_local_id(0);
    int from = 0;
    tile[i] = input[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < GROUP; reach *= 2) {
        const float earlier = i >= reach ? tile[from + i - reach] : 0;
        tile[(from ^ GROUP) + i] = tile[from + i] + earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
        from ^= GROUP;
    }
    out[get_global_id(0)] = tile[from + i];
}

#define ROWS 16
#define COLUMNS 32
#define RADIUS 2

constant float WEIGHTS[] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

GROUP_OF(COLUMNS, ROWS) blur(IN input, OUT out) {
    local float tile[ROWS + 2 * RADIUS][COLUMNS + 2 * RADIUS];
    const int rows = get_global_size(1), columns = get_global_size(0);
    const int r = get_local_id(1), c = get_local_id(0);
    const int top = get_group_id(1) * ROWS - RADIUS, left = get_group_id(0) * COLUMNS - RADIUS;
#pragma unroll
    for (int i = 0; i < 2; i++) {
#pragma unroll
        for (int j = 0; j < 2; j++) {
            const int y = r + i * ROWS, x = c + j * COLUMNS;
            if (y < ROWS + 2 * RADIUS && x < COLUMNS + 2 * RADIUS) {
                tile[y][x] = input[clamp(top + y, 0, rows - 1) * columns + clamp(left + x, 0, columns - 1)];
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * RADIUS; i++) {
#pragma unroll
        for (int j = 0; j <= 2 * RADIUS; j++) sum = fma(WEIGHTS[i] * WEIGHTS[j], tile[r + i][c + j], sum);
    }
    out[get_global_id(1) * columns + get_global_id(0)] = sum;
}

#define TILE 32

GROUP_OF(TILE, TILE) matrix_product(IN a, IN b, OUT out) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int n = get_global_size(0), r = get_local_id(1), c = get_local_id(0);
    const int row = get_global_id(1), column = get_global_id(0);
    float sum = 0;
    for (int tile = 0; tile < n / TILE; tile++) {
        a_tile[r][c] = a[row * n + tile * TILE + c];
        b_tile[r][c] = b[(tile * TILE + r) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < TILE; k++) sum = fma(a_tile[r][k], b_tile[k][c], sum);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}
