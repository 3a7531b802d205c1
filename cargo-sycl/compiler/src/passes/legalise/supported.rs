//! The check that ends legalisation: anything that the target does not support is an error here, and not a crash in its
//! code generator.

use super::split;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::Builtin;
use crate::ir::intrinsic;
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};

/// What a target supports, besides LLVM's ordinary instructions and the builtins.
pub(crate) struct Supported {
    /// Whether the type is illegal.
    pub(crate) is_illegal: fn(Type<'_>) -> bool,
    /// Whether an intrinsic is supported, given its name and the call.
    pub(crate) intrinsic: fn(&str, Value<'_>) -> bool,
    /// Whether a callee that is neither an intrinsic nor a builtin is supported.
    pub(crate) callee: fn(Value<'_>) -> bool,
}

impl Supported {
    pub(crate) fn check(&self, module: &Module) -> Result<()> {
        let mut instructions = module.definitions().into_iter().flat_map(Value::instructions);
        let unsupported = instructions.find(|&instruction| !self.has(instruction));
        unsupported.map_or(Ok(()), |instruction| Err(refusal(instruction)))
    }

    fn has(&self, instruction: Value<'_>) -> bool {
        let is_supported = |value: Value<'_>| match (value.kind(), value.opcode()) {
            (ValueKind::Other, _) => false,
            (ValueKind::NoData, _) | (_, Opcode::AtomicCmpXchg) => true,
            _ => {
                !((self.is_illegal)(value.ty())
                    || split::expression_involves(value, self.is_illegal))
            }
        };
        let operation = match (instruction.opcode(), instruction.callee()) {
            (Opcode::Other | Opcode::Invoke | Opcode::FRem, _) => false,
            (_, Some(callee)) => match intrinsic::called_by(instruction) {
                Some(name) => (self.intrinsic)(&name, instruction),
                None => Builtin::called_by(instruction).is_some() || (self.callee)(callee),
            },
            (Opcode::Load, _) if instruction.ordering().is_some() => is_atomic(instruction.ty()),
            (Opcode::Store | Opcode::AtomicRmw | Opcode::AtomicCmpXchg, _) => {
                let written =
                    instruction.operand(usize::from(instruction.opcode() != Opcode::Store));
                instruction.ordering().is_none() || is_atomic(written.ty())
            }
            _ => true,
        };
        operation
            && is_supported(instruction)
            && instruction.operands().into_iter().all(is_supported)
    }
}

fn is_atomic(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Int(..=64) | TypeKind::Float(_) | TypeKind::Pointer(_))
}

/// The error for an instruction that the target does not support.
pub(super) fn refusal(instruction: Value<'_>) -> Diagnostic {
    let operation = match instruction.callee().filter(|callee| callee.kind() == ValueKind::Function)
    {
        Some(callee) => callee.name(),
        None => {
            let text = format!("{instruction:?}");
            let text = text.split(", !").next().unwrap_or_default();
            text.split_once(" = ").map_or(text, |(_, operation)| operation).to_owned()
        }
    };
    Diagnostic::unsupported(
        instruction,
        format!("this target has no form of the operation `{operation}`"),
        "compute the value in another way, or on the host",
    )
}
