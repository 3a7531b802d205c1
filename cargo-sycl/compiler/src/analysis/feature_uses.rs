//! Finds the optional device features that a kernel uses, and the user's line that uses each.

use sycl_abi::failure::SourceLocation;
use sycl_abi::features::{DeviceFeature, DeviceFeatures};

use super::origin::{Access, Origin, origins};
use crate::diagnostic::Frame;
use crate::ir::builtin::Builtin;
use crate::llvm::{Module, Opcode, TypeKind, Value};

/// The most lines that are named for `f64`. One would not do, since the first may be arithmetic on constants, which is folded.
const MAX_F64_LINES: usize = 4;

/// The first lines that use each feature that may be optional. Each target decides which ones really are.
pub(crate) fn of(module: &Module) -> Vec<(DeviceFeature, SourceLocation)> {
    let mut causes: Vec<(DeviceFeature, SourceLocation)> = Vec::new();
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        // A phi has no line of its own, so it would be blamed on a caller.
        let Some(need) = need(instruction).filter(|_| instruction.opcode() != Opcode::Phi) else {
            continue;
        };
        let mut known = causes.iter().filter(|&&(known, _)| known == need).map(|(_, at)| at);
        let most = if need == DeviceFeature::Float64 { MAX_F64_LINES } else { 1 };
        if known.clone().count() < most
            && let Some(at) = Frame::innermost_user_location(instruction)
            && !known.any(|other| (other.line, &other.file) == (at.line, &at.file))
        {
            causes.push((need, at));
        }
    }
    causes
}

/// All the features that a kernel uses, for a target whose images do not declare their own.
pub(crate) fn needs(module: &Module) -> DeviceFeatures {
    module.definitions().into_iter().flat_map(Value::instructions).filter_map(need).collect()
}

fn need<'m>(instruction: Value<'m>) -> Option<DeviceFeature> {
    if Builtin::called_by(instruction).is_some_and(Builtin::needs_matrices) {
        return Some(DeviceFeature::JointMatrices);
    }
    if Builtin::called_by(instruction).is_some_and(Builtin::needs_sub_groups) {
        return Some(DeviceFeature::SubGroups);
    }
    let ty = match instruction.opcode() {
        Opcode::Store => instruction.operand(0).ty(),
        Opcode::AtomicCmpXchg => instruction.operand(1).ty(),
        _ => instruction.ty(),
    };
    let reaches = |memory: &[Origin<'m>]| {
        Access::of(instruction).pointers().flat_map(origins).any(|origin| memory.contains(&origin))
    };
    match ty.kind() {
        TypeKind::Int(64) | TypeKind::Float(64) if instruction.ordering().is_some() => {
            Some(if reaches(&[Origin::WorkGroup]) {
                DeviceFeature::LocalAtomics64
            } else {
                DeviceFeature::GlobalAtomics64
            })
        }
        TypeKind::Float(64) => Some(DeviceFeature::Float64),
        TypeKind::Int(bits @ (8 | 16))
            if reaches(&[
                Origin::Buffer,
                Origin::ReadOnlyBuffer,
                Origin::Constant,
                Origin::Unknown,
            ]) =>
        {
            Some(if bits == 8 { DeviceFeature::Storage8 } else { DeviceFeature::Storage16 })
        }
        _ => None,
    }
}
