// Thrust's searches, gather and scatter, and a hash map after cuCollections' `static_map`. This follows `vendor.cu`.

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>

#define POLICY thrust::cuda::par_nosync.on(stream)

ALGORITHM(lower_bound) {
    if (!scratch) return *bytes = 0;
    auto sorted = ARRAY(const uint32_t, 0), needles = ARRAY(const uint32_t, 1);
    thrust::lower_bound(POLICY, sorted, sorted + n, needles, needles + n, ARRAY(uint64_t, 2));
    return cudaGetLastError();
}

ALGORITHM(gather) {
    if (!scratch) return *bytes = 0;
    auto places = ARRAY(const uint64_t, 1);
    thrust::gather(POLICY, places, places + n, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2));
    return cudaGetLastError();
}

ALGORITHM(scatter) {
    if (!scratch) return *bytes = 0;
    auto input = ARRAY(const uint32_t, 0);
    thrust::scatter(POLICY, input, input + n, ARRAY(const uint64_t, 1), ARRAY(uint32_t, 2));
    return cudaGetLastError();
}

// Linear probing at a load of one half, with MurmurHash3. The key of all ones is reserved. One compare-and-swap
// inserts a key and its value where the hardware has one so wide.

template <class W> struct alignas(2 * sizeof(W)) Slot {
    W key, value;
};

template <class W> constexpr W NONE = ~W(0);

using Long = unsigned long long;

__device__ uint32_t hash(uint32_t x) {
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x ^ x >> 16;
}

__device__ uint32_t hash(Long x) {
    x = (x ^ x >> 33) * 0xff51afd7ed558ccd;
    x = (x ^ x >> 33) * 0xc4ceb9fe1a85ec53;
    return x ^ x >> 33;
}

// Fills a free slot, and returns the key that it had.
__device__ uint32_t claim(Slot<uint32_t>* slot, uint32_t key, uint32_t value) {
    return atomicCAS(reinterpret_cast<Long*>(slot), NONE<Long>, Long(value) << 32 | key);
}

__device__ Long claim(Slot<Long>* slot, Long key, Long value) {
#if __CUDA_ARCH__ >= 900
    return atomicCAS(slot, Slot<Long>{NONE<Long>, NONE<Long>}, Slot<Long>{key, value}).key;
#else
    Long found = atomicCAS(&slot->key, NONE<Long>, key);
    if (found == NONE<Long>) slot->value = value;
    return found;
#endif
}

// If it `ADDS`, a key that is there already has the value added to its own.
template <class W, bool ADDS>
__global__ void insert(Slot<W>* slots, uint32_t count, const W* __restrict__ keys, const W* __restrict__ values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    W key = keys[i], value = values[i];
    for (uint32_t at = __umulhi(hash(key), count);; at = at + 1 == count ? 0 : at + 1) {
        W found = slots[at].key;
        if (found == NONE<W>) found = claim(&slots[at], key, value);
        if (ADDS && found == key) atomicAdd(&slots[at].value, value);
        if (found == key || found == NONE<W>) return;
    }
}

template <class W>
__global__ void find(const Slot<W>* __restrict__ slots, uint32_t count, const W* __restrict__ keys, W* values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    W key = keys[i];
    uint32_t at = __umulhi(hash(key), count);
    Slot<W> slot = slots[at];
    while (slot.key != key && slot.key != NONE<W>) {
        at = at + 1 == count ? 0 : at + 1;
        slot = slots[at];
    }
    values[i] = slot.value;
}

template <class W> struct Map {
    static constexpr int BLOCK = 128;
    Slot<W>* slots;
    uint32_t count;

    Map(void* scratch, int capacity) : slots(static_cast<Slot<W>*>(scratch)), count(2 * capacity) {}

    size_t bytes() const { return count * sizeof(Slot<W>); }

    template <bool ADDS> void build(void* const* arrays, int n) const {
        cudaMemsetAsync(slots, 0xff, bytes(), stream);
        insert<W, ADDS><<<(n + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(slots, count, ARRAY(W, 0), ARRAY(W, 1), n);
    }

    int look_up(const W* keys, W* values, int n) const {
        find<<<(n + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(slots, count, keys, values, n);
        return cudaGetLastError();
    }
};

// Builds a map, and looks up the first `sample` keys.
template <class W, bool ADDS> int build(void* const* arrays, int n, int sample, Map<W> map, size_t* bytes) {
    if (!map.slots) return *bytes = map.bytes(), 0;
    map.template build<ADDS>(arrays, n);
    return map.look_up(ARRAY(W, 0), ARRAY(W, 2), sample);
}

// Only the first call builds the map, and that is not timed.
template <class W> int get(void* const* arrays, int n, Map<W> map, size_t* bytes) {
    static bool is_built;
    if (!map.slots) return is_built = false, *bytes = map.bytes(), 0;
    if (!is_built) map.template build<false>(arrays, n);
    is_built = true;
    return map.look_up(ARRAY(W, 2), ARRAY(W, 3), n);
}

ALGORITHM(insert_32) { return build<uint32_t, false>(arrays, n, sizes[1], {scratch, n}, bytes); }
ALGORITHM(insert_64) { return build<Long, false>(arrays, n, sizes[1], {scratch, n}, bytes); }
ALGORITHM(group_by) { return build<uint32_t, true>(arrays, n, sizes[1], {scratch, sizes[2]}, bytes); }
ALGORITHM(get_32) { return get<uint32_t>(arrays, n, {scratch, n}, bytes); }
ALGORITHM(get_64) { return get<Long>(arrays, n, {scratch, n}, bytes); }
