// The twins of `wide_speed/kernels/statistics.rs`.

__device__ float normal_cdf(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabsf(x));
    float series =
        t * ((((1.3302745f * t - 1.821256f) * t + 1.7814779f) * t - 0.35656378f) * t + 0.31938153f);
    float tail = 0.3989423f * expf(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

extern "C" __global__ void black_scholes(const float* __restrict__ spots,
                                         const float* __restrict__ strikes,
                                         const float* __restrict__ years, float* __restrict__ prices,
                                         int n, float rate, float volatility) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float spot = spots[i], strike = strikes[i], time = years[i];
    float spread = volatility * sqrtf(time);
    float d = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
    float discounted = strike * expf(-rate * time);
    prices[i] = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
}

struct Gaussian {
    double weight, mean, variance;
};

extern "C" __global__ void gaussian_mixture(const double* __restrict__ samples,
                                            const Gaussian* __restrict__ mixture,
                                            double* __restrict__ likelihoods, int n, int components) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double x = samples[i], density = 0.0;
    for (int k = 0; k < components; k++) {
        Gaussian it = mixture[k];
        double exponent = -((x - it.mean) * (x - it.mean)) / (2.0 * it.variance);
        density += it.weight * exp(exponent) / sqrt(6.283185307179586 * it.variance);
    }
    likelihoods[i] = log(density);
}

// PCG-XSH-RR, seeded as `rand_pcg::Pcg32::new` seeds it.
struct Pcg32 {
    unsigned long long state, increment;

    __device__ Pcg32(unsigned long long seed, unsigned long long stream) {
        increment = stream << 1 | 1;
        state = seed + increment;
        next();
    }

    __device__ unsigned next() {
        unsigned long long old = state;
        state = old * 6364136223846793005ull + increment;
        unsigned bits = (old >> 18 ^ old) >> 27;
        return __funnelshift_r(bits, bits, old >> 59);
    }

    __device__ float uniform() { return (next() >> 8) * (1.0f / 16777216.0f); }
};

extern "C" __global__ void monte_carlo(int* __restrict__ hits, int n, int seed, int trials) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Pcg32 rng(seed, i);
    int count = 0;
    for (int trial = 0; trial < trials; trial++) {
        float x = rng.uniform(), y = rng.uniform();
        if (x * x + y * y < 1.0f) count++;
    }
    hits[i] = count;
}

extern "C" __global__ void histogram(const unsigned char* __restrict__ bytes,
                                     unsigned* __restrict__ totals, int n) {
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&counts[bytes[i]], 1u);
    }
    __syncthreads();
    atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}
