//! All that lies between a command group and a back end. `docs/runtime.md` says what it promises.
//!
//! A command is ordered in two steps.
//!
//! 1. The [`scheduler`] locks its buffers. If a host task, a host accessor or a held command has
//!    [`claims`] on its ranges, it is held in the [`graph`], and one of the [`workers`] takes it on later.
//! 2. To [`issue`] it, each [`segment`] of its buffers says which work it must follow, and [`coherence`]
//!    brings its inputs. The device's [`engine`] then gives it a turn on a [`lane`]. If it must follow
//!    what the device cannot wait for, such as another device, it stalls and is held after all.
//!
//! So conflicting commands are issued in the order of their submission, and work that has been issued
//! ends without help from the host. The usual command goes through both steps on its caller's thread.
//!
//! Locks are taken in this order: an in-order queue or a draft; a device's compiler; its programs;
//! buffers, by address; a recording; then the graph or a device's engine; then its pool.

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

pub(crate) use self::base::{Bytes, freeze_into, frozen_bytes};
pub(crate) use self::buffer::{Access, Mode, Origin, Storage};
pub(crate) use self::command::{
    Action, Alarm, Closure, Code, CommandGroup, Dependence, HostTask, Launch, Ledger, NativeWork,
    Operation, Plan, Progress,
};
pub(crate) use self::device::Context;
pub(crate) use self::driver::{Catalog, DeviceDescriptor, Embedded};
pub(crate) use self::kernel::{Programs, Shape, checked_count};
pub(crate) use self::memory::{HostMemory, UsmKind, no_host_memory};
pub(crate) use self::schedule::{Draft, Lease, submit};
