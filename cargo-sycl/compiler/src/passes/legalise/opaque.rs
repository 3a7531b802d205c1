//! Zeros that a driver cannot know: the top bits of an image's first parameter.
//!
//! NVIDIA's drivers, above all that for Vulkan, find idioms in plain arithmetic, and then refuse or miscompile them.
//! They find none that has such a zero in it. Other drivers are given a plain zero, through
//! [`Builtin::NeedsOpaqueZeros`].

use crate::analysis::folding;
use crate::ir::builtin::Builtin;
use crate::ir::term::Term;
use crate::llvm::Opcode;

/// Two bits of that parameter. With one, a driver would still see that a value is 0 or 1.
///
/// Uses that may meet in one value have different bits, for two reasons. The same zero twice would cancel. And if
/// a value folds to a constant and is then tested, the driver knows its zero in all that follows.
#[derive(Clone, Copy)]
pub(crate) enum Zero {
    /// For a part of an idiom, which is seldom tested.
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
    fn bits_of(self, word: Term<'_>) -> Term<'_> {
        (word >> (62 - 2 * self as u32)) & 3
    }
}

impl<'m> Term<'m> {
    /// The same integer, of which a driver cannot know the two lowest bits.
    pub(crate) fn opaque(self, zero: Zero) -> Self {
        self.opaque_by(Opcode::Xor, zero)
    }

    pub(crate) fn opaque_if(self, condition: bool, zero: Zero) -> Self {
        if condition { self.opaque(zero) } else { self }
    }

    /// As [`opaque`](Self::opaque), by any `operation` for which zero is the identity.
    pub(crate) fn opaque_by(self, operation: Opcode, zero: Zero) -> Self {
        // A result that the driver will fold needs no disguise, which would only reveal the zero.
        if matches!(zero, Zero::Result | Zero::Product)
            && folding::is_constant_once_specialised(self.value)
        {
            return self;
        }
        self.mixed_with(operation, zero.bits_of(self.first_parameter()))
    }

    /// The same integer, of up to 64 bits, none of which a driver can know.
    pub(crate) fn wholly_opaque(self) -> Self {
        self.mixed_with(Opcode::Xor, self.first_parameter().sign_mask())
    }

    /// Like [`opaque`](Self::opaque), but for every driver.
    pub(super) fn always_opaque(self, zero: Zero) -> Self {
        self ^ zero.bits_of(self.first_parameter()).resize(self.bits())
    }

    fn mixed_with(self, operation: Opcode, zero: Self) -> Self {
        let is_needed = self.with(Builtin::NeedsOpaqueZeros.call(&self.builder(), &[]));
        self.binary(operation, is_needed.select(zero, 0).resize(self.bits()))
    }

    fn first_parameter(self) -> Self {
        self.with(Builtin::Parameter.call(&self.builder(), &[self.module().u32(0)]))
    }
}
