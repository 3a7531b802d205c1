//! How `cargo sycl repro` asks a running program for one launch, and what it gets back.
//!
//! The two meet in the folder that [`VARIABLE`] names. This is not the format of a bundle, which outlives
//! the version that wrote it: the command turns a capture into one.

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

    /// The message with these contents, if they are whole.
    fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// What the command wants. The process that makes the launch removes it.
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

/// What the driver was given. It is written before each call that could end the process.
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

/// Eight bytes that a kernel is given.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Word {
    /// A value that is the same in every run.
    Number(u64),
    /// The address of a place in a buffer.
    Address(Address),
}

/// A place in a buffer.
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
    /// The addresses that it holds, each after its own offset.
    pub addresses: Vec<(u64, Address)>,
}

/// When a buffer was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Before the launch.
    Before,
    /// After it, if it succeeded.
    After,
}

/// The name of the file with a buffer's contents.
pub fn contents_file(buffer: usize, moment: Moment) -> String {
    format!("buffer-{buffer}.{}", if moment == Moment::Before { "before" } else { "after" })
}
