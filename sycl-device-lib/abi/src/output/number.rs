//! Deferred formatting of numbers: a kernel prints a number's bits and options, and the host makes the
//! digits.
//!
//! The number is encoded in the text as [`START`], a byte that UTF-8 never uses, and three words: its
//! [`Kind`], its [`Options`] and the low half of its bits. One of 128 bits has a fourth. Each word is a
//! varint with six bits in a byte, so that no byte is a line break, which `{:#?}` would indent.
//!
//! If the fill character is a line break, one is written after the words and ended by another [`START`]. The
//! host then sees how far `{:#?}` has indented it, and pads with the same text.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Alignment, Formatter};

/// The byte before a number.
pub const START: u8 = 0xff;

/// The most bytes that [`START`] and the words take.
pub const MAX_BYTES: usize = 1 + 4 * u64::BITS.div_ceil(DIGIT_BITS) as usize;

const DIGIT_BITS: u32 = 6;
const DIGIT: u8 = 0x80;
const MORE_DIGITS: u8 = 0x40;

/// Gives `write` the bytes of a word, of which the lowest digit is first.
#[inline(always)]
pub fn write_word(mut word: u64, mut write: impl FnMut(u8)) {
    loop {
        let digit = word as u8 & (MORE_DIGITS - 1);
        word >>= DIGIT_BITS;
        write(DIGIT | digit | if word == 0 { 0 } else { MORE_DIGITS });
        if word == 0 {
            return;
        }
    }
}

fn read_word(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().position(|byte| byte & MORE_DIGITS == 0)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |word, digit| word << DIGIT_BITS | u64::from(digit & (MORE_DIGITS - 1))))
}

/// An implementation of one of `core::fmt`'s traits for a primitive number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(pub u32);

struct Implementation {
    ty: &'static str,
    bits: u32,
    style: &'static str,
    format: fn(u128, &mut Formatter<'_>) -> fmt::Result,
}

macro_rules! implementations {
    ($styles:tt for $($ty:ident),*) => {
        [$(implementations!($ty as $styles)),*].as_flattened()
    };
    ($ty:ident as [$($style:ident),*]) => {
        [$(Implementation {
            ty: stringify!($ty),
            bits: 8 * size_of::<$ty>() as u32,
            style: stringify!($style),
            format: |bits, f| {
                let bytes = core::array::from_fn(|index| bits.to_le_bytes()[index]);
                fmt::$style::fmt(&$ty::from_le_bytes(bytes), f)
            },
        }),*]
    };
}

/// An integer's `Debug` only chooses among these, by options that no other code can read.
const IMPLEMENTATIONS: [&[Implementation]; 2] = [
    implementations!([Display, Debug, LowerExp, UpperExp] for f32, f64),
    implementations!(
        [Display, LowerHex, UpperHex, Binary, Octal, LowerExp, UpperExp]
        for usize, u32, i32, u64, i64, u8, i8, u16, i16, isize, u128, i128
    ),
];

impl Kind {
    /// The bit that is set if the number has 128 bits.
    const WIDE: u32 = 1;

    /// The kind for the trait called `style` and the type called `ty`, and the number of bits in the
    /// type.
    pub fn of(ty: &str, style: &str) -> Option<(Self, u32)> {
        let mut all = (0..).zip(IMPLEMENTATIONS.into_iter().flatten());
        let (index, found) = all.find(|(_, it)| (it.ty, it.style) == (ty, style))?;
        Some((Self(index << 1 | if found.bits > 64 { Self::WIDE } else { 0 }), found.bits))
    }

    /// Whether the number has a fourth word.
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        self.0 & Self::WIDE != 0
    }

    fn implementation(self) -> Option<&'static Implementation> {
        IMPLEMENTATIONS.into_iter().flatten().nth(self.0 as usize >> 1)
    }
}

/// The options of a placeholder. The usual ones are in the low bits, and the defaults are zero.
#[derive(Clone, Copy, Debug)]
pub struct Options(pub u64);

impl Options {
    const PLUS: u64 = 1;
    const ALTERNATE: u64 = 1 << 1;
    const ZEROS: u64 = 1 << 2;
    const LEFT: u64 = 1 << 3;
    const CENTRE: u64 = 1 << 4;
    const HAS_PRECISION: u64 = 1 << 5;
    const PRECISION_SHIFT: u32 = 6;
    const WIDTH_SHIFT: u32 = 22;
    const FILL_SHIFT: u32 = 38;

