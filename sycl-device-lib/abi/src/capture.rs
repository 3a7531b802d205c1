//! The protocol by which `cargo sycl repro` has a running program capture one launch.
//!
//! They exchange files in the folder that [`VARIABLE`] names. The command then converts the capture to
//! a bundle, whose format is separate because it must stay stable across releases.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::entry::KernelKey;
use crate::table::Image;

/// The environment variable that holds the folder.
pub const VARIABLE: &str = "CARGO_SYCL_CAPTURE";

/// A file in the folder.
pub trait Message: Serialize + DeserializeOwned {
    /// Its name.
    const FILE: &'static str;

    /// Its contents.
    fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("plain data can be encoded")
    }

    /// Decodes a file's contents. `None` if they are truncated or damaged.
    fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// The launch to capture. The process that makes that launch removes this file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The kernel.
    pub kernel: KernelKey,
    /// Which of its launches, counted from 1.
    pub launch: u64,
}

impl Message for Request {
    const FILE: &'static str = "request";
}

/// The image and the launch that the driver was given. The file is rewritten before each driver call
/// that could crash the process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    /// The device's value of `SYCL_DEVICE`.
    pub selector: String,
    /// The device's name.
    pub device: String,
    /// The driver's name and version.
    pub driver: String,
    /// The code.
    pub image: Image,
    /// The work-group's extent.
    pub group_size: [u32; 3],
    /// All the work-group memory, in bytes.
    pub local_bytes: u32,
    /// The values of [`Variant::specialised`](crate::table::Variant::specialised).
    pub specialised: Vec<u32>,
    /// `None` until the image is compiled and launched.
    pub launch: Option<Launch>,
    /// The driver's answer to the last step, which is the launch if there is one. `None` until it comes.
    pub answer: Option<Result<(), String>>,
}

impl Message for Capture {
    const FILE: &'static str = "capture";
}

/// One call of the driver's launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The number of work-groups.
    pub groups: [u32; 3],
    /// One for each of [`Image::parameters`].
    pub parameters: Vec<Word>,
    /// The memory that the launch can reach.
    pub buffers: Vec<Buffer>,
}

/// One 64-bit kernel parameter.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Word {
    /// A value that is the same in every run.
    Number(u64),
    /// A device address, which differs from run to run.
    Address(Address),
}

/// A device address, as a buffer and an offset in it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Address {
    /// An index into [`Launch::buffers`].
    pub buffer: usize,
    /// In bytes.
    pub offset: u64,
}

/// An allocation, whose contents are in the files that [`contents_file`] names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    /// Its size.
    pub bytes: u64,
    /// Whether the host reads it without a copy.
    pub mapped: bool,
    /// The device addresses stored in it, each with the byte offset at which it is stored.
    pub addresses: Vec<(u64, Address)>,
}

/// When a buffer was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotTime {
    /// Before the launch.
    Before,
    /// After it, if it succeeded.
    After,
}

/// The name of the file with a buffer's contents.
pub fn contents_file(buffer: usize, moment: SnapshotTime) -> String {
    format!("buffer-{buffer}.{}", if moment == SnapshotTime::Before { "before" } else { "after" })
}
