//! All that the command knows about each image format, in one table.
//!
//! No other module of the command matches on a format. A new [`ImageFormat`] does not compile until it has
//! a row here. Its name for `--targets` is its `Display`, which the runtime's errors also use.

mod ptx;
mod spirv;

use sycl_abi::table::ImageFormat;
use sycl_abi::table::cpu::InstructionSet::{self, Avx2, Avx512, Neon, Sse2};

use crate::error::Result;

/// Defines [`ALL`] and [`info`] from the same rows, so that neither can miss a format.
macro_rules! formats {
    ($($variant:ident $(($set:ident))? => $info:expr,)*) => {
        /// Every format, which is what a program gets by default.
        pub(crate) const ALL: &[ImageFormat] = &[$(ImageFormat::$variant $(($set))?),*];

        pub(crate) fn info(format: ImageFormat) -> FormatInfo {
            match format {
                $(ImageFormat::$variant $(($set))? => $info,)*
            }
        }
    };
}

formats! {
    Ptx => FormatInfo {
        family: "nvptx",
        host_architecture: None,
        disassemble: Some(|text| Ok(text.into())),
        contains_f32: Some(ptx::contains_f32),
        replay: Some(Replay {
            file: "kernel.ptx",
            language: "PTX",
            specialise: Some(ptx::specialise),
            check_complete: ptx::check_complete,
            describe: ptx::describe,
        }),
    },
    SpirvVulkan => FormatInfo::spirv(spirv::describe_vulkan),
    SpirvKernel => FormatInfo::spirv(spirv::describe_kernel),
    Cpu(Sse2) => FormatInfo::cpu(Sse2),
    Cpu(Avx2) => FormatInfo::cpu(Avx2),
    Cpu(Avx512) => FormatInfo::cpu(Avx512),
    Cpu(Neon) => FormatInfo::cpu(Neon),
}

type Disassemble = fn(&[u8]) -> Result<Vec<u8>>;
type Specialise = fn(&[u8], &Specialisation<'_>) -> Vec<u8>;
type Describe = fn(&Specialisation<'_>) -> String;

pub(crate) struct FormatInfo {
    /// The name in `--targets` that selects this format and its relatives.
    pub(crate) family: &'static str,
    /// The host architecture that it is machine code for, or `None` if a driver compiles it.
    pub(crate) host_architecture: Option<&'static str>,
    /// Turns an image into the text that `inspect` prints.
    pub(crate) disassemble: Option<Disassemble>,
    /// Searches an image for a constant. The sample is checked so on a machine that cannot run it.
    pub(crate) contains_f32: Option<fn(&[u8], f32) -> bool>,
    /// `None` if a bundle cannot hold it.
    pub(crate) replay: Option<Replay>,
}

/// How `repro` and `replay` handle a format.
pub(crate) struct Replay {
    /// The name of the image's file in a bundle.
    pub(crate) file: &'static str,
    /// What messages call the code.
    pub(crate) language: &'static str,
    /// Writes the launch's constants into the code. With `None`, the bundle lists them beside it.
    pub(crate) specialise: Option<Specialise>,
    /// Detects a truncated image, in a bundle that has no checksum. It is no validator.
    pub(crate) check_complete: fn(&[u8]) -> Result<(), String>,
    /// Tells a driver's vendor how to compile the image.
    pub(crate) describe: Describe,
}

/// The values of a launch that are constants to the driver's compiler.
pub(crate) struct Specialisation<'a> {
    pub(crate) group_size: [u32; 3],
    pub(crate) local_bytes: u32,
    /// The values of [`Variant::specialised`](sycl_abi::table::Variant::specialised).
    pub(crate) constants: &'a [u32],
}

impl FormatInfo {
    fn spirv(describe: Describe) -> Self {
        Self {
            family: "spirv",
            host_architecture: None,
            disassemble: Some(spirv::disassemble),
            contains_f32: Some(spirv::contains_f32),
            replay: Some(Replay {
                file: "kernel.spv",
                language: "SPIR-V",
                specialise: None,
                check_complete: spirv::check_complete,
                describe,
            }),
        }
    }

    fn cpu(set: InstructionSet) -> Self {
        Self {
            family: "cpu",
            host_architecture: Some(set.architecture()),
            disassemble: None,
            contains_f32: None,
            // A bundle may come from anyone, so it must not be able to hold code for the host's processor.
            replay: None,
        }
    }
}
