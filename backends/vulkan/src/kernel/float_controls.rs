//! Asks a driver for as much of IEEE 754 as it offers.
//!
//! Unless a shader says otherwise, a driver may flush subnormals and assume that there are no NaNs,
//! infinities or signed zeros. A shader may say so only on a device that can comply, so an image, which
//! is for all devices, cannot: the requests are added here.

use crate::adapter::Habits;

const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;

/// An execution mode that takes a width, and the capability that allows it.
struct Control {
    capability: u32,
    mode: u32,
}

const DENORM_PRESERVE: Control = Control { capability: 4464, mode: 4459 };
const SIGNED_ZERO_INF_NAN_PRESERVE: Control = Control { capability: 4466, mode: 4461 };

/// `module` with the requests that `arithmetic` allows; `None` if it has no entry point.
pub(super) fn request(module: &[u32], habits: &Habits) -> Option<Vec<u32>> {
    let (header, body) = module.split_at_checked(HEADER_WORDS)?;
    let (function, end) = entry_point(body)?;
    let (mut capabilities, mut modes) = (Vec::new(), Vec::new());
    for (control, widths) in [
        (DENORM_PRESERVE, &habits.keeps_subnormals),
        (SIGNED_ZERO_INF_NAN_PRESERVE, &habits.keeps_special_values),
    ] {
        if !widths.is_empty() {
            capabilities.extend([2 << 16 | OP_CAPABILITY, control.capability]);
        }
        for &width in widths {
            modes.extend([4 << 16 | OP_EXECUTION_MODE, function, control.mode, width]);
        }
    }
    let (declarations, rest) = body.split_at_checked(end)?;
    Some([header, &capabilities, declarations, &modes, rest].concat())
}

/// The function that the only `OpEntryPoint` names, and where that instruction ends.
fn entry_point(body: &[u32]) -> Option<(u32, usize)> {
    let mut start = 0;
    loop {
        let first = *body.get(start)?;
        let end = start + (first >> 16).max(1) as usize;
        if first & 0xffff == OP_ENTRY_POINT {
            return Some((*body.get(start + 2)?, end));
        }
        start = end;
    }
}

#[cfg(test)]
mod tests {
    use rspirv::binary::{Assemble, Disassemble};
    use rspirv::spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel};

    use super::*;

    #[test]
    fn requests_follow_the_entry_point() {
        let mut builder = rspirv::dr::Builder::new();
        builder.capability(Capability::Shader);
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        builder.entry_point(ExecutionModel::GLCompute, 7, "main", []);
        let module = builder.module().assemble();
        let habits = Habits {
            fuses_fma: false,
            speculates_loads: false,
            keeps_subnormals: vec![64],
            keeps_special_values: vec![32, 64],
        };
        let requested = rspirv::dr::load_words(request(&module, &habits).unwrap()).unwrap();
        let lines: Vec<_> = requested.all_inst_iter().map(Disassemble::disassemble).collect();
        let expected = [
            "OpCapability DenormPreserve",
            "OpCapability SignedZeroInfNanPreserve",
            "OpCapability Shader",
            "OpMemoryModel Logical GLSL450",
            "OpEntryPoint GLCompute %7 \"main\"",
            "OpExecutionMode %7 DenormPreserve 64",
            "OpExecutionMode %7 SignedZeroInfNanPreserve 32",
            "OpExecutionMode %7 SignedZeroInfNanPreserve 64",
        ];
        assert_eq!(lines, expected);
        assert_eq!(request(&module[..module.len() - 1], &habits), None);
    }
}
