// The start of a shared library that has a vendor's algorithms behind one C signature.
//
// Every function returns zero on success. An algorithm takes its inputs and then its outputs in `arrays`, and
// `sizes`, of which `n` is the first. Given no scratch memory, it only says how much it needs. That is allocated
// once, outside the timing.

#include <cstdint>
#include <cublas_v2.h>

static cudaStream_t stream;
static cublasHandle_t blas;

// What an algorithm that waits has given the host.
static uint64_t returned;
extern "C" uint64_t baseline_returned() { return returned; }

extern "C" int baseline_open() {
    return cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) || cublasCreate(&blas) ||
           cublasSetStream(blas, stream);
}

extern "C" int baseline_allocate(void** array, size_t bytes) { return cudaMalloc(array, bytes); }
extern "C" int baseline_free(void* array) { return cudaFree(array); }
extern "C" int baseline_wait() { return cudaStreamSynchronize(stream); }

extern "C" int baseline_copy(void* to, const void* from, size_t bytes) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream) || baseline_wait();
}

#define ALGORITHM(name) extern "C" int name(void* const* arrays, int n, const int* sizes, void* scratch, size_t* bytes)
#define ARRAY(type, index) static_cast<type*>(arrays[index])
