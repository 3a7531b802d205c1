// The twins of `wide_speed/kernels/particles.rs`.

struct __align__(16) Particle {
    float3 position;
    float age;
    float3 velocity;
    float heat;
};

extern "C" __global__ void move_particles(Particle* __restrict__ particles, int n, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Particle p = particles[i];
    p.velocity.y -= 9.81f * dt;
    p.velocity = p.velocity * 0.999f;
    p.position = p.position + p.velocity * dt;
    if (p.position.y < 0.0f) p.velocity.y = fabsf(p.velocity.y);
    p.age += dt;
    p.heat *= 0.999f;
    particles[i] = p;
}

// A body's `w` is its mass.
extern "C" __global__ void n_body(const float4* __restrict__ bodies,
                                  float3* __restrict__ accelerations, int n, float softening) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 here = bodies[i];
    float3 sum = make_float3(0.0f, 0.0f, 0.0f);
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float3 offset = make_float3(other.x - here.x, other.y - here.y, other.z - here.z);
        float inverse = 1.0f / sqrtf(dot(offset, offset) + softening);
        sum = sum + offset * (other.w * inverse * inverse * inverse);
    }
    accelerations[i] = sum;
}

extern "C" __global__ void lennard_jones(const float3* __restrict__ positions,
                                         const int* __restrict__ neighbours,
                                         float3* __restrict__ forces, int atoms, int listed,
                                         float cutoff) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= atoms) return;
    float3 here = positions[i], force = make_float3(0.0f, 0.0f, 0.0f);
    for (int k = 0; k < listed; k++) {
        float3 offset = here - positions[neighbours[k * atoms + i]];
        float squared = dot(offset, offset);
        if (squared < cutoff * cutoff) {
            float inverse_2 = 1.0f / squared;
            float inverse_6 = inverse_2 * inverse_2 * inverse_2;
            force = force + offset * (inverse_2 * inverse_6 * (48.0f * inverse_6 - 24.0f));
        }
    }
    forces[i] = force;
}

extern "C" __global__ void deposit_charge(const int* __restrict__ cells,
                                          const float* __restrict__ charges,
                                          float* __restrict__ density, int n, float weight) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    atomicAdd(&density[cells[i]], charges[i] * weight);
}
