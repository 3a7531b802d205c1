//! The types and constants of the part of Level Zero that SYCL for Rust calls. It links to nothing:
//! each function is a `ze_pfn…_t`, to be found at run time.
//!
//! The script `generate`, beside this crate's manifest, makes them from the official headers. Those are
//! copyright Intel Corporation, under the MIT licence in `LICENSE-HEADERS`.

#![no_std]

#[expect(missing_docs, non_camel_case_types, non_snake_case, reason = "the headers' names")]
#[expect(clippy::undocumented_unsafe_blocks, reason = "bindgen's zeroed defaults")]
mod generated;

pub use self::generated::*;
