// CUB's single-pass algorithms. This follows `vendor.cu`.

#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

struct Affine {
    __device__ uint32_t operator()(uint32_t x) const { return 3 * x + 1; }
};

struct IsEven {
    __device__ bool operator()(uint32_t x) const { return x % 2 == 0; }
};

ALGORITHM(map) {
    if (!scratch) return *bytes = 0;
    return cub::DeviceTransform::Transform(ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n, Affine{}, stream);
}

ALGORITHM(reduce) {
    return cub::DeviceReduce::Sum(scratch, *bytes, ARRAY(const float, 0), ARRAY(float, 1), n, stream);
}

ALGORITHM(inclusive_scan) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n, stream);
}

ALGORITHM(exclusive_scan) {
    return cub::DeviceScan::ExclusiveSum(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n, stream);
}

ALGORITHM(filter) {
    return cub::DeviceSelect::If(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), ARRAY(int64_t, 2), n,
                                 IsEven{}, stream);
}

ALGORITHM(histogram) {
    return cub::DeviceHistogram::HistogramEven(scratch, *bytes, ARRAY(const uint8_t, 0), ARRAY(uint32_t, 1), 257, 0,
                                               256, n, stream);
}

// CUB leaves the items that fail the test in reverse order.
__global__ void reverse_others(uint32_t* values, const int64_t* kept, int n) {
    int index = blockIdx.x * blockDim.x + threadIdx.x, first = *kept + index, last = n - 1 - index;
    if (first < last) {
        uint32_t a = values[first], b = values[last];
        values[first] = b;
        values[last] = a;
    }
}

ALGORITHM(partition) {
    int error = cub::DevicePartition::If(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1),
                                         ARRAY(int64_t, 2), n, IsEven{}, stream);
    if (error || !scratch) return error;
    reverse_others<<<n / 2 / 512 + 1, 512, 0, stream>>>(ARRAY(uint32_t, 1), ARRAY(int64_t, 2), n);
    return cudaGetLastError();
}

ALGORITHM(unique) {
    return cub::DeviceSelect::Unique(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), ARRAY(int64_t, 2), n,
                                     stream);
}

ALGORITHM(reduce_by_key) {
    return cub::DeviceReduce::ReduceByKey(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2),
                                          ARRAY(const uint32_t, 1), ARRAY(uint32_t, 3), ARRAY(int64_t, 4),
                                          cuda::std::plus<>{}, n, stream);
}

template <bool inclusive, typename Keys>
int scan_by_key(void* scratch, size_t* bytes, Keys keys, const uint32_t* values, uint32_t* sums, int n) {
    cuda::std::equal_to<> same;
    if constexpr (inclusive) return cub::DeviceScan::InclusiveSumByKey(scratch, *bytes, keys, values, sums, n, same, stream);
    else return cub::DeviceScan::ExclusiveSumByKey(scratch, *bytes, keys, values, sums, n, same, stream);
}

ALGORITHM(inclusive_scan_by_key) {
    return scan_by_key<true>(scratch, bytes, ARRAY(const uint32_t, 0), ARRAY(const uint32_t, 1), ARRAY(uint32_t, 2), n);
}

ALGORITHM(exclusive_scan_by_key) {
    return scan_by_key<false>(scratch, bytes, ARRAY(const uint32_t, 0), ARRAY(const uint32_t, 1), ARRAY(uint32_t, 2), n);
}

struct RowStart {
    int width;
    __host__ __device__ int operator()(int row) const { return row * width; }
};

struct RowOf {
    uint32_t width;
    __host__ __device__ uint32_t operator()(uint32_t position) const { return position / width; }
};

// The sizes are the items, the segments, and the width of a row or else zero.
ALGORITHM(segmented_reduce) {
    auto sum = [&](auto offsets) {
        return cub::DeviceSegmentedReduce::Sum(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2), sizes[1],
                                               offsets, offsets + 1, stream);
    };
    if (!sizes[2]) return sum(ARRAY(const int, 1));
    return sum(thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{sizes[2]}));
}

template <bool inclusive>
int segmented_scan(void* const* arrays, int n, uint32_t width, void* scratch, size_t* bytes) {
    auto scan = [&](auto keys) {
        return scan_by_key<inclusive>(scratch, bytes, keys, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 3), n);
    };
    if (!width) return scan(ARRAY(const uint32_t, 2));
    return scan(thrust::make_transform_iterator(thrust::counting_iterator<uint32_t>(0), RowOf{width}));
}

ALGORITHM(segmented_inclusive_scan) { return segmented_scan<true>(arrays, n, sizes[2], scratch, bytes); }
ALGORITHM(segmented_exclusive_scan) { return segmented_scan<false>(arrays, n, sizes[2], scratch, bytes); }
