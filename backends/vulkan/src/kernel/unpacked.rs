//! Applies [`avoid_packing`](crate::adapter::Workarounds::avoid_packing).
//!
//! The driver's optimiser builds a value from halves where it sees what the operands of a 64-bit mask, shift, division
//! or extension are, so each gets a zero added that it cannot see. It also does so to round an `f64` to even.

use std::collections::HashMap;
use std::ops::RangeFrom;

use spirv::{GlslStd450Op as Glsl, Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

use super::rewrite::glsl_in;

/// `None` if `module` is cut short.
pub(super) fn avoid_packing(module: &[u32]) -> Option<Vec<u32>> {
    round_without_packing(&hide_operands(module)?)
}

/// A module's words so far, and the ids that are free.
struct Writer {
    code: Vec<u32>,
    ids: RangeFrom<u32>,
}

impl Writer {
    fn new(header: &[u32]) -> Self {
        Self { code: header.to_vec(), ids: header[ID_BOUND].. }
    }

    /// Adds an instruction with a result of type `ty`, and returns its id.
    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> Option<u32> {
        let id = self.ids.next()?;
        write(&mut self.code, op, &[&[ty, id], operands].concat());
        Some(id)
    }

    fn finish(mut self) -> Vec<u32> {
        self.code[ID_BOUND] = self.ids.start;
        self.code
    }
}

/// The id of the type that `op` declares with the operands `shape`.
fn type_in(instructions: &[Instruction<'_>], op: Op, shape: &[u32]) -> Option<u32> {
    let declarations = instructions.iter().filter(|it| it.op() == Some(op));
    declarations
        .filter_map(|it| it.operands().split_first())
        .find(|it| it.1 == shape)
        .map(|it| *it.0)
}

fn hide_operands(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let pushed = StorageClass::PushConstant as u32;
    let parameters = instructions.iter().find_map(|it| match (it.op(), it.operands()) {
        (Some(Op::Variable), &[_, id, class]) if class == pushed => Some(id),
        _ => None,
    });
    let [word, long] = [32, 64].map(|bits| type_in(&instructions, Op::TypeInt, &[bits, 0]));
    let (Some(parameters), Some(word), Some(long)) = (parameters, word, long) else {
        return Some(module.to_vec());
    };
    let first_function = instructions.iter().position(|it| it.op() == Some(Op::Function))?;
    let (declarations, functions) = instructions.split_at(first_function);
    let mut out = Writer::new(header);
    out.code.extend(declarations.iter().flat_map(|it| it.0));
    let pointer = out.ids.next()?;
    write(&mut out.code, Op::TypePointer, &[pointer, pushed, long]);
    let (first, top) =
        (out.value(Op::Constant, word, &[0])?, out.value(Op::Constant, word, &[63])?);

    // In a function, an instruction that starts with a type has a result of that type.
    let is_constant = |it: &&Instruction<'_>| {
        matches!(
            it.op(),
            Some(Op::Constant | Op::ConstantNull | Op::SpecConstant | Op::SpecConstantOp)
        )
    };
    let types: HashMap<u32, u32> = (declarations.iter().filter(is_constant).chain(functions))
        .filter_map(|it| match *it.operands() {
            [ty, id, ..] if ty == word || ty == long => Some((id, ty)),
            _ => None,
        })
        .collect();
    let mut zeros = None;
    for instruction in functions {
        use Op::{Function, FunctionEnd, FunctionParameter, Label, Variable};
        let op = instruction.op();
        if op == Some(Function) {
            zeros = None;
        } else if zeros.is_none()
            && !matches!(op, Some(FunctionParameter | Label | Variable | FunctionEnd))
        {
            // The top bit of the first parameter is always clear.
            let address = out.value(Op::AccessChain, pointer, &[parameters, first])?;
            let parameter = out.value(Op::Load, long, &[address])?;
            let zero = out.value(Op::ShiftRightLogical, long, &[parameter, top])?;
            zeros = Some((out.value(Op::UConvert, word, &[zero])?, zero));
        }
        match (op, instruction.operands(), zeros) {
            (Some(op), [ty, id, operands @ ..], Some(zeros))
                if *ty == long && may_be_packed(op) =>
            {
                let mut hidden = vec![long, *id];
                for &operand in operands {
                    hidden.push(match types.get(&operand) {
                        Some(&ty) => {
                            let zero = if ty == word { zeros.0 } else { zeros.1 };
                            out.value(Op::IAdd, ty, &[operand, zero])?
                        }
                        None => operand,
                    });
                }
                write(&mut out.code, op, &hidden);
            }
            _ => out.code.extend(instruction.0),
        }
    }
    Some(out.finish())
}

fn may_be_packed(op: Op) -> bool {
    use Op::{BitwiseAnd, BitwiseOr, BitwiseXor, IMul, SConvert, SDiv, SRem, UConvert, UDiv, UMod};
    matches!(
        op,
        BitwiseAnd
            | BitwiseOr
            | BitwiseXor
            | IMul
            | UDiv
            | UMod
            | SDiv
            | SRem
            | UConvert
            | SConvert
    ) || matches!(op, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)
}

/// Replaces each `RoundEven` of an `f64` with exact operations on its integer part.
fn round_without_packing(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let (Some(double), Some(glsl)) =
        (type_in(&instructions, Op::TypeFloat, &[64]), glsl_in(&instructions))
    else {
        return Some(module.to_vec());
    };
    let first_function = instructions.iter().position(|it| it.op() == Some(Op::Function))?;
    let (declarations, functions) = instructions.split_at(first_function);
    let mut out = Writer::new(header);
    out.code.extend(declarations.iter().flat_map(|it| it.0));
    let declared = type_in(declarations, Op::TypeBool, &[]);
    let boolean = declared.or_else(|| out.ids.next())?;
    if declared.is_none() {
        write(&mut out.code, Op::TypeBool, &[boolean]);
    }
    let bits = 0.5f64.to_bits();
    let half = out.value(Op::Constant, double, &[bits as u32, (bits >> 32) as u32])?;
    let call = |out: &mut Writer, function: Glsl, x| {
        out.value(Op::ExtInst, double, &[glsl, function as u32, x])
    };
    for instruction in functions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::ExtInst), &[ty, id, set, function, x])
                if (ty, set, function) == (double, glsl, Glsl::RoundEven as u32) =>
            {
                let whole = call(&mut out, Glsl::Trunc, x)?;
                let rest = out.value(Op::FSub, double, &[x, whole])?;
                let distance = call(&mut out, Glsl::FAbs, rest)?;
                let halved = out.value(Op::FMul, double, &[whole, half])?;
                let truncated = call(&mut out, Glsl::Trunc, halved)?;
                let is_odd = out.value(Op::FOrdNotEqual, boolean, &[halved, truncated])?;
                let is_beyond = out.value(Op::FOrdGreaterThan, boolean, &[distance, half])?;
                let reaches = out.value(Op::FOrdGreaterThanEqual, boolean, &[distance, half])?;
                let goes_away = out.value(Op::Select, boolean, &[is_odd, reaches, is_beyond])?;
                let sign = call(&mut out, Glsl::FSign, x)?;
                let away = out.value(Op::FAdd, double, &[whole, sign])?;
                write(&mut out.code, Op::Select, &[double, id, goes_away, away, whole]);
            }
            _ => out.code.extend(instruction.0),
        }
    }
    Some(out.finish())
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{Builder, load_words};
    use spirv::FunctionControl;

    use super::*;

    #[test]
    fn only_the_operands_of_64_bit_operations_are_hidden() {
        let mut b = Builder::new();
        let (void, word, long) = (b.type_void(), b.type_int(32, 0), b.type_int(64, 0));
        let block = b.type_struct([long]);
        let pointer = b.type_pointer(None, StorageClass::PushConstant, block);
        b.variable(pointer, None, StorageClass::PushConstant, None);
        let (one, signature) = (b.constant_bit32(word, 1), b.type_function(void, []));
        b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let narrow = b.bitwise_and(word, None, one, one).unwrap();
        let wide = b.u_convert(long, None, narrow).unwrap();
        b.bitwise_and(long, None, wide, wide).unwrap();
        b.ret().and_then(|()| b.end_function()).unwrap();

        let module = load_words(avoid_packing(&b.module().assemble()).unwrap()).unwrap();
        let ops: Vec<_> =
            module.functions[0].blocks[0].instructions.iter().map(|it| it.class.opcode).collect();
        use Op::{AccessChain, BitwiseAnd, IAdd, Load, Return, ShiftRightLogical, UConvert};
        assert_eq!(ops[..4], [AccessChain, Load, ShiftRightLogical, UConvert]);
        assert_eq!(ops[4..], [BitwiseAnd, IAdd, UConvert, IAdd, IAdd, BitwiseAnd, Return]);
    }
}
