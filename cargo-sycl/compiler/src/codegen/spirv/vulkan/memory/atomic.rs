//! Relaxed atomic operations, on the word that holds the value.

use rspirv::dr::Operand;
use rspirv::spirv::{MemorySemantics, Op, Scope};
use sycl_abi::needs::Need;

use super::plain::View;
use super::{Memory, Place, Shape, Values};
use crate::codegen::spirv::assembler::{Pointer, Word, ids};
use crate::codegen::spirv::atomic::Operation;
use crate::codegen::spirv::untranslatable;
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value};

impl<'a, 'm> Memory<'a, 'm> {
    /// Returns the value that `access` found, unless it is a store.
    pub(super) fn atomic(
        &self,
        access: Value<'m>,
        place: Place<'a>,
        shape: Shape,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        if shape.alignment < shape.bytes {
            return Err(untranslatable(access));
        }
        let operation = Operation::of(access, values)?;
        let (ty, bits) = (shape.integer(), 8 * shape.bytes);
        let (word, shift, scope, need) = match place {
            Place::Buffer(address) => {
                let shift = (bits < 32).then(|| (address.resize(ty) & 3) << 3);
                let address = if bits < 32 { address & !3 } else { address };
                let word = self.in_buffer(address, ty, ty.bits() / 8, View::Coherent);
                (word, shift, Scope::Device, Need::GlobalAtomics64)
            }
            Place::Words(array, offset) if array.is_local() => {
                let (word, shift) = (array.element(offset.index(), ty), offset.shift());
                (word, (bits < 32).then_some(shift), Scope::Workgroup, Need::LocalAtomics64)
            }
            // No other work-item can reach private memory.
            Place::Words(..) => {
                let old = self.load(place, shape, View::Plain);
                self.store(place, shape, operation.apply(old.to_bits(), bits), View::Plain);
                return Ok((access.opcode() != Opcode::Store).then_some(old));
            }
        };
        if bits == 64 {
            self.interface.need(need);
        }
        let instruction = |op, values: &[Word<'a>]| self.relaxed(op, word, scope, values);
        let found = operation.perform(self.asm, bits, shift, instruction);
        Ok(found.filter(|_| access.opcode() != Opcode::Store).map(|found| found.cast(shape.ty)))
    }

    /// One atomic instruction, and its result unless it is a store.
    pub(super) fn relaxed(
        &self,
        op: Op,
        word: Pointer,
        scope: Scope,
        values: &[Word<'a>],
    ) -> Option<Word<'a>> {
        let relaxed = self.asm.semantics_operand(MemorySemantics::empty());
        let mut operands =
            vec![Operand::IdRef(word.id), self.asm.scope_operand(scope), relaxed.clone()];
        operands.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        operands.extend(ids(values.iter().map(|value| value.id())));
        if op == Op::AtomicStore {
            self.asm.perform(op, operands);
            return None;
        }
        Some(self.asm.compute(op, word.pointee, operands))
    }
}
