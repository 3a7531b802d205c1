//! What a launch needs besides its buffers: a [`LaunchShape`] that fits the device, and an [`Executable`]
//! that the driver has compiled for that shape, and perhaps [specialised](specialiser) for its arguments.

mod atomics;
mod cache;
mod compiler;
mod history;
mod requirements;
mod run_time;
mod shape;
mod specialiser;

pub(crate) use self::cache::{ClosureInfo, KernelCache, Request};
pub(crate) use self::compiler::Executable;
pub(crate) use self::run_time::{RunTime, Sample};
pub(crate) use self::shape::{LaunchShape, checked_count, for_each_grid};
