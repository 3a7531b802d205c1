//! All that lies between a command group and a back end.
//!
//! [`submit`] is the scheduler. It orders commands by locking their buffers, brings the data to the
//! device, and puts the command on the device's one in-order timeline. The rest of the crate knows
//! only a [`CommandGroup`] going in and a [`Ticket`] coming out, so a task graph could take its place.
//!
//! Locks are taken in this order: buffers, by address; then one device's programs; then its timeline.

mod bytes;
mod capture;
mod catalog;
mod command;
mod context;
mod dispatch;
mod failure;
mod memory;
mod printing;
mod profile;
mod programs;
mod scheduler;
mod section;
mod shape;
mod storage;
mod timeline;

pub(crate) use self::bytes::frozen_bytes;
pub(crate) use self::catalog::{Catalog, Embedded};
pub(crate) use self::command::{Access, Code, CommandGroup, Launch, Mode, Operation};
pub(crate) use self::context::{Context, Ticket};
pub(crate) use self::failure::{Ledger, Outcome};
pub(crate) use self::scheduler::submit;
pub(crate) use self::shape::{Shape, checked_count};
pub(crate) use self::storage::{Origin, Storage, no_host_memory};
