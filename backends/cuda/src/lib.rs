//! The CUDA back end of SYCL for Rust.
