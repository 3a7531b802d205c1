//! Opaque zeros: the top bits of an image's first parameter, which are zero in every launch but unknown to a driver's
//! compiler.
//!
//! NVIDIA's drivers, above all the one for Vulkan, match idioms in plain arithmetic, and then reject or miscompile
//! them. Mixing an opaque zero into an operand defeats the match. On other drivers [`Builtin::NeedsOpaqueZeros`] is
//! false, and the zero folds away.

use crate::analysis::folding;
use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::llvm::Opcode;

/// Selects which two bits of that parameter are used. With only one bit, a driver would still know that a value is 0 or
/// 1.
///
/// Uses that may flow into one value take different bits, for two reasons. The same zero twice would cancel. And if a
/// hidden value folds to a constant and is then branched on, the driver knows its zero in all the code that the branch
/// dominates.
#[derive(Clone, Copy)]
pub(crate) enum Zero {
    /// For an operand of an idiom, which is seldom branched on.
    Idiom,
    Operand,
    Result,
    /// For a product that is tested for overflow.
    Product,
    SubGroupWidth,
    /// For a sum that is tested for wrapping.
    Sum,
    /// For the index of a store.
    Index,
}

impl Zero {
    fn bits_of(self, word: Expr<'_>) -> Expr<'_> {
        (word >> (62 - 2 * self as u32)) & 3
    }
}

impl<'m> Expr<'m> {
    /// The same integer, with its two lowest bits hidden from the driver.
    pub(crate) fn opaque(self, zero: Zero) -> Self {
        self.opaque_by(Opcode::Xor, zero)
    }

    pub(crate) fn opaque_if(self, condition: bool, zero: Zero) -> Self {
        if condition { self.opaque(zero) } else { self }
    }

    /// Like [`opaque`](Self::opaque), with any `operation` whose identity is zero.
    pub(crate) fn opaque_by(self, operation: Opcode, zero: Zero) -> Self {
        // A result that the driver will fold needs no hiding, which would only reveal the zero.
        if matches!(zero, Zero::Result | Zero::Product)
            && folding::is_constant_once_specialised(self.value)
        {
            return self;
        }
        self.mixed_with(operation, zero.bits_of(self.first_parameter()))
    }

    /// The same integer, of up to 64 bits, with all of its bits hidden from the driver.
    pub(crate) fn wholly_opaque(self) -> Self {
        self.mixed_with(Opcode::Xor, self.first_parameter().sign_mask())
    }

    /// Like [`opaque`](Self::opaque), but for every driver.
    pub(crate) fn always_opaque(self, zero: Zero) -> Self {
        self ^ zero.bits_of(self.first_parameter()).resize(self.bits())
    }

    /// Combines the value with `zero`, on the drivers that need opaque zeros.
    fn mixed_with(self, operation: Opcode, zero: Self) -> Self {
        let is_needed = self.with(Builtin::NeedsOpaqueZeros.call(&self.builder(), &[]));
        self.binary(operation, is_needed.select(zero, 0).resize(self.bits()))
    }

    fn first_parameter(self) -> Self {
        self.with(Builtin::Parameter.call(&self.builder(), &[self.module().u32(0)]))
    }
}
