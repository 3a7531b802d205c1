//! The file format in which a running program passes its timings to `cargo sycl profile`.
//!
//! Each process appends to a file of its own in the folder that [`VARIABLE`] names: [`VERSION`] as a
//! little-endian `u32`, then [`Record`]s in `postcard`'s encoding. Times are in nanoseconds.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

/// The environment variable that holds the folder.
pub const VARIABLE: &str = "CARGO_SYCL_PROFILE";

/// The version of the records.
pub const VERSION: u32 = 1;

/// What a [`Record::Span`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Activity<'a> {
    /// A launch of the kernel with this name.
    Kernel(&'a str),
    /// A transfer of so many bytes to the device.
    Upload(u64),
    /// A transfer of so many bytes to the host.
    Download(u64),
    /// A copy of so many bytes within a device, or between two.
    Copy(u64),
    /// A fill of so many bytes.
    Fill(u64),
    /// A recorded sequence of commands.
    Replay,
    /// On the host: the driver compiles the kernel with this name, or loads it from the cache.
    Compile(&'a str),
    /// On the host: a thread waits for a device.
    Wait,
    /// On the host: a task of the user's.
    HostTask,
}

/// One entry of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record<'a> {
    /// Names a stream or a thread, before any of its spans.
    Track {
        /// Its number in this process.
        track: u32,
        /// The stream's device, or `None` for a thread.
        device: Option<&'a str>,
        /// Its name.
        name: &'a str,
    },
    /// A finished activity.
    Span {
        /// Where it ran.
        track: u32,
        /// What it was.
        activity: Activity<'a>,
        /// When the host submitted it, since the Unix epoch. It started no sooner.
        asked: u64,
        /// When it started, by the track's own clock, whose zero is unknown.
        start: u64,
        /// How long it took.
        duration: u64,
    },
}

impl<'a> Record<'a> {
    /// Its bytes in the file.
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("plain data can be encoded")
    }

    /// The records in `bytes`. One that is cut short, as when a process is killed, ends them.
    pub fn decode_all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        core::iter::from_fn(move || {
            let record;
            (record, bytes) = postcard::take_from_bytes(bytes).ok()?;
            Some(record)
        })
    }
}
