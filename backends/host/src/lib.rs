//! The host back end of SYCL for Rust.
