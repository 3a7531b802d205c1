//! The kernel types that wrap a user's closure, one for each kind of launch.
//!
//! A kernel's bytes are the launch's arguments. Each has two entries: `DeviceKernel::run`, one
//! work-item of an image, and [`HostKernel::run_groups`], some work-groups on the host.

mod elements;
mod nd_range;
mod nd_reduce;
mod range;
mod reduce;
mod totals;
mod work_group;

use sycl_abi::entry::DeviceKernel;

pub use self::elements::{Elements, Exclusive};
pub use self::nd_range::NdRangeKernel;
pub use self::nd_reduce::NdReduceKernel;
pub use self::range::{Body, ForEach, Map, Plain, RangeKernel};
pub use self::reduce::{
    Partials, Partition, ReduceKernel, ReductionInput, ReductionOutput, UNROLL,
};
pub use self::totals::{Combine, Total};
pub use self::work_group::WorkGroupKernel;
use crate::host::HostKernel;

/// A kernel that runs on every device.
pub trait Kernel: DeviceKernel + HostKernel {}

impl<K: DeviceKernel + HostKernel> Kernel for K {}
