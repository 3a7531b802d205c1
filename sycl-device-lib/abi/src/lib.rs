//! The interface between the device compiler, the runtime and the `cargo sycl` command.
//!
//! - [`entry`]: how a kernel is found in the bitcode and named at run time.
//! - [`intrinsics`]: the calls that the compiler replaces with device operations.
//! - [`launch`]: the layout of a kernel's parameters, and how failure propagates between launches.
//! - [`failure`]: the record that a failed work-item writes, and how it becomes a message.
//! - [`output`]: the layout of the buffer that `print!` writes to.
//! - [`heap`]: the layout of a kernel's heap.
//! - [`guard`]: the test, made at each launch, that lets a kernel run without its bounds checks.
//! - [`features`]: the optional device features that an image may require.
//! - [`sm90a`]: the tensor maps of images for NVIDIA's Hopper.
//! - [`table`]: the images and their metadata, as embedded in a binary.
//! - [`capture`]: the files in which a program passes one launch to `cargo sycl repro`.
//! - [`profile`]: the files in which a program passes its timings to `cargo sycl profile`.
//!
//! Nothing here is for users. A change to any of it raises [`table::VERSION`].

#![no_std]

extern crate alloc;

pub mod capture;
pub mod entry;
pub mod failure;
pub mod features;
pub mod guard;
pub mod heap;
pub mod intrinsics;
pub mod launch;
pub mod output;
pub mod profile;
pub mod sm90a;
pub mod table;

/// False as rustc compiles it, true in an image.
///
/// It is a pointer because rustc inlines no call through one. So the device compiler finds each call in the
/// unoptimised bitcode, and LLVM then folds it for the host.
#[expect(non_upper_case_globals, reason = "it is used as a function")]
pub const on_device: extern "C" fn() -> bool = intrinsics::on_device;
