//! Applies [`hide_wide_ones`](crate::adapter::Workarounds::hide_wide_ones).

use std::collections::HashSet;

use spirv::{Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

use super::opaque_zero::{Additions, OpaqueZero};

/// Replaces the 64-bit constant 1 wherever the entry point stores it to a variable, which is how an image writes a phi, or
/// selects between it and a value other than 0, or has it as the known value of a parameter. `None` if `module` is cut short.
pub(super) fn hide(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let Some(facts) = Facts::of(&instructions) else { return Some(module.to_vec()) };
    let Facts { opaque, one, ref zeros, ref ones, .. } = facts;
    let (mut ids, mut additions) = (header[ID_BOUND].., Additions::default());
    let (zero, hidden) = (opaque.compute(&mut ids, &mut additions)?, ids.next()?);
    write(&mut additions.start, Op::BitwiseOr, &[opaque.wide, hidden, zero, one]);

    let (mut code, mut is_in_entry) = (header.to_vec(), false);
    for (position, instruction) in instructions.iter().enumerate() {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Store), &[to, value])
                if ones.contains(&value) && facts.variables.contains(&to) =>
            {
                write(&mut code, Op::Store, &[to, hidden]);
            }
            (Some(Op::Select), &[ty, id, condition, a, b])
                if is_in_entry && !zeros.contains(&a) && !zeros.contains(&b) =>
            {
                let [a, b] = [a, b].map(|it| if ones.contains(&it) { hidden } else { it });
                write(&mut code, Op::Select, &[ty, id, condition, a, b]);
            }
            (Some(Op::BitwiseOr), &[ty, id, rest, known])
                if is_in_entry && facts.masked.contains(&rest) && ones.contains(&known) =>
            {
                write(&mut code, Op::BitwiseOr, &[ty, id, rest, hidden]);
            }
            (op, _) => {
                if op == Some(Op::Function) {
                    code.append(&mut additions.declarations);
                }
                code.extend(instruction.0);
                is_in_entry &= op != Some(Op::FunctionEnd);
            }
        }
        if position == facts.last_variable {
            code.append(&mut additions.start);
            is_in_entry = true;
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

struct Facts {
    opaque: OpaqueZero,
    /// A 64-bit 1.
    one: u32,
    /// Every 64-bit 0 and 1. Specialising and tracing an image declare them again.
    zeros: HashSet<u32>,
    ones: HashSet<u32>,
    /// Parameters with some bits cleared, which is how a specialised image makes room for the known ones.
    masked: HashSet<u32>,
    /// The entry point's variables, and the position of the last.
    variables: HashSet<u32>,
    last_variable: usize,
}

impl Facts {
    /// `None` if there is nothing to hide. The back end's own shaders, whose first parameter differs, have no variables.
    fn of(instructions: &[Instruction<'_>]) -> Option<Self> {
        const FUNCTION: u32 = StorageClass::Function as u32;
        let (opaque, mut one) = (OpaqueZero::of(instructions)?, None);
        let (mut entry, mut function, mut last_variable) = (None, None, None);
        let [mut variables, mut zeros, mut ones, mut members, mut loaded, mut masked] =
            [(); _].map(|()| HashSet::new());
        for (position, instruction) in instructions.iter().enumerate() {
            match (instruction.op(), instruction.operands()) {
                (Some(Op::EntryPoint), &[_, id, ..]) => entry = Some(id),
                (Some(Op::Function), &[_, id, ..]) => function = Some(id),
                (Some(Op::Constant), &[ty, id, 0, 0]) if ty == opaque.wide => _ = zeros.insert(id),
                (Some(Op::Constant), &[ty, id, 1, 0]) if ty == opaque.wide => {
                    one = Some(id);
                    ones.insert(id);
                }
                (Some(Op::Variable), &[_, id, FUNCTION, ..]) if function == entry => {
                    variables.insert(id);
                    last_variable = Some(position);
                }
                (Some(Op::AccessChain), &[_, id, base, _]) if base == opaque.parameters => {
                    _ = members.insert(id)
                }
                (Some(Op::Load), &[_, id, from, ..]) if members.contains(&from) => {
                    _ = loaded.insert(id)
                }
                (Some(Op::BitwiseAnd), &[_, id, value, _]) if loaded.contains(&value) => {
                    _ = masked.insert(id)
                }
                _ => {}
            }
        }
        Some(Self {
            opaque,
            one: one?,
            zeros,
            ones,
            masked,
            variables,
            last_variable: last_variable?,
        })
    }
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{Builder, Operand};
    use spirv::{ExecutionModel, FunctionControl};

    use super::*;

    #[test]
    fn a_one_that_may_reach_a_phi_is_hidden() {
        let mut b = Builder::new();
        let (void, [_, wide]) = (b.type_void(), [32, 64].map(|bits| b.type_int(bits, 0)));
        let [zero, one, two] = [0, 1, 2].map(|value| b.constant_bit64(wide, value));
        // The last of each is not the one in use.
        let [null, _] = [0, 1].map(|value| b.constant_bit64(wide, value));
        let [pushed, own] = [StorageClass::PushConstant, StorageClass::Function]
            .map(|class| b.type_pointer(None, class, wide));
        b.variable(pushed, None, StorageClass::PushConstant, None);
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let variable = b.variable(own, None, StorageClass::Function, Some(null));
        b.store(variable, one, None, []).unwrap();
        b.store(variable, two, None, []).unwrap();
        b.select(wide, None, zero, two, one).unwrap();
        b.select(wide, None, zero, zero, one).unwrap();
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);

        let module = rspirv::dr::load_words(hide(&b.module().assemble()).unwrap()).unwrap();
        let [.., hidden, a, b, c, d, _] = &module.functions[0].blocks[0].instructions[..] else {
            panic!()
        };
        assert_eq!(hidden.class.opcode, Op::BitwiseOr);
        let (hidden, found) =
            (hidden.result_id.unwrap(), [a, b, c, d].map(|it| it.operands.last()));
        let expected = [hidden, two, hidden, one].map(Operand::IdRef);
        assert_eq!(found, expected.each_ref().map(Some));
    }
}
