//! What kernels call in SYCL for Rust.
