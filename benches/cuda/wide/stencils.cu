// The twins of `wide_speed/kernels/stencils.rs`.

extern "C" __global__ void life(const unsigned char* __restrict__ cells,
                                unsigned char* __restrict__ next, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int neighbours = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            if (dy != 0 || dx != 0) {
                neighbours += cells[(y + dy + height) % height * width + (x + dx + width) % width];
            }
        }
    }
    next[y * width + x] = neighbours == 3 || (neighbours == 2 && cells[y * width + x]);
}

extern "C" __global__ void hotspot(const float* __restrict__ t, const float* __restrict__ power,
                                   float* __restrict__ next, int height, int width, float step,
                                   float lateral, float vertical, float ambient) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float here = t[y * width + x];
    float around = t[max(y - 1, 0) * width + x] + t[min(y + 1, height - 1) * width + x] +
                   t[y * width + max(x - 1, 0)] + t[y * width + min(x + 1, width - 1)];
    float flow = (around - 4.0f * here) * lateral + (ambient - here) * vertical;
    next[y * width + x] = here + step * (power[y * width + x] + flow);
}

extern "C" __global__ void heat_3d(const float* __restrict__ u, float* __restrict__ next, int depth,
                                   int height, int width, float rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int z = blockIdx.z, plane = height * width, i = z * plane + y * width + x;
    if (z == 0 || z == depth - 1 || y == 0 || y == height - 1 || x == 0 || x == width - 1) {
        next[i] = u[i];
        return;
    }
    float around = u[i - plane] + u[i + plane] + u[i - width] + u[i + width] + u[i - 1] + u[i + 1];
    next[i] = u[i] + rate * (around - 6.0f * u[i]);
}
