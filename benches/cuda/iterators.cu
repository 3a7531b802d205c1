// The chains of `iterator-speed` in Thrust. This follows `vendor.cu`.
//
// Thrust takes its temporary memory from the scratch memory, and waits only where it returns a value.

#include <cuda/std/functional>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/for_each.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/transform_scan.h>

struct Scratch {
    using value_type = char;
    char* next;
    char* allocate(std::ptrdiff_t bytes) { return (next += (bytes + 255) / 256 * 256) - (bytes + 255) / 256 * 256; }
    void deallocate(char*, size_t) {}
};

#define THRUST(name, ...)                                         \
    ALGORITHM(name) {                                             \
        if (!scratch) return *bytes = 64 << 20, 0;                \
        Scratch memory{static_cast<char*>(scratch)};              \
        auto policy = thrust::cuda::par_nosync(memory).on(stream); \
        __VA_ARGS__;                                              \
        return cudaGetLastError();                                \
    }

#define X ARRAY(const float, 0)
#define U ARRAY(const uint32_t, 0)

using Sum = cuda::std::plus<>;
using Count = thrust::counting_iterator<uint32_t>;

struct Axpy {
    __device__ float operator()(float x, float y) const { return 2 * x + y; }
};
THRUST(map, thrust::transform(policy, X, X + n, ARRAY(const float, 1), ARRAY(float, 2), Axpy{}))

struct Raise {
    __device__ uint32_t operator()(uint32_t y, uint32_t x) const { return max(y, x / 2); }
};
THRUST(update, thrust::transform(policy, U, U + n, ARRAY(const uint32_t, 1), ARRAY(uint32_t, 0), Raise{}))

struct Look {
    const uint32_t* __restrict__ table;
    __device__ uint32_t operator()(uint32_t id) const { return table[id % 4096]; }
};
THRUST(gather, thrust::transform(policy, U, U + n, ARRAY(uint32_t, 2), Look{ARRAY(const uint32_t, 1)}))

struct Level {
    uint32_t* rows;
    __device__ void operator()(uint32_t index) const {
        uint32_t *row = rows + size_t{index} * 64, least = ~0u;
        for (int i = 0; i < 64; i++) least = min(least, row[i]);
        for (int i = 0; i < 64; i++) row[i] -= least;
    }
};
THRUST(rows, thrust::for_each(policy, Count(0), Count(n / 64), Level{ARRAY(uint32_t, 0)}))

THRUST(dot, returned = int64_t(thrust::inner_product(policy, X, X + n, ARRAY(const float, 1), 0.0f)))

struct IfEven {
    __device__ uint64_t operator()(uint32_t x) const { return x % 2 == 0 ? x : 0; }
};
THRUST(filtered_sum, returned = thrust::transform_reduce(policy, U, U + n, IfEven{}, uint64_t{0}, Sum{}))

__device__ uint32_t mix(uint32_t x) {
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

struct Trial {
    __device__ uint64_t operator()(uint32_t i) const {
        uint32_t x = mix(2 * i) >> 17, y = mix(2 * i + 1) >> 17;
        return x * x + y * y < 1u << 30;
    }
};
THRUST(trials, returned = thrust::transform_reduce(policy, Count(0), Count(n), Trial{}, uint64_t{0}, Sum{}))

THRUST(least, returned = thrust::min_element(policy, U, U + n) - U)

struct IsEven {
    __device__ bool operator()(uint32_t x) const { return x % 2 == 0; }
};
THRUST(filter, returned = thrust::copy_if(policy, U, U + n, ARRAY(uint32_t, 1), IsEven{}) - ARRAY(uint32_t, 1))

struct alignas(16) Particle {
    float position[3], distance, velocity[3];
    uint32_t id;
};

struct IsNear {
    __device__ bool operator()(const Particle& particle) const { return particle.distance < 1; }
};
THRUST(filter_structs, auto *from = ARRAY(Particle, 0), *to = ARRAY(Particle, 1);
       returned = thrust::copy_if(policy, from, from + n, to, IsNear{}) - to)

struct LowByte {
    __device__ uint32_t operator()(uint32_t x) const { return x & 255; }
};
THRUST(scan, thrust::transform_inclusive_scan(policy, U, U + n, ARRAY(uint32_t, 1), LowByte{}, Sum{}))
