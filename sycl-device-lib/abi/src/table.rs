//! The image table: each kernel's compiled images and their metadata, as embedded in a binary.
//!
//! The link step puts one [`Table`] in the section [`SECTION`]. A kernel is decoded when it is first launched.

mod constants;
pub mod cpu;
mod encoding;
mod ptx;
mod push_constants;
pub mod spirv;

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

pub use self::constants::Constants;
pub use self::encoding::Table;
use crate::entry::KernelKey;
use crate::failure::{Site, SourceLocation};
use crate::features::{DeviceFeature, DeviceFeatures};
use crate::guard::Guard;
use crate::launch::Coarsening;
use crate::launch::LaunchHeader;

/// The section that holds the table in an ELF file. It is a C identifier, so the linker marks its two ends.
pub const SECTION: &str = "sycl_images";

/// The same in a PE file, whose sections have names of at most eight bytes.
pub const PE_SECTION: &str = ".syclimg";

/// The same in a Mach-O file, where it is in the segment `__TEXT`.
pub const MACH_O_SECTION: &str = "__sycl_images";

/// The section's name in each format.
pub const SECTIONS: [&str; 3] = [SECTION, PE_SECTION, MACH_O_SECTION];

/// The first bytes of a table. The section may have zeros before and after the table.
pub const MAGIC: [u8; 8] = *b"SYCLIMGS";

/// The version of this whole crate's contract.
pub const VERSION: u32 = 7;

/// Puts [`VERSION`] in the name of a symbol, where every release of the compiler looks for it.
#[used]
static CONTRACT: extern "C" fn() = contract::<VERSION>;

extern "C" fn contract<const VERSION: u32>() {}

/// The name of the kernel in every image.
pub const ENTRY_NAME: &str = "main_kernel";

/// A kind of code that a driver takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ImageFormat {
    /// PTX text, with one `.param .u64` for each of [`Image::parameters`]. All work-group memory is
    /// dynamic. It is valid as it stands, but right only once [`specialise_ptx`] has been applied.
    Ptx,
    /// A SPIR-V 1.5 compute shader for Vulkan 1.2, whose parameters are push constants, in order, from
    /// offset 0. It has no descriptors. Its `u32` specialisation constants are: 0 to 2, the group size;
    /// 3, all work-group memory in 4-byte words, an even number and at least 2; 4, whether the driver's
    /// `Fma` is known to be fused; then from [`FIRST_SPIRV_CONSTANT`], [`Variant::specialised`].
    SpirvVulkan,
    /// A SPIR-V kernel for OpenCL and Level Zero, with one 64-bit integer argument for each of
    /// [`Image::parameters`]. It is valid as it stands, but right only once
    /// [`spirv::specialise_kernel`] has been applied.
    SpirvKernel,
    /// Machine code for the host's processor; see [`cpu`].
    Cpu(cpu::InstructionSet),
}

/// The specialisation constant that takes the first of [`Variant::specialised`].
pub const FIRST_SPIRV_CONSTANT: u32 = 5;

/// The most parameters that an image of any format has.
pub const MAX_PARAMETERS: usize = 64;

impl ImageFormat {
    /// Whether it is a flavour of SPIR-V.
    pub const fn is_spirv(self) -> bool {
        matches!(self, Self::SpirvVulkan | Self::SpirvKernel)
    }

    /// The most parameters that an image has: what every device of its kind accepts.
    pub const fn max_parameters(self) -> usize {
        match self {
            Self::Ptx | Self::Cpu(_) => MAX_PARAMETERS,
            Self::SpirvVulkan | Self::SpirvKernel => 16,
        }
    }
}

