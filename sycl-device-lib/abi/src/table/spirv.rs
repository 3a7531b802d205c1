//! The specialisation constants of SPIR-V images.

use alloc::vec::Vec;

use super::{FIRST_SPIRV_CONSTANT, TableError};

/// The constant that takes all work-group memory in 4-byte words, an even number and at least 2.
pub const LOCAL_WORDS_CONSTANT: u32 = 3;

/// The constant that says whether the driver is known to round correctly where its specification does
/// not demand that: `Fma` under Vulkan, and division and square root of `f32` in the Kernel flavour.
pub const EXACT_CONSTANT: u32 = 4;

/// The constant that, if not zero, has a Vulkan image hide from the driver that an address
/// is the same for all work-items. lavapipe loads from such an address even in a branch that none takes.
pub const SCATTER_LOADS_CONSTANT: u32 = 1000;

/// The constant that, if not zero, has a Vulkan image hide from the driver the values that NVIDIA's miscompiles.
/// It is 1 by default. With 0, the code that hides them folds away.
pub const OPAQUE_ZEROS_CONSTANT: u32 = 1001;

/// The constant that, if not zero, tells a Vulkan image that float instructions are as accurate as they are in CUDA, which
/// is more than Vulkan demands: `Fma`, division and the `Sqrt` of `f64` are correctly rounded, and `Exp2` and `InverseSqrt`
/// are within 2 ulp. The image then calls none of its functions, which are the software routines for those operations.
pub const NVIDIA_FLOATS_CONSTANT: u32 = 1002;

/// The constant that tells a Vulkan image for which floats the device has `OpAtomicFAddEXT` on buffers: the sum of their
/// widths. The image has a compare-and-swap loop for the others.
pub const ATOMIC_ADD_WIDTHS_CONSTANT: u32 = 1003;

/// The constant that, if not zero, tells a Vulkan image that no buffer comes within [`SMALL_BUFFERS_MARGIN`] of 4 GiB. The
/// image then computes offsets in 32 bits where it can.
pub const SMALL_BUFFERS_CONSTANT: u32 = 1004;

/// How many bytes an offset may pass the end of its buffer by, before a constant is subtracted from it.
pub const SMALL_BUFFERS_MARGIN: u32 = 64 << 10;

/// The constant whose default is [`Image::private_bytes`](super::Image::private_bytes). Nothing sets it.
pub const PRIVATE_BYTES_CONSTANT: u32 = 1010;

/// The constant that, if not zero, has a Vulkan image keep its variables in *scratch memory*. Only an
/// image with large variables has it, and one in which it is not zero by default has no other form.
///
/// The push constant after the image's parameters is then an address. From there each work-group, in the
/// order of its id, has the private bytes of its items, whose number is rounded up to [`SCRATCH_LANES`].
pub const SCRATCH_CONSTANT: u32 = 1011;

/// How many work-items have their words side by side in scratch memory, so that accesses coalesce.
pub const SCRATCH_LANES: u32 = 32;

/// The constant that takes the sub-group size of a Kernel-flavour image.
pub const SUB_GROUP_SIZE_CONSTANT: u32 = 1020;

/// The default of [`SUB_GROUP_SIZE_CONSTANT`]. It is the size that all of Intel's GPUs have.
pub const KERNEL_SUB_GROUP_SIZE: u32 = 16;

pub(super) const HEADER_WORDS: usize = 5;
const OP_EXECUTION_MODE: u32 = 16;
pub(super) const OP_CONSTANT: u32 = 43;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_DECORATE: u32 = 71;
const MODE_LOCAL_SIZE: u32 = 17;
const MODE_SUBGROUP_SIZE: u32 = 35;
const DECORATION_SPEC_ID: u32 = 1;

/// The values of a kernel's constants.
#[derive(Clone, Copy, Debug)]
pub struct Constants<'a> {
    /// The work-group's extent, as the kernel sees it.
    pub group_size: [u32; 3],
    /// The extent that the driver launches, which has as many items.
    pub launched_size: [u32; 3],
    /// The size of a full sub-group, which the driver is told to use: a power of two.
    pub sub_group_size: u32,
    /// All the work-group memory of a launch.
    pub local_bytes: u32,
    /// See [`EXACT_CONSTANT`].
    pub exact: bool,
    /// The values of [`Variant::specialised`](super::Variant::specialised).
    pub specialised: &'a [u32],
}

impl Constants<'_> {
    fn get(&self, number: u32) -> Option<u32> {
        match number {
            0..3 => Some(self.group_size[number as usize]),
            LOCAL_WORDS_CONSTANT => Some(2 * self.local_bytes.div_ceil(8).max(1)),
            EXACT_CONSTANT => Some(self.exact.into()),
            SUB_GROUP_SIZE_CONSTANT => Some(self.sub_group_size),
            // No instruction reads it.
            PRIVATE_BYTES_CONSTANT => Some(0),
            _ => self.specialised.get(number.checked_sub(FIRST_SPIRV_CONSTANT)? as usize).copied(),
        }
    }
}

/// The default of the constant with this `number`, if the image has it.
pub fn default_of(code: &[u8], number: u32) -> Option<u32> {
    let (mut rest, mut id) = (code.as_chunks().0.get(HEADER_WORDS..)?, None);
    loop {
        let first = u32::from_le_bytes(*rest.first()?);
        let (instruction, after) = rest.split_at_checked((first >> 16).max(1) as usize)?;
        let operands = instruction[1..].first_chunk().map(|words| words.map(u32::from_le_bytes));
        match (first & 0xffff, operands) {
            (OP_DECORATE, Some([target, DECORATION_SPEC_ID, found])) if found == number => {
                id = Some(target);
            }
            (OP_SPEC_CONSTANT, Some([_, result, value])) if id == Some(result) => {
                return Some(value);
            }
            _ => {}
        }
        rest = after;
    }
}

/// The words of a Kernel-flavour image, with plain constants in place of its specialisation constants
/// and with its group and sub-group sizes stated. Not every driver can set the former, and none the latter.
pub fn specialise_kernel(code: &[u8], constants: &Constants<'_>) -> Result<Vec<u32>, TableError> {
    let words: Vec<_> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS).ok_or(TableError::Damaged)?;
    let (mut module, mut values) = (header.to_vec(), Vec::new());
    while let Some(&first) = rest.first() {
        let (length, opcode) = (first >> 16, first & 0xffff);
        let split = rest.split_at_checked(length as usize).filter(|_| length > 0);
        let (instruction, after) = split.ok_or(TableError::Damaged)?;
        match (opcode, &instruction[1..]) {
            (OP_EXECUTION_MODE, &[entry, MODE_LOCAL_SIZE, _, _, _]) => {
                module.extend([first, entry, MODE_LOCAL_SIZE]);
                module.extend(constants.launched_size);
            }
            (OP_EXECUTION_MODE, &[entry, MODE_SUBGROUP_SIZE, _]) => {
                module.extend([first, entry, MODE_SUBGROUP_SIZE, constants.sub_group_size]);
            }
            (OP_DECORATE, &[id, DECORATION_SPEC_ID, number]) => {
                values.extend(constants.get(number).map(|value| (id, value)));
            }
            (OP_SPEC_CONSTANT, &[ty, id, _]) => {
                let found = values.iter().find(|&&(known, _)| known == id);
                let &(_, value) = found.ok_or(TableError::Damaged)?;
                module.extend([length << 16 | OP_CONSTANT, ty, id, value]);
            }
            _ => module.extend(instruction),
        }
        rest = after;
    }
    Ok(module)
}
