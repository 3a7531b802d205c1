//! Translates joint matrices to cooperative matrices.
//!
//! In the IR a matrix is eight 32-bit words in each lane. A lane has eight elements: the words of an accumulator, or
//! the halves of the first four words of a factor. A matrix that comes straight from another operation is passed whole,
//! and not rebuilt from its words.

use rspirv::dr::Operand;
use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixUse, Op, Scope};

use super::offset::Offset;
use super::{Memory, OperandTranslator};
use crate::codegen::spirv::assembler::{Id, Pointer, Scalar, SsaValue, U32, ids};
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
    /// The role of the result of a load or a multiply-add.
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
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        let (asm, arguments) = (self.asm, call.arguments());
        let by_rows = asm.u32(CooperativeMatrixLayout::RowMajorKHR as u32).id();
        let keep = |op, operands| {
            let result = asm.emit(op, self.matrix_type(Role::of(call)), operands);
            asm.emit_void(Op::Store, ids([self.matrix_variable(call), result]));
        };
        match Builtin::called_by(call) {
            Some(Builtin::MatrixLoad) => {
                let (from, stride) = self.matrix_in_local(call, F16, values)?;
                let load = |layout| {
                    let operands = [ids([from.id, layout, stride]), from.memory_operands()];
                    keep(Op::CooperativeMatrixLoadKHR, operands.concat())
                };
                let by_columns = || asm.u32(CooperativeMatrixLayout::ColumnMajorKHR as u32).id();
                match arguments[3].as_u64() {
                    Some(0) => load(by_rows),
                    // SPIR-V numbers its layouts as the builtin does.
                    _ if Builtin::called_by(arguments[3]) == Some(Builtin::SpecialisedConstant) => {
                        load(values(arguments[3])?.id())
                    }
                    _ => {
                        let flag = values(arguments[3])?;
                        asm.if_then(flag.equals(0), || load(by_rows));
                        asm.if_then(flag.differs(0), || load(by_columns()));
                    }
                }
            }
            Some(Builtin::MatrixMultiplyAdd) => {
                let terms = arguments.chunks(8).zip([Role::Left, Role::Right, Role::Sum]);
                let terms = terms.map(|(words, role)| self.matrix(role, words, values));
                keep(Op::CooperativeMatrixMulAddKHR, ids(terms.collect::<Result<Vec<_>>>()?));
            }
            Some(store @ (Builtin::MatrixStore | Builtin::MatrixStoreLocal)) => {
                let sum = self.matrix(Role::Sum, &arguments[2..], values)?;
                let (to, stride) = if store == Builtin::MatrixStore {
                    let to = self.in_buffer(values(arguments[0])?, F32, 16, self.qualifier(call));
                    (to, values(arguments[1])?.id())
                } else {
                    self.matrix_in_local(call, F32, values)?
                };
                let operands = ids([to.id, sum, by_rows, stride]);
                asm.emit_void(
                    Op::CooperativeMatrixStoreKHR,
                    [operands, to.memory_operands()].concat(),
                );
            }
            _ => {
                let index = arguments[1].as_u64().ok_or_else(|| untranslatable(call))?;
                return Ok(Some(self.matrix_word(arguments[0], index as u32)));
            }
        }
        Ok(None)
    }

    /// The pointer and the stride of a load or a store of work-group memory. The stride is in units of the pointee type.
    fn matrix_in_local(
        &self,
        call: Value<'m>,
        element: Scalar,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<(Pointer, Id)> {
        let array = self.layout.array(Origin::Local).ok_or_else(|| untranslatable(call))?;
        let offset = Offset::of(self.asm, call.operand(0), array, values)?;
        let (pointer, bits) = match array.is_vec4 {
            true => (array.vec4(offset.vec4_index()), 128),
            false => (array.element(offset, U32), 32),
        };
        let stride = values(call.operand(1))? >> u64::from((bits / element.bits()).ilog2());
        Ok((pointer, stride.id()))
    }

    fn matrix_type(&self, role: Role) -> Id {
        let usage = match role {
            Role::Left => CooperativeMatrixUse::MatrixAKHR,
            Role::Right => CooperativeMatrixUse::MatrixBKHR,
            Role::Sum => CooperativeMatrixUse::MatrixAccumulatorKHR,
        };
        let access_type =
            [Scope::Subgroup as u32, SIDE, SIDE, usage as u32].map(|n| self.asm.u32(n).id());
        let operands = ids([self.asm.ty(role.element())].into_iter().chain(access_type));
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

    fn member(&self, composite: Id, ty: Scalar, index: u32) -> SsaValue<'a> {
        self.asm.emit_scalar(
            Op::CompositeExtract,
            ty,
            vec![Operand::IdRef(composite), index.into()],
        )
    }

    fn matrix_word(&self, operation: Value<'m>, index: u32) -> SsaValue<'a> {
        let (asm, matrix) = (self.asm, self.result_of(operation));
        if Role::of(operation) == Role::Sum {
            return self.member(matrix, F32, index).to_bits();
        }
        if 2 * index >= ELEMENTS_PER_LANE {
            return asm.u32(0);
        }
        let halves = [0, 1].map(|half| self.member(matrix, F16, 2 * index + half).id());
        let pair = asm.emit(Op::CompositeConstruct, self.pair_type(), ids(halves));
        asm.emit_scalar(Op::Bitcast, U32, ids([pair]))
    }

    /// The matrix whose elements in this lane are `words`.
    fn matrix(
        &self,
        role: Role,
        words: &[Value<'m>],
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Id> {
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
