//! Accessors, through which kernels reach buffers and work-group memory.
//!
//! An accessor is a handle, an extent and a layout. In an image the handle is a device address or an offset
//! into work-group memory; on the host it is what [`host`](crate::host) resolves.

mod local;
pub(crate) mod memory;
mod prefetch;
mod read;
pub(crate) mod shared;
mod slices;
mod write;

use core::marker::PhantomData;

pub use self::local::{Local, checked_element, local};
pub use self::prefetch::{prefetch_read, prefetch_write};
pub use self::read::{Read, chunk_at, elements_at, read};
pub use self::write::{Write, cast, write};

/// Makes a type invariant in `'a`, so that the lifetime can be neither shortened nor extended.
pub type Brand<'a> = PhantomData<fn(&'a ()) -> &'a ()>;
