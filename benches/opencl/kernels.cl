// The BabelStream kernels and the tiled matrix product, with no bounds checks.

#define SCALAR 0.4
#define IN(type) global const type* restrict
#define OUT(type) global type* restrict

kernel void stream_copy(IN(double) a, OUT(double) out, uint n) {
    const size_t i = get_global_id(0);
    out[i] = a[i];
}

kernel void stream_mul(IN(double) a, OUT(double) out, uint n) {
    const size_t i = get_global_id(0);
    out[i] = SCALAR * a[i];
}

kernel void stream_add(IN(double) a, IN(double) b, OUT(double) out, uint n) {
    const size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}

kernel void stream_triad(IN(double) a, IN(double) b, OUT(double) out, uint n) {
    const size_t i = get_global_id(0);
    out[i] = fma(SCALAR, b[i], a[i]);
}

global double partial_sums[8192];
global atomic_uint finished_groups = ATOMIC_VAR_INIT(0);

// Like `parallel_reduce`, this leaves the total on the device. The last group to finish adds it up.
kernel void stream_dot(IN(double) a, IN(double) b, OUT(double) out, uint n) {
    double sum = 0;
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
    sum = work_group_reduce_add(sum);
    if (get_local_id(0) != 0) return;
    partial_sums[get_group_id(0)] = sum;
    if (atomic_fetch_add(&finished_groups, 1) != get_num_groups(0) - 1) return;

    sum = 0;
    for (size_t group = 0; group < get_num_groups(0); group++) sum += partial_sums[group];
    *out = sum;
    atomic_store(&finished_groups, 0);
}

#define TILE 32

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void matrix_product(IN(float) a, IN(float) b, OUT(float) out, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int r = get_local_id(1), c = get_local_id(0);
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