impl fmt::Display for ImageFormat {
    /// The name that `--targets` takes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ptx => "nvptx",
            Self::SpirvVulkan => "spirv-vulkan",
            Self::SpirvKernel => "spirv-kernel",
            Self::Cpu(set) => set.target(),
        })
    }
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The key by which a launch finds it.
    pub key: KernelKey,
    /// The path of the user's closure.
    pub name: String,
    /// Where that closure is written.
    pub location: Option<SourceLocation>,
    /// The size of the arguments in bytes.
    pub argument_size: u64,
    /// Whether the `host` device may stop it by unwinding: it provably uses no thread or lock, even in
    /// its destructors.
    pub is_thread_free: bool,
    /// The places where it can fail.
    pub sites: Vec<Site>,
    /// For each optional feature that an image requires, the first source lines that use it, where any
    /// is known.
    pub causes: Vec<(DeviceFeature, SourceLocation)>,
    /// Launch the first whose guard holds and that has an image for the device, passing over one that needs
    /// any of [`DeviceFeature::WITH_FALLBACK`] that the device lacks. The last has no guard, and an image for each target.
    pub variants: Vec<Variant>,
}

/// One way to run a kernel, compiled for each target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// What must be true of a launch.
    pub guard: Option<Guard>,
    /// Whether it can write a failure record.
    pub can_fail: bool,
    /// Bytes of work-group memory that it uses ahead of what the launch asks for. A launch needs the sum.
    pub local_bytes: u32,
    /// Offsets in the arguments of the `u32`s that are constants to the driver.
    pub specialised: Vec<u32>,
    /// The buffers on which it has atomic operations.
    pub atomics: AtomicBuffers,
    /// At most one for each target.
    pub images: Vec<Image>,
}

/// The buffers on which a kernel has atomic operations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AtomicBuffers {
    /// Those whose addresses are at these offsets in the arguments.
    Only(Vec<u32>),
    /// The compiler cannot tell which.
    Any,
}

impl Default for AtomicBuffers {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

/// Code for one kind of driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The kind of code.
    pub format: ImageFormat,
    /// The code.
    #[serde(with = "encoding::bytes")]
    pub code: Vec<u8>,
    /// What a device must have to run it.
    pub needs: DeviceFeatures,
    /// Offsets in the launch block of the words that it receives; see [`LaunchHeader::word`].
    pub parameters: Vec<u32>,
    /// The integers in those that would make it faster if they were constants, in order.
    pub specialisable: Vec<ParameterBits>,
    /// The data at [`LaunchHeader::constants`].
    pub constants: Constants,
    /// How it may be launched with fewer threads than work-items.
    pub coarsening: Option<Coarsening>,
}

/// Some bytes of one of an image's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParameterBits {
    /// An index into [`Image::parameters`].
    pub parameter: u32,
    /// Which of its bits.
    pub mask: u64,
}

/// The value of one of [`Image::specialisable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// Which one.
    pub bits: ParameterBits,
    /// The parameter, with zeros outside the mask.
    pub value: u64,
}

impl KnownBits {
    /// The value and the mask of all that is known of one parameter.
    fn of_parameter(known: &[Self], parameter: u32) -> (u64, u64) {
        let parts = known.iter().filter(|it| it.bits.parameter == parameter);
        parts.fold((0, 0), |(value, mask), it| (value | it.value, mask | it.bits.mask))
    }
}

impl Image {
    /// An image that needs no feature, and has no constants and nothing to specialise.
    pub fn new(format: ImageFormat, code: Vec<u8>, parameters: Vec<u32>) -> Self {
        let (needs, specialisable, constants, coarsening) = Default::default();
        Self { format, code, needs, parameters, specialisable, constants, coarsening }
    }

