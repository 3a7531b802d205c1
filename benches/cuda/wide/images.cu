// The twins of `wide_speed/kernels/images.rs`.

extern "C" __global__ void sepia(const uchar3* __restrict__ photo, uchar3* __restrict__ toned, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uchar3 pixel = photo[i];
    float r = pixel.x, g = pixel.y, b = pixel.z;
    toned[i] = make_uchar3(fminf(0.393f * r + 0.769f * g + 0.189f * b, 255.0f),
                           fminf(0.349f * r + 0.686f * g + 0.168f * b, 255.0f),
                           fminf(0.272f * r + 0.534f * g + 0.131f * b, 255.0f));
}

__device__ float mix(float a, float b, float t) { return a + (b - a) * t; }

extern "C" __global__ void resize(const float* __restrict__ from, float* __restrict__ to, int height,
                                  int width, int rows, int columns, float y_scale, float x_scale) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows) return;
    float v = y * y_scale, u = x * x_scale;
    int top = v, left = u;
    int bottom = min(top + 1, height - 1), right = min(left + 1, width - 1);
    float upper = mix(from[top * width + left], from[top * width + right], u - left);
    float lower = mix(from[bottom * width + left], from[bottom * width + right], u - left);
    to[y * columns + x] = mix(upper, lower, v - top);
}

struct __align__(16) Sphere {
    float3 centre;
    float radius;
};

extern "C" __global__ void ray_spheres(const Sphere* __restrict__ spheres, int count,
                                       float* __restrict__ image, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float3 ray = make_float3(x - 0.5f * width, y - 0.5f * height, width);
    ray = ray * (1.0f / sqrtf(dot(ray, ray)));
    float distance = INFINITY;
    int nearest = -1;
    for (int k = 0; k < count; k++) {
        Sphere sphere = spheres[k];
        float along = dot(ray, sphere.centre);
        float3 miss = sphere.centre - ray * along;
        float inside = sphere.radius * sphere.radius - dot(miss, miss);
        if (inside > 0.0f && along > 0.0f) {
            float hit = along - sqrtf(inside);
            if (hit < distance) {
                distance = hit;
                nearest = k;
            }
        }
    }
    float shade = 0.0f;
    if (nearest >= 0) {
        Sphere sphere = spheres[nearest];
        float3 normal = (ray * distance - sphere.centre) / sphere.radius;
        shade = 0.1f + fmaxf(dot(normal, make_float3(0.48f, -0.6f, -0.64f)), 0.0f);
    }
    image[y * width + x] = shade;
}

extern "C" __global__ void mandelbrot(int* __restrict__ counts, int height, int width, float pixel,
                                      int limit) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float c_re = x * pixel - 2.0f, c_im = y * pixel - 1.0f;
    float re = c_re, im = c_im;
    int count = 0;
    while (count < limit && re * re + im * im <= 4.0f) {
        float next_re = re * re - im * im + c_re;
        im = 2.0f * re * im + c_im;
        re = next_re;
        count++;
    }
    counts[y * width + x] = count;
}
