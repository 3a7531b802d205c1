// cuBLAS. This follows `vendor.cu`. The sizes are the batch, m, k, n, and whether each factor is stored by columns.

// cuBLAS is column-major, so the factors change places. Sums of f32 are without TF32.
template <typename Sum>
static int product(void* a, void* b, void* c, const int* sizes, cudaDataType factors, bool narrows = false) {
    const int batch = sizes[0], m = sizes[1], k = sizes[2], n = sizes[3];
    const cublasOperation_t on_a = sizes[4] ? CUBLAS_OP_T : CUBLAS_OP_N, on_b = sizes[5] ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int lda = sizes[4] ? m : k, ldb = sizes[5] ? k : n;
    const cudaDataType sums = narrows ? factors : sizeof(Sum) == 8 ? CUDA_R_64F : CUDA_R_32F;
    const cublasComputeType_t compute = sizeof(Sum) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    const Sum one = 1, zero = 0;
    if (batch == 1)
        return cublasGemmEx(blas, on_b, on_a, n, m, k, &one, b, factors, ldb, a, factors, lda, &zero, c, sums, n,
                            compute, CUBLAS_GEMM_DEFAULT);
    return cublasGemmStridedBatchedEx(blas, on_b, on_a, n, m, k, &one, b, factors, ldb, 1LL * k * n, a, factors, lda,
                                      1LL * m * k, &zero, c, sums, n, 1LL * m * n, batch, compute, CUBLAS_GEMM_DEFAULT);
}

#define PRODUCT(name, Sum, factors) \
    ALGORITHM(name) { return scratch ? product<Sum>(arrays[0], arrays[1], arrays[2], sizes, factors) : *bytes = 0; }

PRODUCT(product_f32, float, CUDA_R_32F)
PRODUCT(product_f64, double, CUDA_R_64F)
PRODUCT(product_f16, float, CUDA_R_16F)
PRODUCT(product_bf16, float, CUDA_R_16BF)

ALGORITHM(narrowed_f16) {
    return scratch ? product<float>(arrays[0], arrays[1], arrays[2], sizes, CUDA_R_16F, true) : *bytes = 0;
}

__global__ void add_bias_and_clamp(float4* __restrict__ sums, const float4* __restrict__ bias, int width, int count) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    const float4 s = sums[at], b = bias[at % width];
    sums[at] = {fmaxf(s.x + b.x, 0), fmaxf(s.y + b.y, 0), fmaxf(s.z + b.z, 0), fmaxf(s.w + b.w, 0)};
}

// The columns are a multiple of four.
static int layer(void* const* arrays, const int* sizes, cudaDataType factors) {
    if (int error = product<float>(arrays[0], arrays[1], arrays[3], sizes, factors)) return error;
    const int width = sizes[3] / 4, count = sizes[1] * width;
    add_bias_and_clamp<<<(count + 255) / 256, 256, 0, stream>>>(ARRAY(float4, 3), ARRAY(float4, 2), width, count);
    return cudaGetLastError();
}

ALGORITHM(layer_f32) { return scratch ? layer(arrays, sizes, CUDA_R_32F) : *bytes = 0; }
ALGORITHM(layer_f16) { return scratch ? layer(arrays, sizes, CUDA_R_16F) : *bytes = 0; }
