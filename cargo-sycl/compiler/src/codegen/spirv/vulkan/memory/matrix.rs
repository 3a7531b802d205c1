//! Joint matrices, as cooperative matrices.
//!
//! A kernel holds a matrix as words. Each lane has eight elements: the words of a sum, or the halves of
//! the first four words of a factor. A matrix that comes straight from another operation is passed whole.

use rspirv::dr::Operand;
use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixUse, Op, Scope};

use super::offset::Offset;
use super::{Memory, Values};
use crate::codegen::spirv::assembler::{Id, Scalar, U32, Word, ids};
use crate::codegen::spirv::origin::Origin;
use crate::codegen::spirv::untranslatable;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::llvm::Value;

const SIDE: u32 = 16;
const ELEMENTS_PER_LANE: u32 = 8;
const F16: Scalar = Scalar::Float(16);
const F32: Scalar = Scalar::Float(32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Left,
    Right,
    Sum,
}

impl Role {
    /// That of the result of a load or a product.
    fn of(operation: Value<'_>) -> Self {
        match Builtin::called_by(operation) {
            Some(Builtin::MatrixLoad) if operation.operand(2).as_u64() == Some(0) => Self::Left,
            Some(Builtin::MatrixLoad) => Self::Right,
            _ => Self::Sum,
        }
    }

    fn element(self) -> Scalar {
        if self == Self::Sum { F32 } else { F16 }
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    pub(in crate::codegen::spirv::vulkan) fn matrix_operation(
        &self,
        call: Value<'m>,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        let (asm, arguments) = (self.asm, call.arguments());
        let by_rows = asm.u32(CooperativeMatrixLayout::RowMajorKHR as u32).id();
        let (op, operands) = match Builtin::called_by(call) {
            Some(Builtin::MatrixLoad) => {
                let array = self.layout.array(Origin::Local).ok_or_else(|| untranslatable(call))?;
                let offset = Offset::of(asm, arguments[0], array, values)?;
                // The stride counts what the pointer points to.
                let (from, stride) = match (array.in_quads, values(arguments[1])?) {
                    (true, halves) => (array.quad(offset.quad_index()), halves >> 3),
                    (false, halves) => (array.element(offset.index(), U32), halves >> 1),
                };
                let operands = ids([from.id, by_rows, stride.id()]);
                (Op::CooperativeMatrixLoadKHR, [operands, from.memory_operands()].concat())
            }
            Some(Builtin::MatrixMultiplyAdd) => {
                let terms = arguments.chunks(8).zip([Role::Left, Role::Right, Role::Sum]);
                let terms = terms.map(|(words, role)| self.matrix(role, words, values));
                (Op::CooperativeMatrixMulAddKHR, ids(terms.collect::<Result<Vec<_>>>()?))
            }
            Some(Builtin::MatrixStore) => {
                let sum = self.matrix(Role::Sum, &arguments[2..], values)?;
                let to = self.in_buffer(values(arguments[0])?, F32, 16, self.view(call));
                let operands = ids([to.id, sum, by_rows, values(arguments[1])?.id()]);
                asm.perform(
                    Op::CooperativeMatrixStoreKHR,
                    [operands, to.memory_operands()].concat(),
                );
                return Ok(None);
            }
            _ => {
                let index = arguments[1].as_u64().ok_or_else(|| untranslatable(call))?;
                return Ok(Some(self.matrix_word(arguments[0], index as u32)));
            }
        };
        let result = asm.emit(op, self.matrix_type(Role::of(call)), operands);
        asm.perform(Op::Store, ids([self.matrix_variable(call), result]));
        Ok(None)
    }

    fn matrix_type(&self, role: Role) -> Id {
        let usage = match role {
            Role::Left => CooperativeMatrixUse::MatrixAKHR,
            Role::Right => CooperativeMatrixUse::MatrixBKHR,
            Role::Sum => CooperativeMatrixUse::MatrixAccumulatorKHR,
        };
        let shape =
            [Scope::Subgroup as u32, SIDE, SIDE, usage as u32].map(|n| self.asm.u32(n).id());
        let operands = ids([self.asm.ty(role.element())].into_iter().chain(shape));
        self.asm.declare(Op::TypeCooperativeMatrixKHR, None, operands)
    }

    fn pair_type(&self) -> Id {
        self.asm.declare(Op::TypeVector, None, vec![Operand::IdRef(self.asm.ty(F16)), 2u32.into()])
    }

    fn matrix_variable(&self, operation: Value<'m>) -> Id {
        let allocate = || self.asm.allocate(self.matrix_type(Role::of(operation)));
        *self.matrices.borrow_mut().entry(operation).or_insert_with(allocate)
    }

    fn result_of(&self, operation: Value<'m>) -> Id {
        let variable = self.matrix_variable(operation);
        self.asm.emit(Op::Load, self.matrix_type(Role::of(operation)), ids([variable]))
    }

    fn member(&self, composite: Id, ty: Scalar, index: u32) -> Word<'a> {
        self.asm.compute(Op::CompositeExtract, ty, vec![Operand::IdRef(composite), index.into()])
    }

    fn matrix_word(&self, operation: Value<'m>, index: u32) -> Word<'a> {
        let (asm, matrix) = (self.asm, self.result_of(operation));
        if Role::of(operation) == Role::Sum {
            return self.member(matrix, F32, index).to_bits();
        }
        if 2 * index >= ELEMENTS_PER_LANE {
            return asm.u32(0);
        }
        let halves = [0, 1].map(|half| self.member(matrix, F16, 2 * index + half).id());
        let pair = asm.emit(Op::CompositeConstruct, self.pair_type(), ids(halves));
        asm.compute(Op::Bitcast, U32, ids([pair]))
    }

    /// The matrix of which the lane has `words`.
    fn matrix(&self, role: Role, words: &[Value<'m>], values: Values<'_, 'a, 'm>) -> Result<Id> {
        let source = |(index, word): (u64, &Value<'m>)| {
            let is_word =
                word.is_instruction() && Builtin::called_by(*word) == Some(Builtin::MatrixWord);
            (is_word && word.operand(1).as_u64() == Some(index)).then(|| word.operand(0))
        };
        let mut sources = (0..).zip(words).map(source);
        if let Some(Some(first)) = sources.next()
            && Role::of(first) == role
            && sources.all(|other| other == Some(first))
        {
            return Ok(self.result_of(first));
        }
        let (asm, ty) = (self.asm, self.matrix_type(role));
        let mut matrix = asm.declare(Op::ConstantNull, Some(ty), Vec::new());
        for index in 0..ELEMENTS_PER_LANE {
            let element = if role == Role::Sum {
                values(words[index as usize])?.cast(F32)
            } else {
                let word = values(words[index as usize / 2])?;
                self.member(
                    asm.emit(Op::Bitcast, self.pair_type(), ids([word.id()])),
                    F16,
                    index % 2,
                )
            };
            let operands = [ids([element.id(), matrix]), vec![index.into()]].concat();
            matrix = asm.emit(Op::CompositeInsert, ty, operands);
        }
        Ok(matrix)
    }
}
