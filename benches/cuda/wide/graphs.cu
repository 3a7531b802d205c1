// The twins of `wide_speed/kernels/graphs.rs`.

extern "C" __global__ void bfs_step(const int* __restrict__ starts, const int* __restrict__ edges,
                                    const unsigned char* __restrict__ frontier,
                                    const unsigned char* __restrict__ visited,
                                    int* __restrict__ levels, int level, int nodes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= nodes) return;
    if (!frontier[i]) return;
    for (int k = starts[i]; k < starts[i + 1]; k++) {
        int next = edges[k];
        if (!visited[next]) levels[next] = level + 1;
    }
}

extern "C" __global__ void floyd_warshall(unsigned* distances, int n, int k) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    unsigned through_k = distances[y * n + k] + distances[k * n + x];
    distances[y * n + x] = min(distances[y * n + x], through_k);
}

extern "C" __global__ void pathfinder(const unsigned* __restrict__ above,
                                      const unsigned* __restrict__ costs,
                                      unsigned* __restrict__ totals, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int left = max(i - 1, 0), right = min(i + 1, n - 1);
    totals[i] = costs[i] + min(min(above[left], above[i]), above[right]);
}
