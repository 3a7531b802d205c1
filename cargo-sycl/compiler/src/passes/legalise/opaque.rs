//! Zeros that a driver cannot know: the top bits of an image's first parameter.
//!
//! NVIDIA's Vulkan driver finds idioms in plain arithmetic, and then refuses or miscompiles them. It finds
//! none that has such a zero in it.

use super::term::Term;
use crate::analysis::folding;
use crate::builtin::Builtin;

/// Two bits of that parameter. With one, a driver would still see that a value is 0 or 1.
///
/// Each use has bits of its own, for two reasons. The same zero twice would cancel. And if a value folds to a
/// constant and is then tested, the driver knows its zero in all that follows.
#[derive(Clone, Copy)]
pub(super) enum Zero {
    /// For a part of an idiom, which is seldom tested.
    Idiom,
    Operand,
    Result,
    /// For a product that is tested for overflow.
    Product,
    SubGroupWidth,
}

impl<'m> Term<'m> {
    /// The same integer, of which a driver cannot know the two lowest bits.
    pub(super) fn disguised(self, zero: Zero) -> Self {
        // A result that the driver will fold needs no disguise, which would only reveal the zero.
        if matches!(zero, Zero::Result | Zero::Product) && folding::once_specialised(self.value) {
            return self;
        }
        self.xor_with(|word| (word >> (62 - 2 * zero as u32)) & 3)
    }

    /// The same integer, of up to 64 bits, none of which a driver can know.
    pub(super) fn wholly_disguised(self) -> Self {
        self.xor_with(Self::sign_mask)
    }

    fn xor_with(self, zero_from: impl FnOnce(Self) -> Self) -> Self {
        if !Builtin::Parameter.is_called_in(self.module()) {
            return self;
        }
        let word = self.with(Builtin::Parameter.call(&self.builder(), &[self.module().u32(0)]));
        self ^ zero_from(word).resize(self.bits())
    }
}
