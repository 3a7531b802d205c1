//! The layout and the calling convention of images for the `cpu` device.
//!
//! An image is machine code that runs at any address which is a multiple of [`ALIGNMENT`]. It starts
//! with a [`Header`]. A loader copies it, fills in [`Header::imports`], and calls its [`Entry`] for
//! some work-groups at a time, on any number of threads.
//!
//! An image does not depend on the operating system. On x86-64 it follows the System V convention, even on Windows,
//! and so must its imports. It keeps nothing below the stack pointer, touches each new page of its stack in order, and
//! leaves AArch64's `x18` alone.

use serde::{Deserialize, Serialize};

/// The alignment of an image, and of the two kinds of memory that its entry is given.
pub const ALIGNMENT: usize = 4096;

/// The C functions that an image may call, in place of instructions that its set lacks.
pub const IMPORTS: [&str; 10] = [
    "fma",
    "fmaf",
    "floor",
    "floorf",
    "ceil",
    "ceilf",
    "trunc",
    "truncf",
    "roundeven",
    "roundevenf",
];

/// The instructions that an image may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum InstructionSet {
    /// Any x86-64.
    Sse2,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
    /// Any AArch64.
    Neon,
}

impl InstructionSet {
    /// Every set.
    pub const ALL: [Self; 4] = [Self::Sse2, Self::Avx2, Self::Avx512, Self::Neon];

    /// The name that `--targets` takes.
    pub const fn target(self) -> &'static str {
        match self {
            Self::Sse2 => "cpu-sse2",
            Self::Avx2 => "cpu-avx2",
            Self::Avx512 => "cpu-avx512",
            Self::Neon => "cpu-neon",
        }
    }

    /// The first word of the target tuples that have it.
    pub const fn architecture(self) -> &'static str {
        match self {
            Self::Sse2 | Self::Avx2 | Self::Avx512 => "x86_64",
            Self::Neon => "aarch64",
        }
    }

    /// How many 32-bit values a register holds, which is the width of a sub-group.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Sse2 | Self::Neon => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }
}

/// The first bytes of an image, as little-endian words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Header {
    /// The offset of the [`Entry`] in the image.
    pub entry: u64,
    /// The size of a *packet*: the consecutive work-items of a row that run as the lanes of one vector.
    pub lanes: u64,
    /// Bytes of private memory for a packet.
    pub packet_bytes: u64,
    /// One if packets wait for each other at barriers, and so cannot share private memory; else zero.
    pub has_barriers: u64,
    /// Room for the addresses of [`IMPORTS`].
    pub imports: [u64; IMPORTS.len()],
}

impl Header {
    /// The header of `image`, unless that is damaged.
    pub fn of(image: &[u8]) -> Option<Self> {
        let words = image.get(..size_of::<Self>())?.as_chunks().0;
        let [entry, lanes, packet_bytes, has_barriers] =
            words.first_chunk()?.map(u64::from_le_bytes);
        let header = Self { entry, lanes, packet_bytes, has_barriers, ..Self::default() };
        (lanes > 0 && entry < image.len() as u64).then_some(header)
    }

    /// Writes all but the imports at the start of `image`.
    pub fn write(&self, image: &mut [u8]) {
        let words =
            [self.entry, self.lanes, self.packet_bytes, self.has_barriers].map(u64::to_le_bytes);
        image[..size_of_val(&words)].copy_from_slice(words.as_flattened());
    }

    /// The bytes of private memory that the entry needs for work-groups of this extent.
    pub fn private_bytes(&self, group_size: [u32; 3]) -> u64 {
        let [x, y, z] = group_size.map(u64::from);
        let packets = if self.has_barriers == 0 { 1 } else { x.div_ceil(self.lanes) * y * z };
        self.packet_bytes.saturating_mul(packets)
    }
}

/// Some neighbouring work-groups, which one call of an [`Entry`] runs in turn.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Groups {
    /// The id of the first, in this part of the launch.
    pub first: [u64; 3],
    /// How many there are along dimension 0; at least one.
    pub count: u64,
    /// The extent of each.
    pub size: [u64; 3],
    /// Set to one if a work-item fails, after which no other group need run.
    pub failed: u64,
}

/// Gives a function or a function pointer's type the calling convention of images, in place of `extern image`.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! with_image_convention {
    (extern image $($rest:tt)*) => { extern "sysv64" $($rest)* };
    (unsafe extern image $($rest:tt)*) => { unsafe extern "sysv64" $($rest)* };
}

/// Gives a function or a function pointer's type the calling convention of images, in place of `extern image`.
#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! with_image_convention {
    (extern image $($rest:tt)*) => { extern "C" $($rest)* };
    (unsafe extern image $($rest:tt)*) => { unsafe extern "C" $($rest)* };
}

/// Runs `groups`. `parameters` are those that the image lists. `local` has room for one group's memory
/// and `private` for [`Header::private_bytes`]; nothing else uses either meanwhile.
pub type Entry = with_image_convention!(
    unsafe extern image fn(parameters: *const u64, groups: *mut Groups, local: *mut u8, private: *mut u8)
);
