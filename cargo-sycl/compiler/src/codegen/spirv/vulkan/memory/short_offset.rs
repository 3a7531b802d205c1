//! Addresses a buffer with a 32-bit offset, where the back end says that buffers are small.
//!
//! AMD's GPUs add a 32-bit offset in a vector register to a base in scalar registers, for nothing. With 64 bits an address
//! takes four instructions and two vector registers. A driver cannot narrow the offset itself, since an index of 32 bits
//! may overflow them once it is scaled. See [`SMALL_BUFFERS_CONSTANT`].

use sycl_abi::table::spirv::{SMALL_BUFFERS_CONSTANT, SMALL_BUFFERS_MARGIN};

use super::OperandTranslator;
use crate::codegen::spirv::assembler::{SsaValue, U32, U64};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// How many phis and selects deep an index is followed.
const DEPTH: u32 = 2;

/// A pointer as `base + sum + constant`, where the base is a parameter, and no term of the sum is negative.
///
/// The base points into a buffer, and so does the pointer if it is accessed. So the sum is less than that buffer's size
/// and the margin.
struct Decomposed<'m> {
    base: Value<'m>,
    /// Each index, with its stride.
    terms: Vec<(Value<'m>, u64)>,
    constant: i64,
}

impl<'m> Decomposed<'m> {
    fn of(pointer: Value<'m>) -> Option<Self> {
        let (mut base, mut terms, mut constant) = (pointer, Vec::new(), 0i64);
        while base.opcode() == Opcode::GetElementPtr {
            let (fixed, scaled) = base.offsets();
            let is_forward =
                |&(index, _): &_| base.is_forward_in_bounds() || is_unsigned(index, DEPTH);
            if !scaled.iter().all(is_forward) {
                return None;
            }
            terms.extend(scaled);
            (base, constant) = (base.operand(0), constant.checked_add(fixed)?);
        }
        let is_parameter = base.opcode() == Opcode::IntToPtr
            && Builtin::called_by(base.operand(0)) == Some(Builtin::Parameter);
        let is_near = constant >= -i64::from(SMALL_BUFFERS_MARGIN);
        let are_wide = terms.iter().all(|(index, _)| index.ty().bits() == 64);
        (is_parameter && is_near && are_wide && !terms.is_empty()).then_some(Self {
            base,
            terms,
            constant,
        })
    }
}

/// Whether an index is a narrower one that has been zero-extended.
fn is_unsigned(index: Value<'_>, depth: u32) -> bool {
    let all =
        |choices: &[Value<'_>]| depth > 0 && choices.iter().all(|&it| is_unsigned(it, depth - 1));
    match index.opcode() {
        Opcode::ZExt => true,
        Opcode::Phi => all(&index.operands()),
        Opcode::Select => all(&index.operands()[1..]),
        _ => index.as_u64().is_some_and(|constant| u32::try_from(constant).is_ok()),
    }
}

/// The address at which `pointer` is accessed. `address` is its value, computed in 64 bits.
pub(super) fn address<'a, 'm>(
    pointer: Value<'m>,
    address: SsaValue<'a>,
    values: OperandTranslator<'_, 'a, 'm>,
) -> Result<SsaValue<'a>> {
    let Some(Decomposed { base, terms, constant }) =
        Decomposed::of(pointer).filter(|_| address.ty == U64)
    else {
        return Ok(address);
    };
    let mut offset = address.asm.u32(0);
    for (index, stride) in terms.into_iter().rev() {
        offset = offset + values(index)?.resize(U32) * stride;
    }
    // The constant stays outside, where it becomes part of the instruction.
    let short = values(base)? + offset.resize(U64) + constant.cast_unsigned();
    Ok(address.asm.specialised(SMALL_BUFFERS_CONSTANT, 0).differs(0).select(short, address))
}