    /// The options that `f` has.
    #[inline(always)]
    pub fn of(f: &Formatter<'_>) -> Self {
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        Self(
            flag(Self::PLUS, f.sign_plus())
                | flag(Self::ALTERNATE, f.alternate())
                | flag(Self::ZEROS, f.sign_aware_zero_pad())
                | flag(Self::LEFT, matches!(f.align(), Some(Alignment::Left)))
                | flag(Self::CENTRE, matches!(f.align(), Some(Alignment::Center)))
                | flag(Self::HAS_PRECISION, f.precision().is_some())
                | (f.precision().unwrap_or(0) as u64) << Self::PRECISION_SHIFT
                | (f.width().unwrap_or(0) as u64) << Self::WIDTH_SHIFT
                | u64::from(f.fill() as u32 ^ ' ' as u32) << Self::FILL_SHIFT,
        )
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    fn count(self, shift: u32) -> usize {
        usize::from((self.0 >> shift) as u16)
    }

    fn fill(self) -> Option<char> {
        char::from_u32((self.0 >> Self::FILL_SHIFT) as u32 ^ ' ' as u32)
    }

    /// Stable Rust cannot choose flags or a fill at run time, hence the cases and the padding by hand.
    fn apply(self, number: impl fmt::Display, fill: &str) -> String {
        let width = self.count(Self::WIDTH_SHIFT);
        let w = if self.has(Self::ZEROS) { width } else { 0 };
        let p = self.count(Self::PRECISION_SHIFT);
        let text = match [Self::PLUS, Self::ALTERNATE, Self::HAS_PRECISION].map(|f| self.has(f)) {
            [false, false, false] => format!("{number:0w$}"),
            [false, false, true] => format!("{number:0w$.p$}"),
            [false, true, false] => format!("{number:#0w$}"),
            [false, true, true] => format!("{number:#0w$.p$}"),
            [true, false, false] => format!("{number:+0w$}"),
            [true, false, true] => format!("{number:+0w$.p$}"),
            [true, true, false] => format!("{number:+#0w$}"),
            [true, true, true] => format!("{number:+#0w$.p$}"),
        };
        let padding = width.saturating_sub(text.len());
        let before = match (self.has(Self::LEFT), self.has(Self::CENTRE)) {
            (true, _) => 0,
            (_, true) => padding / 2,
            _ => padding,
        };
        fill.repeat(before) + &text + &fill.repeat(padding - before)
    }
}

/// `text` with each number in it formatted.
pub(super) fn expand(mut text: &[u8]) -> Vec<u8> {
    let mut whole = Vec::new();
    while let Some(literal) = split_at_start(&mut text) {
        whole.extend(literal);
        whole.extend(read(&mut text).as_deref().unwrap_or("_").as_bytes());
    }
    whole.extend(text);
    whole
}

/// Returns the text before the next [`START`], and advances past that byte.
fn split_at_start<'t>(text: &mut &'t [u8]) -> Option<&'t [u8]> {
    let start = text.iter().position(|&byte| byte == START)?;
    Some(&text.split_off(..=start)?[..start])
}

fn read(text: &mut &[u8]) -> Option<String> {
    let (kind, options) = (Kind(read_word(text)?.try_into().ok()?), Options(read_word(text)?));
    let (low, high) = (read_word(text)?, if kind.is_wide() { read_word(text)? } else { 0 });
    let bits = u128::from(high) << 64 | u128::from(low);
    let Implementation { ty, style, format, .. } = kind.implementation()?;
    let fill = match options.fill()? {
        '\n' => String::from_utf8_lossy(split_at_start(text)?).into_owned(),
        fill => fill.into(),
    };
    // `core` panics on a float's exponential form with the greatest precision.
    let is_longest = options.count(Options::PRECISION_SHIFT) == u16::MAX.into();
    let panics = is_longest && ty.starts_with('f') && style.ends_with("Exp");
    (!panics).then(|| options.apply(fmt::from_fn(|f| format(bits, f)), &fill))
}