    /// Its code, for only those launches whose parameters have the `known` bits. It takes the same parameters.
    pub fn code_with(&self, known: &[KnownBits]) -> Cow<'_, [u8]> {
        let code = match self.format {
            _ if known.is_empty() => None,
            ImageFormat::Ptx => {
                str::from_utf8(&self.code).ok().map(|text| ptx::fold(text, known).into_bytes())
            }
            ImageFormat::SpirvVulkan => push_constants::fold(&self.code, known),
            ImageFormat::SpirvKernel | ImageFormat::Cpu(_) => None,
        };
        code.map_or(Cow::Borrowed(&self.code), Cow::Owned)
    }

    /// Whether it reads arguments from a copy in device memory, because it indexes them at run time or
    /// reads more than fit in its parameters.
    pub fn spills(&self) -> bool {
        self.parameters.contains(&LaunchHeader::ARGUMENTS)
    }

    /// The bytes of one work-item's variables and stack that are not in registers, as its code states them.
    pub fn private_bytes(&self) -> u64 {
        let code = &self.code[..];
        let bytes = match self.format {
            ImageFormat::Ptx => ptx_local_bytes(code),
            ImageFormat::SpirvVulkan | ImageFormat::SpirvKernel => {
                spirv::default_of(code, spirv::PRIVATE_BYTES_CONSTANT).map(u64::from)
            }
            ImageFormat::Cpu(_) => cpu::Header::of(code).map(|it| it.packet_bytes / it.lanes),
        };
        bytes.unwrap_or(0)
    }

    /// Whether it may print.
    pub fn prints(&self) -> bool {
        self.parameters.contains(&LaunchHeader::OUTPUT)
    }
}

/// Why a table cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    /// The tool and the library disagree.
    #[error(
        "the kernel images are of version {0}, and this sycl-core reads version {VERSION}: \
         upgrade {older}",
        older = if *.0 < VERSION { "cargo-sycl" } else { "sycl-core" }
    )]
    Version(u32),
    /// The bytes are not a table.
    #[error("the kernel images in this binary are damaged: build it again")]
    Damaged,
}

impl From<postcard::Error> for TableError {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

/// A placeholder in PTX for directives, between the kernel's parameters and its body.
pub const PTX_DIRECTIVES_MARK: &str = "/* directives */";

/// A placeholder in PTX, followed by an index and `*/0`, for one of [`Variant::specialised`].
pub const PTX_CONSTANT_MARK: &str = "/* constant ";

/// Starts a line of PTX that only GPUs below compute capability 8.0 run.
pub const PTX_BEFORE_AMPERE_MARK: &str = "/* before sm_80 */";

/// Starts, and so comments out, a line of PTX that only GPUs from compute capability 8.0 run.
pub const PTX_SINCE_AMPERE_MARK: &str = "// since sm_80:";

/// The size of the one array in which LLVM keeps a kernel's variables.
fn ptx_local_bytes(ptx: &[u8]) -> Option<u64> {
    let (_, declaration) = str::from_utf8(ptx).ok()?.split_once("__local_depot")?;
    declaration.split(['[', ']']).nth(1)?.parse().ok()
}

/// Switches a PTX image to the instructions of compute capability 8.0.
pub fn ptx_for_ampere(ptx: String) -> String {
    if !ptx.contains(PTX_SINCE_AMPERE_MARK) {
        return ptx;
    }
    let ptx = ptx.replace(PTX_BEFORE_AMPERE_MARK, "//").replace(PTX_SINCE_AMPERE_MARK, "");
    ptx.replace(".target sm_70", ".target sm_80")
}

/// Makes the group size and the specialised values constants in a PTX image, and replaces divisions by them
/// with multiplications.
pub fn specialise_ptx(ptx: &str, group_size: [u32; 3], values: &[u32]) -> String {
    use alloc::format;
    let [x, y, z] = group_size;
    let mut ptx = ptx.replace(PTX_DIRECTIVES_MARK, &format!(".reqntid {x}, {y}, {z}"));
    for (register, size) in [("%ntid.x", x), ("%ntid.y", y), ("%ntid.z", z)] {
        ptx = ptx.replace(register, &format!("{size}"));
    }
    for (index, value) in values.iter().enumerate() {
        ptx = ptx.replace(&format!("{PTX_CONSTANT_MARK}{index}*/0"), &format!("{value}"));
    }
    let divides = ["div.u", "div.s", "rem."].iter().any(|mnemonic| ptx.contains(mnemonic));
    if divides { ptx::fold(&ptx, &[]) } else { ptx }
}
