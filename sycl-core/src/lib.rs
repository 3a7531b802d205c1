//! SYCL for Rust: closures as kernels on GPUs and CPUs.
