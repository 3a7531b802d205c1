//! What a launch needs besides its buffers: a [`LaunchShape`] that fits the device, and an [`Executable`]
//! that the driver has compiled for that shape.

mod atomics;
mod cache;
mod requirements;
mod shape;

pub(crate) use self::cache::{ClosureInfo, Executable, KernelCache};
pub(crate) use self::shape::{LaunchShape, checked_count, split_to_fit};
