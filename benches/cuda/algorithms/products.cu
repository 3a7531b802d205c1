// cuBLAS. This follows `vendor.cu`.

// cuBLAS is column-major, so the factors change places. Sums are of f32, without TF32.
static int product(void* const* arrays, int n, cudaDataType factors) {
    const float one = 1, zero = 0;
    return cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, arrays[1], factors, n, arrays[0], factors, n,
                        &zero, arrays[2], CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

ALGORITHM(product_f32) { return scratch ? product(arrays, n, CUDA_R_32F) : *bytes = 0; }
ALGORITHM(product_f16) { return scratch ? product(arrays, n, CUDA_R_16F) : *bytes = 0; }
