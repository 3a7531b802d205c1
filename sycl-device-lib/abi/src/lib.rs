//! All that the device compiler and the runtime share.
//!
//! - [`entry`]: how a kernel is found in the bitcode and named at run time.
//! - [`intrinsics`]: the calls that the compiler replaces with device operations.
//! - [`launch`]: the block of bytes that a launch reads, and how failure follows dependences.
//! - [`failure`]: what a failed work-item leaves behind, and how it becomes a message.
//! - [`output`]: what a launch prints.
//! - [`guard`]: the proof, run at each launch, that lets a kernel go without its checks.
//! - [`table`]: the images and their metadata, as embedded in a binary.
//! - [`capture`]: one launch, as a program hands it to `cargo sycl repro`.
//! - [`profile`]: times, as a program hands them to `cargo sycl profile`.
//!
//! Nothing here is for users. A change to any of it raises [`table::VERSION`].

#![no_std]

extern crate alloc;

pub mod capture;
pub mod entry;
pub mod failure;
pub mod guard;
pub mod intrinsics;
pub mod launch;
pub mod needs;
pub mod output;
pub mod profile;
pub mod table;
