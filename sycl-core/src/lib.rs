//! SYCL for Rust: closures as kernels on GPUs and CPUs.
//!
//! ```
//! use sycl::prelude::*;
//!
//! fn main() -> sycl::Result<()> {
//!     let queue = Queue::new()?;
//!     let x = Buffer::from_slice(&[1.0f32, 2.0, 3.0]);
//!     let y = Buffer::<f32>::zeroed(3);
//!     queue.submit(|h| {
//!         let (x, y) = (h.read(&x), h.write(&y));
//!         h.parallel_for(3, move |i| y.set(i, 2.0 * x[i]))
//!     })?;
//!     assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
//! Built with `cargo sycl build`, this runs on the best GPU at hand. Built with plain `cargo`, it runs
//! on the host.
//!
//! - [`Queue::iter`] starts a [parallel iterator](iter) like rayon's, which is all that many programs need.
//! - A [`Queue`] sends commands to a [`Device`]. Each command is written in a closure, whose [`Handler`]
//!   gives accessors to [`Buffer`]s and then takes one action.
//! - A kernel is a `move` closure that is `Fn + Copy + Send + Sync` and borrows nothing from the host.
//!   Generic code takes `f: impl Fn(T) -> U + Copy + Send + Sync + 'static`.
//! - Commands that touch the same data run in the order of their submission, and others overlap.
//!   Buffers move to where they are needed.
//! - A panic in a kernel is an [`Error`] with its file, line and message. It follows the data, so a
//!   failed command's output is never mistaken for a result.
//! - Safe code has no undefined behaviour, even where work-items race. There are two exceptions, and
//!   keeping references out of captures and buffers avoids both: a host pointer that a kernel follows and
//!   that `cargo sycl` fails to see, and the one under plain `cargo` that [`Queue::record`] describes.
//!
//! # Features
//!
//! - `half`: the types `f16` and `bf16`, and joint matrices.
//! - `ndarray`: buffers from and to its arrays.

#![warn(missing_debug_implementations)]

pub mod algorithms;
#[cfg(feature = "ndarray")]
mod arrays;
mod buffer;
pub mod collections;
mod device;
mod error;
mod event;
mod fork;
mod handler;
pub mod iter;
#[cfg(any(test, doctest))]
mod manual;
mod os;
mod queue;
mod recording;
mod runtime;
mod scope;
#[cfg(test)]
mod tests;
mod tiling;
mod usm;
mod view;

pub use bytemuck;
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use sycl_device_lib::{
    Atomic, AtomicElement, AtomicInteger, DevicePtr, Element, Extent, Group, Item, LaneMask, Local,
    LocalArray, LocalArray2d, LocalId, MemoryScope, NdItem, PodElement, Private, Read, Specialised,
    SubGroup, WorkGroup, Write, fence, heap_size, math, recursion_depth,
};
pub use sycl_device_lib::{Dense, Layout, PendingCopy, Strided, unroll};
#[cfg(feature = "half")]
pub use sycl_device_lib::{LeftMatrix, RightMatrix, SumMatrix};
pub use sycl_hal::{BackendKind, DeviceType, NativeDevice, NativeStream};

pub use self::buffer::{Accessible, Buffer, HostRead, HostWrite};
pub use self::device::{Aspect, Device};
pub use self::error::{Error, ErrorKind, Result, TaskResult};
pub use self::event::Event;
pub use self::handler::{
    Command, CopyToDevice, Handler, IndexSpace, Mapped, NdRange, Reduction, Reductions, Targets,
    TaskRead, TaskWrite,
};
pub use self::queue::Queue;
pub use self::recording::Recording;
pub use self::scope::{Scope, scope};
pub use self::usm::Usm;
pub use self::view::{AsView, Ranges, View};

/// All that most programs need: `use sycl::prelude::*`.
pub mod prelude {
    pub use std::sync::atomic::Ordering;

    pub use bytemuck::{Pod, Zeroable};

    pub use crate::{
        Aspect, Buffer, Command, Device, DevicePtr, Element, ErrorKind, Event, Extent, Group,
        Handler, Item, LaneMask, Local, MemoryScope, NdItem, NdRange, PodElement, Private, Queue,
        Read, Reduction, Specialised, SubGroup, Usm, View, WorkGroup, Write,
    };
}
