//! Parses one statement of PTX, as LLVM writes it.

use alloc::vec::Vec;

/// An integer type, such as `.s32`. A `.b32` is unsigned.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub(super) bits: u32,
    pub(super) is_signed: bool,
}

impl Type {
    pub(super) fn unsigned(bits: u32) -> Self {
        Self { bits, is_signed: false }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let bits = name.strip_prefix(['b', 'u', 's'])?.parse().ok()?;
        matches!(bits, 8 | 16 | 32 | 64).then_some(Self { bits, is_signed: name.starts_with('s') })
    }

    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The number that the low bits of `value` stand for.
    pub(super) fn number(self, value: u64) -> i128 {
        let unused = 64 - self.bits;
        match self.is_signed {
            true => ((value << unused).cast_signed() >> unused).into(),
            false => (value & self.mask()).into(),
        }
    }
}

/// An instruction without a predicate, whose first operand is one register or a vector of them.
pub(super) struct Statement<'a> {
    /// The spaces and braces before [`Self::text`].
    pub(super) indent: &'a str,
    pub(super) text: &'a str,
    /// For `mul.lo.s32`, this is `mul`, and the modifiers are `lo` and `s32`.
    pub(super) operation: &'a str,
    pub(super) modifiers: Vec<&'a str>,
    pub(super) results: Vec<&'a str>,
    pub(super) sources: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    pub(super) fn parse(whole: &'a str) -> Option<Self> {
        let text = whole.trim_start_matches([' ', '\t', '{', '}']);
        let (mnemonic, results, sources) = split(text.strip_suffix(';')?)?;
        let mut names = mnemonic.split('.');
        let list = |operands: &'a str| operands.split(',').map(str::trim).collect();
        Some(Self {
            indent: &whole[..whole.len() - text.len()],
            text,
            operation: names.next()?,
            modifiers: names.collect(),
            results: list(results),
            sources: list(sources),
        })
    }

    /// The type that its mnemonic ends with.
    pub(super) fn ty(&self) -> Option<Type> {
        Type::named(self.modifiers.last()?)
    }
}

/// An instruction's mnemonic, its first operand without any braces, and its other operands.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (mnemonic, operands) = text.split_once([' ', '\t'])?;
    if !mnemonic.starts_with(|c: char| c.is_ascii_lowercase()) || mnemonic.ends_with(':') {
        return None;
    }
    let (first, others) = match operands.trim_start().strip_prefix('{') {
        Some(vector) => vector.split_once("},")?,
        None => operands.split_once(',')?,
    };
    Some((mnemonic, first, others))
}

/// The registers that a statement without its `;`, or any other text, may write. Where it is not a plain instruction,
/// that is each one that it names, twice.
pub(super) fn definitions(text: &str) -> impl Iterator<Item = &str> {
    let (written, times) = match split(text.trim_start_matches([' ', '\t', '{', '}'])) {
        Some((_, first, _)) if first.contains('[') => ("", 0),
        Some((_, first, _)) => (first, 1),
        None => (text, 2),
    };
    let names = written.split(|c: char| !c.is_ascii_alphanumeric() && c != '%');
    names.filter(|name| name.starts_with('%')).flat_map(move |it| core::iter::repeat_n(it, times))
}

/// The width of one of LLVM's integer registers.
pub(super) fn register_bits(name: &str) -> Option<u32> {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}
