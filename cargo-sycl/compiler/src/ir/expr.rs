//! Builds IR with Rust's operators: `(x >> 8) & mask` inserts two instructions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use crate::llvm::{Builder, FloatPredicate, IntPredicate, Module, Opcode, Type, TypeKind, Value};

/// A value with an insertion point: operations on it are inserted before the instruction
/// `position`. An operation uses the insertion point of its first operand.
#[derive(Clone, Copy)]
pub(crate) struct Expr<'m> {
    pub(crate) value: Value<'m>,
    pub(crate) position: Value<'m>,
}

/// A second operand: an `Expr`, or an integer that takes the type of the first.
pub(crate) trait Operand<'m> {
    fn to_term(self, first: Expr<'m>) -> Expr<'m>;
}

impl<'m> Operand<'m> for Expr<'m> {
    fn to_term(self, first: Self) -> Self {
        first.with(self.value)
    }
}

impl<'m> Operand<'m> for u32 {
    fn to_term(self, first: Expr<'m>) -> Expr<'m> {
        first.constant(self)
    }
}

impl<'m> Expr<'m> {
    pub(crate) fn before(position: Value<'m>, value: Value<'m>) -> Self {
        Self { value, position }
    }

    /// The result of an instruction other than a phi, with the insertion point just after it.
    pub(crate) fn after(instruction: Value<'m>) -> Self {
        Self::before(instruction.next().expect("it ends no block"), instruction)
    }

    /// Replaces the uses of `instruction` with `wrap` applied to its result.
    pub(crate) fn wrap_result(instruction: Value<'m>, wrap: impl FnOnce(Self) -> Self) {
        let users = instruction.users();
        let wrapped = wrap(Self::after(instruction)).value;
        users.into_iter().for_each(|user| user.replace_operand(instruction, wrapped));
    }

    /// A call's arguments or another instruction's operands, with the insertion point before it.
    pub(crate) fn inputs(instruction: Value<'m>) -> Vec<Self> {
        let is_call = instruction.opcode() == Opcode::Call;
        let inputs = if is_call { instruction.arguments() } else { instruction.operands() };
        inputs.into_iter().map(|input| Self::before(instruction, input)).collect()
    }

    /// Another value with the same insertion point.
    pub(crate) fn with(self, value: Value<'m>) -> Self {
        Self { value, ..self }
    }

    /// The same value with the insertion point of `other`.
    pub(crate) fn at(self, other: Self) -> Self {
        other.with(self.value)
    }

    pub(crate) fn builder(self) -> Builder<'m> {
        Builder::before(self.position)
    }

