//! The runtime: everything between the public API and a back end. `docs/runtime.md` has its contract.
//!
//! # Layers
//!
//! Each layer imports only from those listed below it, and none imports the public API other than its
//! error types. `xtask/src/layers.rs` checks that.
//!
//! | Layer | Holds |
//! |---|---|
//! | [`schedule`] | [`submit`], deferred commands, host tasks, host accessors, open recordings |
//! | [`issue`] | Enqueuing one command on a stream, after its dependencies |
//! | [`command`] | The data behind `Handler`, `Queue`, `Event` and `Recording` |
//! | [`kernel`] | Work-group sizes, and the cache of compiled kernels |
//! | [`buffer`] | A buffer's copies on the host and on devices, and their coherence |
//! | [`graph`] | The host-side dependency graph, for work that cannot be issued yet |
//! | [`device`] | The [`Context`] of an open device: streams, submissions, failure status, memory |
//! | [`memory`] | The memory pool, host allocations, and blocking copies through pinned memory |
//! | [`driver`] | A back end's device, its images, and the hooks for profiling and capture |
//! | [`base`] | Vector clocks, an interval map, thread pools and raw bytes |
//!
//! # The path of a launch
//!
//! A typical launch takes all these steps on the caller's thread, and allocates nothing.
//!
//! 1. [`Queue::submit`](crate::Queue::submit) runs the user's closure. Its `Handler` fills a
//!    [`CommandGroup`] through a [`CommandBuilder`](crate::handler::CommandBuilder). Each accessor gets
//!    its device address from [`Storage::address_on`], and the action chooses a [`LaunchShape`].
//! 2. [`submit`] calls [`CommandGroup::prepare`], in which [`KernelCache::executable`] picks the
//!    kernel's variant. On a miss, [`sycl_hal::Device::load`] compiles it.
//! 3. `issue_or_defer` in `schedule/submit.rs` locks the command's buffers. If a host task, a host accessor
//!    or an earlier deferred command conflicts with it, the command is *deferred*: it becomes a node of
//!    the [`graph`], and a pool's thread goes on from step 4 later. So is a launch too long for the driver,
//!    which that thread issues in parts. Inside `record`, the command goes to the recording instead.
//! 4. [`try_issue`](issue::try_issue) reads from the buffers which submissions the command must follow, and
//!    does the blocking copies of its stale inputs. If the device cannot wait for one of them, such as another
//!    device's, it *stalls*, and the command is deferred after all.
//! 5. [`Submission::begin`](device::Submission::begin) takes the device lock, chooses a stream, and makes
//!    it wait for the dependencies on other streams. The remaining inputs are uploaded on that stream.
//! 6. `Dispatch::run` in `issue/dispatch.rs` fills in the launch header, takes a status slot if the kernel
//!    or one of its inputs can fail, and calls [`sycl_hal::Stream::launch`]. The back end calls the driver.
//! 7. `try_issue` records the submission in each buffer, and returns the state of the `Event`.
//!
//! So conflicting commands are issued in the order of their submission, and an issued command completes
//! with no further help from the host. A submission is *retired* when the host has seen it complete, as
//! in [`Context::wait`]. Its result is known from then on, and its resources can be reused.
//!
//! # Lock order
//!
//! An in-order queue or an open recording; a device's `compiling` lock; its kernel cache; buffers, by address; a
//! driver's recording; the graph or the device lock; the memory pool.

mod base;
mod buffer;
mod command;
mod device;
mod driver;
mod graph;
mod issue;
mod kernel;
mod memory;
mod schedule;

#[cfg(test)]
pub(crate) use self::base::COMPILE_THREAD;
pub(crate) use self::base::{Bytes, StridedRange, freeze_into, frozen_bytes};
pub(crate) use self::buffer::{Access, AccessMode, BorrowedSlice, InitialContents, Storage};
pub(crate) use self::command::{
    Action, Closure, CommandGroup, Dependency, EventState, HostTask, KernelCode, Launch,
    NativeWork, Operation, QueueState, RecordedCommands, WakerSlot,
};
pub(crate) use self::device::Context;
pub(crate) use self::driver::{DeviceDescriptor, EmbeddedRegistry, ImageRegistry};
pub(crate) use self::kernel::{KernelCache, LaunchShape, checked_count};
pub(crate) use self::memory::{HostMemory, UsmKind, no_host_memory};
pub(crate) use self::schedule::{HostAccessGuard, RecordingBuilder, submit};
