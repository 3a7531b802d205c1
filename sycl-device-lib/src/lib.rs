//! The device library of SYCL for Rust: the types and functions that kernels use. Users reach it
//! through `sycl`, which exports them.
//!
//! rustc compiles this crate once, for the host, and the device compiler lowers the same code. Where
//! the two differ, a function asks [`on_device`](sycl_abi::on_device), and the device compiler drops the
//! host's side. Only that side may use `std`. The device's side is small and wraps on overflow, so a debug
//! build adds no checks of its own.
//!
//! [`accessor`], [`kernel`] and [`host`] are for the runtime and the host back end.

#![no_std]

extern crate alloc;
extern crate std;

pub mod accessor;
mod async_copy;
mod atomic;
mod chunk;
mod collective;
mod element;
mod extent;
mod fence;
mod heap;
mod hierarchy;
pub mod host;
mod ids;
pub mod kernel;
mod launch_status;
mod layout;
pub mod math;
mod nd_item;
mod pointer;
mod recursion;
mod specialised;
#[doc(hidden)]
pub mod support;
mod unroll;

pub use self::accessor::{Local, Read, Write};
pub use self::async_copy::PendingCopy;
pub use self::atomic::{Atomic, AtomicElement, AtomicInteger};
pub use self::collective::{LaneMask, LocalId, SubGroup, WorkGroup, for_each_span};
#[cfg(feature = "half")]
pub use self::collective::{LeftMatrix, RightMatrix, SumMatrix};
pub use self::element::{Element, PodElement};
pub use self::extent::{Axes, Extent};
pub use self::fence::{MemoryScope, fence};
pub use self::heap::heap_size;
pub use self::hierarchy::{Group, Item, LocalArray, LocalArray2d, Private};
pub use self::layout::{Dense, Layout, Offsets, Strided};
pub use self::nd_item::NdItem;
pub use self::pointer::DevicePtr;
pub use self::recursion::recursion_depth;
pub use self::specialised::Specialised;
pub use self::unroll::unroll;
