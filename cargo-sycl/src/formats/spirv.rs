//! Reading and describing SPIR-V images of both flavours.

use std::collections::HashSet;

use rspirv::binary::Disassemble;
use sycl_abi::table::spirv::{
    ATOMIC_ADD_WIDTHS_CONSTANT, KERNEL_SUB_GROUP_SIZE, NVIDIA_FLOATS_CONSTANT,
    OPAQUE_ZEROS_CONSTANT, PRIVATE_BYTES_CONSTANT, SCATTER_LOADS_CONSTANT, SCRATCH_CONSTANT,
    SCRATCH_LANES, SMALL_BUFFERS_CONSTANT, SUB_GROUP_SIZE_CONSTANT,
};
use sycl_abi::table::{FIRST_SPIRV_CONSTANT, TableError};

use super::Specialisation;
use crate::error::Result;

/// What the Vulkan back end changes in an image for one driver.
const VULKAN_PATCHES: [(&str, &str); 10] = [
    ("Honeykrisp", "where over 512 bytes of variables are live, the rest are elements of arrays"),
    ("lavapipe", "with more than 8 lanes, no 64-bit value is packed from two halves"),
    ("MoltenVK", "each OpFMul of f32 is an Fma with -0, and NoContraction is removed"),
    ("MoltenVK", "each load by address or volatile load is followed by an OpCopyObject"),
    ("NVIDIA", "where its floats are exact, all functions but the entry point are removed"),
    ("NVK", "each 64-bit integer variable is a vector of two words"),
    ("RADV", "a 64-bit 1 that may reach a phi is ORed with the first parameter >> 62"),
    ("RADV", "each 64-bit integer variable is a vector of two words"),
    ("RADV", "no load is Volatile"),
    ("Turnip", "each private array has at least 200 elements, and its last is accessed"),
];

pub(super) fn disassemble(code: &[u8]) -> Result<Vec<u8>> {
    let module = rspirv::dr::load_bytes(code).map_err(|_| TableError::Damaged)?;
    Ok((module.disassemble() + "\n").into_bytes())
}

pub(super) fn contains_f32(code: &[u8], value: f32) -> bool {
    code.as_chunks().0.contains(&value.to_le_bytes())
}

pub(super) fn describe_vulkan(launch: &Specialisation<'_>) -> String {
    let workarounds = [
        (SCATTER_LOADS_CONSTANT, "1 on lavapipe, or else 0"),
        (OPAQUE_ZEROS_CONSTANT, "1 on NVIDIA's GPUs, or else 0"),
        (
            NVIDIA_FLOATS_CONSTANT,
            "1 if NVIDIA's driver rounds Fma and division correctly, or else 0",
        ),
        (
            ATOMIC_ADD_WIDTHS_CONSTANT,
            "the sum of the widths for which the device has OpAtomicFAddEXT",
        ),
        (
            SMALL_BUFFERS_CONSTANT,
            "1 on AMD's GPUs and lavapipe if no buffer can exceed 4 GiB, or else 0",
        ),
    ];
    let workarounds = workarounds.map(|(id, value)| format!("  {id}  {value}\n")).concat();
    let mut text = describe_constants(launch, "fuses Fma", &workarounds);
    text += "\nIt is a Vulkan 1.2 compute shader with no descriptors. The parameters are push\n\
             constants from offset 0, and addresses are buffer device addresses. Before the driver\n\
             saw it, the execution modes DenormPreserve and SignedZeroInfNanPreserve were added\n\
             for each float width that the device supports them for. Fma became OpFmaKHR if the\n\
             device has that, and on lavapipe each sub-group barrier became an OpMemoryBarrier.\n";
    text += "\nSome drivers saw more changes:\n\n";
    text.extend(VULKAN_PATCHES.map(|(driver, change)| format!("  {driver:10}  {change}\n")));
    text += "\nA shader with sub-group operations asks for full sub-groups where its rows allow that,\n\
             and may require one sub-group size where the device has several.\n";
    text + &format!(
        "\nIf it has a constant {SCRATCH_CONSTANT}, that is 1 on lavapipe and elsewhere keeps its default. Where it\n\
         is 1, one more push constant is the address of memory for variables. Each invocation takes\n\
         as many bytes as constant {PRIVATE_BYTES_CONSTANT} says, with each work-group rounded up to {SCRATCH_LANES} invocations.\n"
    )
}

pub(super) fn describe_kernel(launch: &Specialisation<'_>) -> String {
    let size = format!(
        "  {SUB_GROUP_SIZE_CONSTANT}  {KERNEL_SUB_GROUP_SIZE}, or 1 on PoCL, or what SYCL_OPENCL_SUB_GROUP_SIZE asked for\n"
    );
    describe_constants(launch, "rounds f32 division and sqrt correctly", &size)
        + "\nIt is an OpenCL kernel whose arguments are the parameters, and which reaches unified\n\
             shared memory indirectly. Before the driver saw it, the constants were made plain and\n\
             LocalSize was set to the group size. With sub-groups, each group is launched as one row,\n\
             and SubgroupSize was set to the sub-group size, which is the constant above.\n\
             \nFor PoCL, it starts with a return that no local id takes, s_abs is s_max(x, 0 - x), barriers\n\
             are removed, sub-group operations are those of one lane, and work-group memory has a name.\n"
}

/// `exact` is what constant 4 says of the driver, and `more` has the lines of the flavour's own constants.
fn describe_constants(launch: &Specialisation<'_>, exact: &str, more: &str) -> String {
    let ([x, y, z], words) = (launch.group_size, launch.local_bytes.div_ceil(8).max(1) * 2);
    let mut text = String::from("It is SPIR-V. Its 32-bit specialisation constants, by id:\n\n");
    text += &format!("  0  {x}\n  1  {y}\n  2  {z}\n");
    text += &format!("  3  {words}\n  4  1 if the driver {exact}, or else 0\n{more}");
    text.extend(
        (FIRST_SPIRV_CONSTANT..).zip(launch.constants).map(|(id, n)| format!("  {id}  {n}\n")),
    );
    text
}

/// Checks that the module parses, has an entry point, and defines each id that it uses.
pub(super) fn check_complete(code: &[u8]) -> Result<(), String> {
    check_lengths(code).ok_or("it ends within an instruction")?;
    let module = rspirv::dr::load_bytes(code).map_err(|_| "it is not a whole SPIR-V module")?;
    if module.entry_points.is_empty() {
        return Err("it has no entry point".into());
    }
    let defined: HashSet<_> = module.all_inst_iter().filter_map(|it| it.result_id).collect();
    let mut used = module.all_inst_iter().flat_map(|instruction| {
        let operands = instruction.operands.iter().filter_map(|operand| operand.id_ref_any());
        operands.chain(instruction.result_type)
    });
    used.find(|id| !defined.contains(id)).map_or(Ok(()), |id| Err(format!("%{id} is not defined")))
}

/// The parser panics on an instruction that runs past the end.
fn check_lengths(code: &[u8]) -> Option<()> {
    const HEADER_BYTES: usize = 20;
    let mut rest = code.get(HEADER_BYTES..)?;
    while !rest.is_empty() {
        let words = u32::from_le_bytes(*rest.first_chunk()?) >> 16;
        rest = rest.get(4 * words.max(1) as usize..)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_truncation_is_detected() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bundle-1/kernel.spv");
        let code = std::fs::read(file).unwrap();
        assert_eq!(check_complete(&code), Ok(()));
        for end in (0..code.len()).step_by(2) {
            assert!(check_complete(&code[..end]).is_err(), "{end} bytes");
        }
    }
}
