//! Zeroes the bytes that rustc leaves undefined, such as the padding after an enum's short variant.
//!
//! LLVM may give such a byte any convenient value, such as the other operand of a `select`. The
//! [pointer check](crate::passes::check::pointers) could not tell an address that is left there
//! from one that the kernel really stores. Needs code that LLVM has not optimised.

use crate::llvm::{Builder, Module, Opcode, Value};

/// Zeroes the `alloca`s of `function`, its `sret` result and the undefined parts of its constant
/// operands.
pub(crate) fn clear(function: Value<'_>) {
    let (module, instructions) = (function.module(), function.instructions());
    if let Some(ty) = function.sret_type() {
        let result = (function.parameters()[0], 1);
        Builder::at_start(function.entry_block()).fill_with_zeros(result, module.u64(ty.size()));
    }
    for instruction in instructions {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            if operand.is_constant() && operand.defined() != operand {
                instruction.set_operand(index, operand.defined());
            }
        }
        if instruction.opcode() == Opcode::Alloca {
            let size = module.u64(instruction.allocated_type().size());
            for start in instruction.lifetime_starts() {
                Builder::after(start).fill_with_zeros((instruction, instruction.alignment()), size);
            }
        }
    }
}

pub(crate) fn clear_constants(module: &Module) {
    for global in module.globals() {
        if let Some(contents) = global.initializer() {
            global.set_initializer(contents.defined());
        }
    }
}
