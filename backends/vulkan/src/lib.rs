//! The Vulkan back end of SYCL for Rust.
