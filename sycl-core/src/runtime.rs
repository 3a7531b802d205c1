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

mod atomics;
mod buffers;
mod bytes;
mod capture;
mod catalog;
mod claims;
mod coherence;
mod command;
mod context;
mod dispatch;
mod draft;
mod engine;
mod failure;
mod graph;
mod host_task;
mod issue;
mod lane;
mod lease;
mod ledger;
mod memory;
mod pool;
mod porter;
mod printing;
mod profile;
mod programs;
mod progress;
mod ranges;
mod replay;
mod resets;
mod scheduler;
mod section;
mod segment;
mod shape;
mod slots;
mod storage;
mod ticket;
mod watch;
mod workers;

pub(crate) use self::bytes::{Bytes, freeze_into, frozen_bytes};
pub(crate) use self::catalog::{Catalog, Embedded};
pub(crate) use self::command::{
    Access, Action, Closure, Code, CommandGroup, Dependence, HostTask, Launch, Mode, NativeWork,
    Operation,
};
pub(crate) use self::context::Context;
pub(crate) use self::draft::Draft;
pub(crate) use self::lease::Lease;
pub(crate) use self::ledger::Ledger;
pub(crate) use self::pool::UsmKind;
pub(crate) use self::progress::{Alarm, Progress};
pub(crate) use self::replay::Plan;
pub(crate) use self::scheduler::submit;
pub(crate) use self::shape::{Shape, checked_count};
pub(crate) use self::storage::{HostMemory, Origin, Storage, no_host_memory};
