// CUB and cuBLAS. This follows `vendor.cu`.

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

// cuBLAS is column-major, so the factors change places. Sums are of f32, without TF32.
static int product(void* const* arrays, int n, cudaDataType factors) {
    const float one = 1, zero = 0;
    return cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, arrays[1], factors, n, arrays[0], factors, n,
                        &zero, arrays[2], CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

ALGORITHM(product_f32) { return scratch ? product(arrays, n, CUDA_R_32F) : *bytes = 0; }
ALGORITHM(product_f16) { return scratch ? product(arrays, n, CUDA_R_16F) : *bytes = 0; }
