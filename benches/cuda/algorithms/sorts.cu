// CUB's sorts. This follows `vendor.cu`.

#include <cub/cub.cuh>
#include <thrust/execution_policy.h>
#include <thrust/copy.h>
#include <thrust/sequence.h>

ALGORITHM(sort_integers) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n, 0, 32,
                                          stream);
}

ALGORITHM(sort_floats) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, ARRAY(const float, 0), ARRAY(float, 1), n, 0, 32, stream);
}

ALGORITHM(sort_pairs) {
    return cub::DeviceRadixSort::SortPairs(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2),
                                           ARRAY(const uint32_t, 1), ARRAY(uint32_t, 3), n, 0, 32, stream);
}

ALGORITHM(sort_long_integers) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, ARRAY(const uint64_t, 0), ARRAY(uint64_t, 1), n, 0, 64,
                                          stream);
}

// Puts `count` arrays of `n` words before the scratch memory of `algorithm`, which is given both.
template <class Algorithm> static int with_arrays(int count, int n, void* scratch, size_t* bytes, Algorithm algorithm) {
    size_t own = (size_t(count) * n * 4 + 255) / 256 * 256, rest = scratch ? *bytes - own : 0;
    int error = algorithm(static_cast<uint32_t*>(scratch), scratch ? static_cast<char*>(scratch) + own : nullptr, rest);
    *bytes = own + rest;
    return error;
}

// It sorts places of 32 bits, and widens them.
ALGORITHM(argsort) {
    return with_arrays(3, n, scratch, bytes, [&](uint32_t* keys, void* rest, size_t& size) {
        uint32_t *places = keys + n, *sorted = places + n;
        auto policy = thrust::cuda::par_nosync.on(stream);
        if (rest) thrust::sequence(policy, places, places + n);
        int error = cub::DeviceRadixSort::SortPairs(rest, size, ARRAY(const uint32_t, 0), keys, places, sorted, n, 0,
                                                    32, stream);
        if (rest) thrust::copy(policy, sorted, sorted + n, ARRAY(uint64_t, 1));
        return error;
    });
}

ALGORITHM(merge_sort_integers) {
    return cub::DeviceMergeSort::StableSortKeysCopy(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n,
                                                    cuda::std::less<>{}, stream);
}

struct ByFirst {
    __device__ bool operator()(const uint4& a, const uint4& b) const { return a.x < b.x; }
};

ALGORITHM(merge_sort_records) {
    return cub::DeviceMergeSort::StableSortKeysCopy(scratch, *bytes, ARRAY(const uint4, 0), ARRAY(uint4, 1), n,
                                                    ByFirst{}, stream);
}

ALGORITHM(merge_integers) {
    return cub::DeviceMerge::MergeKeys(scratch, *bytes, ARRAY(const uint32_t, 0), n, ARRAY(const uint32_t, 1), n,
                                       ARRAY(uint32_t, 2), cuda::std::less<>{}, stream);
}

// CUB 3.0 has no selection, so this sorts.
ALGORITHM(top_k) {
    return with_arrays(1, n, scratch, bytes, [&](uint32_t* own, void* rest, size_t& size) {
        float* sorted = reinterpret_cast<float*>(own);
        return cub::DeviceRadixSort::SortKeysDescending(rest, size, ARRAY(const float, 0), sorted, n, 0, 32, stream) ||
               (rest && cudaMemcpyAsync(arrays[1], sorted, 4 * size_t(sizes[1]), cudaMemcpyDefault, stream));
    });
}

ALGORITHM(segmented_sort) {
    const int* offsets = ARRAY(const int, 1);
    return cub::DeviceSegmentedSort::SortKeys(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2), n,
                                              sizes[1], offsets, offsets + 1, stream);
}
