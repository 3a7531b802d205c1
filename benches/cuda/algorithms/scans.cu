// CUB's single-pass algorithms. This follows `vendor.cu`.

#include <cub/cub.cuh>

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
