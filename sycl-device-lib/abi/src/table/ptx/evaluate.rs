//! Computes the known bits of the results of PTX's integer instructions.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::statement::{Statement, Type};
use crate::table::KnownBits;

/// The bits in `mask` are known to be those of `value`, whose other bits are zero.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    value: u64,
    mask: u64,
}

impl Bits {
    pub(super) const UNKNOWN: Self = Self { value: 0, mask: 0 };

    pub(super) fn exactly(value: u64) -> Self {
        Self { value, mask: u64::MAX }
    }

    /// The value, if all of the type's bits are known.
    pub(super) fn get(self, ty: Type) -> Option<u64> {
        (self.mask & ty.mask() == ty.mask()).then_some(self.value & ty.mask())
    }

    pub(super) fn high_half(self) -> Self {
        self.shift_right(32, false)
    }

    /// Truncates to `ty`, and extends to 64 bits again.
    fn extend(self, ty: Type) -> Self {
        self.shift_left(64 - ty.bits).shift_right(64 - ty.bits, ty.is_signed)
    }

    fn shift_left(self, by: u32) -> Self {
        Self { value: self.value << by, mask: !(!self.mask << by) }
    }

    fn shift_right(self, by: u32, is_signed: bool) -> Self {
        let shift = |bits: u64| match is_signed {
            true => (bits.cast_signed() >> by).cast_unsigned(),
            false => bits >> by,
        };
        Self { value: shift(self.value), mask: !shift(!self.mask) }
    }

    fn and(self, other: Self) -> Self {
        let zeros = self.mask & !self.value | other.mask & !other.value;
        Self { value: self.value & other.value, mask: self.mask & other.mask | zeros }
    }
}

/// What is known of the parameters and the registers.
pub(super) struct Registers<'a> {
    parameters: &'a [KnownBits],
    values: BTreeMap<&'a str, Bits>,
}

impl<'a> Registers<'a> {
    pub(super) fn new(parameters: &'a [KnownBits]) -> Self {
        Self { parameters, values: BTreeMap::new() }
    }

    pub(super) fn set(&mut self, register: &'a str, bits: Bits) {
        match bits.mask {
            0 => self.values.remove(register),
            _ => self.values.insert(register, bits),
        };
    }

    /// The bits of a register or a literal.
    pub(super) fn read(&self, operand: &str) -> Bits {
        let literal = match operand.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => operand.parse::<i128>().ok().map(|number| number as u64),
        };
        literal.map(Bits::exactly).or(self.values.get(operand).copied()).unwrap_or(Bits::UNKNOWN)
    }

    /// Each register that `statement` writes, with its new bits.
    pub(super) fn results(&self, statement: &Statement<'a>) -> Vec<(&'a str, Bits)> {
        let Statement { operation, modifiers, results, sources, .. } = statement;
        match (*operation, &modifiers[..], &results[..], &sources[..]) {
            ("mov", ["b64"], &[low, high], [whole]) => {
                vec![(low, self.read(whole)), (high, self.read(whole).high_half())]
            }
            (_, _, &[only], _) => vec![(only, self.result(statement).unwrap_or(Bits::UNKNOWN))],
            _ => results.iter().map(|&name| (name, Bits::UNKNOWN)).collect(),
        }
    }

    fn result(&self, statement: &Statement<'_>) -> Option<Bits> {
        let (ty, Statement { operation, modifiers, sources, .. }) = (statement.ty()?, statement);
        let source = |index: usize| Some(self.read(sources.get(index)?).extend(ty));
        let number = |index| Some(ty.number(source(index)?.get(ty)?));
        let amount = |index: usize| {
            let amount = self.read(sources.get(index)?).get(Type::unsigned(32))?;
            (amount < ty.bits.into()).then_some(amount as u32)
        };
        // Only the product of two `u64`s can wrap, and then its high half is still in the right bits.
        let product = || Some(number(0)?.wrapping_mul(number(1)?));
        let exact = match (*operation, &modifiers[..modifiers.len() - 1]) {
            ("ld", ["param" | "param::entry"]) => return Some(self.load(sources[0])?.extend(ty)),
            ("mov", []) if sources.len() == 1 => return source(0),
            ("cvt", [to]) => return Some(source(0)?.extend(Type::named(to)?)),
            ("and", []) => return Some(source(0)?.and(source(1)?)),
            ("shl", []) => return Some(source(0)?.shift_left(amount(1)?)),
            ("shr", []) => return Some(source(0)?.shift_right(amount(1)?, ty.is_signed)),
            ("bfe", []) if !ty.is_signed => {
                let field = Bits::exactly((1 << amount(2)?) - 1);
                return Some(source(0)?.shift_right(amount(1)?, false).and(field));
            }
            ("or", []) => number(0)? | number(1)?,
            ("xor", []) => number(0)? ^ number(1)?,
            ("not", []) => !number(0)?,
            ("neg", []) => -number(0)?,
            ("add", []) => number(0)? + number(1)?,
            ("sub", []) => number(0)? - number(1)?,
            ("min", []) => number(0)?.min(number(1)?),
            ("max", []) => number(0)?.max(number(1)?),
            ("mul", ["lo" | "wide"]) => product()?,
            ("mul", ["hi"]) => product()? >> ty.bits,
            ("mad", ["lo"]) => product()?.wrapping_add(number(2)?),
            ("div", []) => number(0)?.checked_div(number(1)?)?,
            ("rem", []) => number(0)?.checked_rem(number(1)?)?,
            _ => return None,
        };
        Some(Bits::exactly(exact as u64))
    }

    /// The bits from an address such as `[main_kernel_param_3+4]` to the end of that parameter.
    fn load(&self, address: &str) -> Option<Bits> {
        let (_, place) = address.strip_suffix(']')?.split_once("_param_")?;
        let (index, offset) = place.split_once('+').unwrap_or((place, "0"));
        let (value, mask) = KnownBits::of_parameter(self.parameters, index.parse().ok()?);
        let skipped = offset.parse::<u32>().ok().filter(|&bytes| bytes < 8)? * 8;
        (mask != 0).then_some(Bits { value: value >> skipped, mask: mask >> skipped })
    }
}