    pub(crate) fn module(self) -> &'m Module {
        self.value.module()
    }

    pub(crate) fn ty(self) -> Type<'m> {
        self.value.ty()
    }

    pub(crate) fn bits(self) -> u32 {
        self.ty().bits()
    }

    /// The constant of this type with these bits.
    pub(crate) fn constant(self, bits: impl Into<u128>) -> Self {
        self.with(self.ty().constant(bits))
    }

    /// The constant of this integer type whose lowest `count` bits are set.
    pub(crate) fn low_bits(self, count: u32) -> Self {
        let zero = self.constant(0u8);
        if count == 0 { zero } else { (zero - 1) >> (self.bits() - count) }
    }

    /// The constant of this float type that is nearest to `value`.
    pub(crate) fn float(self, value: f64) -> Self {
        match self.bits() {
            32 => self.constant((value as f32).to_bits()),
            _ => self.constant(value.to_bits()),
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.value == self.ty().zero()
    }

    /// Folds operations with a zero operand, which removes most of a wide operation on narrow
    /// values.
    pub(crate) fn binary(self, opcode: Opcode, right: impl Operand<'m>) -> Self {
        use Opcode::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
        let right = right.to_term(self);
        match (opcode, self.is_zero(), right.is_zero()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, true)
            | (And | Mul | Shl | LShr | AShr, true, _) => self,
            (Add | Or | Xor, true, _) | (And | Mul, _, true) => right,
            _ => self.with(self.builder().binary(opcode, self.value, right.value)),
        }
    }

    /// Every bit set if this is negative, and none otherwise.
    pub(crate) fn sign_mask(self) -> Self {
        self.binary(Opcode::AShr, self.bits() - 1)
    }

    pub(crate) fn is_negative(self) -> Self {
        self.compare(IntPredicate::Slt, 0)
    }

    pub(crate) fn negated_if(self, condition: Self) -> Self {
        condition.select(self.constant(0u8) - self, self)
    }

    pub(crate) fn compare(self, predicate: IntPredicate, right: impl Operand<'m>) -> Self {
        self.with(self.builder().compare(predicate, self.value, right.to_term(self).value))
    }

    pub(crate) fn compare_floats(self, predicate: FloatPredicate, right: Self) -> Self {
        self.with(self.builder().compare_floats(predicate, self.value, right.value))
    }

    pub(crate) fn is_nan(self) -> Self {
        self.compare_floats(FloatPredicate::Uno, self)
    }

    pub(crate) fn select(self, then: Self, otherwise: impl Operand<'m>) -> Self {
        let (then, otherwise) = (then.value, otherwise.to_term(then).value);
        self.with(match self.value.as_u64() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.builder().select(self.value, then, otherwise),
        })
    }

    pub(crate) fn cast(self, opcode: Opcode, ty: Type<'m>) -> Self {
        self.with(self.builder().cast(opcode, self.value, ty))
    }

    /// Truncates or zero-extends an integer.
    pub(crate) fn resize(self, bits: u32) -> Self {
        self.with(self.builder().resize(self.value, self.module().int(bits)))
    }

    /// Truncates or extends an integer, with its sign if it is `signed`.
    pub(crate) fn resize_as(self, signed: bool, bits: u32) -> Self {
        if signed && bits > self.bits() {
            self.cast(Opcode::SExt, self.module().int(bits))
        } else {
            self.resize(bits)
        }
    }

    /// The integer with the same bits.
    pub(crate) fn to_bits(self) -> Self {
        let opcode = if self.ty().space().is_some() { Opcode::PtrToInt } else { Opcode::BitCast };
        self.cast(opcode, self.module().int(self.bits()))
    }

    /// The value of type `ty` with the bits of this integer.
    pub(crate) fn reinterpret(self, ty: Type<'m>) -> Self {
        self.cast(if ty.space().is_some() { Opcode::IntToPtr } else { Opcode::BitCast }, ty)
    }

    /// This pointer plus a signed number of bytes.
    pub(crate) fn offset(self, bytes: Self) -> Self {
        self.with(self.builder().element(self.module().int(8), self.value, bytes.value))
    }

    /// Calls one of LLVM's intrinsics that is overloaded on the type of its first argument alone.
    pub(crate) fn intrinsic(self, name: &str, others: &[Self]) -> Self {
        let function = self.module().intrinsic(&format!("llvm.{name}"), &[self.ty()]);
        self.call(function, others)
    }

    /// Calls `function` with this as its first argument.
    pub(crate) fn call(self, function: Value<'m>, others: &[Self]) -> Self {
        let arguments: Vec<_> = [self].iter().chain(others).map(|expr| expr.value).collect();
        self.with(self.builder().call(function, &arguments))
    }

    /// `ctlz` or `cttz`, which gives the width for zero.
    pub(crate) fn count_zeros(self, name: &str) -> Self {
        self.intrinsic(name, &[self.with(self.module().bool(false))])
    }

    pub(crate) fn member(self, index: u32) -> Self {
        self.with(self.builder().extract(self.value, index))
    }

    /// The lanes of a vector.
    pub(crate) fn lanes(self) -> Vec<Self> {
        (0..self.ty().members().len() as u32).map(|lane| self.member(lane)).collect()
    }

    /// Builds a vector or a struct of type `ty`, at this insertion point.
    pub(crate) fn assemble(self, ty: Type<'m>, members: impl IntoIterator<Item = Self>) -> Self {
        let builder = self.builder();
        let insert = |whole, (index, member): (_, Self)| builder.insert(whole, index, member.value);
        self.with((0..).zip(members).fold(ty.poison(), insert))
    }

    /// Inserts a loop whose trip count is this value. `body` takes the iteration's index and the
    /// state, both positioned in the loop, and returns the next state. Returns the final state.
    pub(crate) fn repeat<const N: usize>(
        self,
        initial: [Self; N],
        body: impl FnOnce(Self, [Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let (is_empty, zero) = (self.compare(IntPredicate::Eq, 0), self.ty().zero());
        let (before, after) = (self.position.split_before(), self.position.block());
        let body_block = after.insert_before();
        let end_of = |block| Builder::at_end(block).at(self.position.location());
        end_of(before).branch(is_empty.value, after, body_block);

        let builder = end_of(body_block);
        let index = builder.phi(self.ty(), &[(zero, before)]);
        let state = initial.map(|first| builder.phi(first.ty(), &[(first.value, before)]));
        builder.branch(self.module().bool(false), body_block, after);
        let index = Self::before(body_block.terminator(), index);
        let next = body(index, state.map(|phi| index.with(phi)));
        let next_index = index + 1;
        index.value.add_incoming(next_index.value, body_block);
        index.position.set_operand(0, next_index.compare(IntPredicate::Ne, self).value);
        std::array::from_fn(|i| {
            state[i].add_incoming(next[i].value, body_block);
            let edges = [(initial[i].value, before), (next[i].value, body_block)];
            self.with(Builder::at_start(after).phi(initial[i].ty(), &edges))
        })
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $integers:ident $floats:ident;)*) => {$(
        impl<'m, R: Operand<'m>> $operator<R> for Expr<'m> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                let is_float = matches!(self.ty().kind(), TypeKind::Float(_));
                self.binary(if is_float { Opcode::$floats } else { Opcode::$integers }, right)
            }
        }
    )*};
}

operators! {
    Add add Add FAdd;
    Sub sub Sub FSub;
    Mul mul Mul FMul;
    BitAnd bitand And Other;
    BitOr bitor Or Other;
    BitXor bitxor Xor Other;
    Shl shl Shl Other;
    Shr shr LShr Other;
}

impl Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ self.low_bits(self.bits())
    }
}
