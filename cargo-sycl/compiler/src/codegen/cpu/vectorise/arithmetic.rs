//! Vectorises arithmetic and calls. An inactive lane computes an arbitrary value, and must not trap.

use super::affine::Affine;
use super::emitter::{Emitter, Vectorised};
use crate::ir::builtin::Builtin;
use crate::llvm::{IntPredicate, Opcode, TypeKind, Value};

impl<'m> Emitter<'_, 'm> {
    /// Vectorises any instruction but a phi or a terminator.
    pub(super) fn instruction(&mut self, old: Value<'m>) {
        // The `extractvalue`s of a `cmpxchg` are vectorised with it.
        if self.values.contains_key(&old) {
            return;
        }
        let is_uniform = old.operands().into_iter().all(|operand| self.uniform(operand).is_some());
        let lanes = match (self.shapes.stride(old), Builtin::called_by(old)) {
            (_, Some(builtin)) if let Some(lanes) = self.cross_lane(builtin, old) => lanes,
            (Some(0), _) if is_uniform => {
                let copy = self
                    .builder
                    .copy_with(old, |operand| self.in_lane(operand, self.module.u32(0)));
                Vectorised::Affine(Affine::uniform(copy))
            }
            (Some(stride), _) => {
                let affine = self.combine(old).expect("its shape follows from its operands'");
                Vectorised::Affine(Affine { stride, is_valid: None, ..affine })
            }
            _ if old.accessed_pointer().is_some() => return self.access(old),
            _ => Vectorised::Vector(self.widen(old), self.speculate(old)),
        };
        self.values.insert(old, lanes);
    }

    /// The operation of `old` on other operands, which are all scalars or all vectors. It has none of `old`'s
    /// poison-generating flags, which hold only for active lanes.
    pub(super) fn recompute(
        &self,
        old: Value<'m>,
        map: impl Fn(Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let (builder, opcode) = (&self.builder, old.opcode());
        if opcode == Opcode::GetElementPtr {
            let ((constant, scaled), byte) = (old.offsets(), self.module.int(8));
            let start = builder.offset(map(old.operand(0)), constant.cast_unsigned());
            let add = |sum, (index, scale)| builder.element(byte.array(scale), sum, map(index));
            return scaled.into_iter().fold(start, add);
        }
        match (opcode, &old.operands().into_iter().map(map).collect::<Vec<_>>()[..]) {
            (Opcode::Freeze, &[x]) => builder.freeze(x),
            (Opcode::FNeg, &[x]) => builder.negate_float(x),
            (_, &[x]) if matches!(x.ty().kind(), TypeKind::Vector(..)) => {
                builder.cast(opcode, x, self.wide(old.ty()))
            }
            (_, &[x]) => builder.cast(opcode, x, old.ty()),
            (Opcode::ICmp, &[x, y]) => builder.compare(old.int_predicate(), x, y),
            (Opcode::FCmp, &[x, y]) => builder.compare_floats(old.float_predicate(), x, y),
            (Opcode::Select, &[condition, x, y]) => builder.select(condition, x, y),
            (_, &[x, y]) => builder.binary(opcode, x, y),
            _ => panic!("cannot vectorise {old:?}"),
        }
    }

    fn widen(&mut self, old: Value<'m>) -> Value<'m> {
        use Opcode::{Call, GetElementPtr, SDiv, SRem, Select, UDiv, URem};
        match old.opcode() {
            Call if old.calls_prefix("llvm.") => self.widen_intrinsic(old),
            Call => self.scalarise(old)[0],
            UDiv | SDiv | URem | SRem if !old.operand(1).is_constant() => self.divide(old),
            // These accept scalar operands among vector ones, and a gather is cheaper with a scalar base.
            GetElementPtr => {
                self.recompute(old, |it| self.uniform(it).unwrap_or_else(|| self.vector(it)))
            }
            Select if let Some(condition) = self.uniform(old.operand(0)) => self.builder.select(
                condition,
                self.vector(old.operand(1)),
                self.vector(old.operand(2)),
            ),
            _ => self.recompute(old, |operand| self.vector(operand)),
        }
    }

    fn widen_intrinsic(&self, old: Value<'m>) -> Value<'m> {
        let name = old.callee().map(Value::name).unwrap_or_default();
        let name = name.rsplit_once('.').map_or(&*name, |(name, _type)| name);
        // Any other argument is a flag such as `is_zero_poison`, which is cleared.
        let argument =
            |it: Value<'m>| if it.ty() == old.ty() { self.vector(it) } else { it.ty().zero() };
        self.intrinsic(name, &old.arguments().into_iter().map(argument).collect::<Vec<_>>())
    }

    /// No instruction set has vector integer division. But the `double` quotient of two 32-bit integers never rounds up
    /// to the next integer, so truncating it is exact.
    fn divide(&mut self, old: Value<'m>) -> Value<'m> {
        let [dividend, divisor] = [0, 1].map(|index| self.vector(old.operand(index)));
        if old.ty().bits() <= 32 {
            let signed = matches!(old.opcode(), Opcode::SDiv | Opcode::SRem);
            return self.divide_as_floats(old, [dividend, divisor], signed);
        }
        let (builder, word) = (&self.builder, self.wide(self.module.int(32)));
        let limit = self.splat(old.ty().constant(u32::MAX));
        let is_large = builder.compare(
            IntPredicate::Ugt,
            builder.binary(Opcode::Or, dividend, divisor),
            limit,
        );
        let fit = self.not(self.any(self.logical_and(self.mask, is_large)));
        let quickly = |this: &mut Self| {
            let narrow = [dividend, divisor].map(|it| this.builder.cast(Opcode::Trunc, it, word));
            this.builder.cast(
                Opcode::ZExt,
                this.divide_as_floats(old, narrow, false),
                dividend.ty(),
            )
        };
        self.if_else(fit, quickly, |this| this.scalarise(old)[0])
    }

    fn divide_as_floats(
        &self,
        old: Value<'m>,
        operands: [Value<'m>; 2],
        signed: bool,
    ) -> Value<'m> {
        use Opcode::*;
        let (builder, [dividend, divisor]) = (&self.builder, operands);
        let (there, back) = if signed { (SIToFP, FPToSI) } else { (UIToFP, FPToUI) };
        let [x, y] = operands.map(|it| builder.cast(there, it, self.wide(self.module.float(64))));
        let quotient = builder.cast(back, builder.binary(FDiv, x, y), dividend.ty());
        match old.opcode() {
            UDiv | SDiv => quotient,
            _ => builder.binary(Sub, dividend, builder.binary(Mul, quotient, divisor)),
        }
    }
}
