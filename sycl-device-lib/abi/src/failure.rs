//! The record that a failed work-item writes, and how the host turns it into a message.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use serde::{Deserialize, Serialize};

/// How many 64-bit words of a message's values a record holds. Later values print as `_`.
pub const RECORD_VALUES: usize = 15;

/// The message of a barrier that only some of a work-group's items reach, on every device.
pub const DIVERGENT_BARRIER: &str = "not every work-item of the work-group reached this barrier";

/// The message of a collective that only some of its items reach, on every device.
pub const DIVERGENT_COLLECTIVE: &str = "not every work-item of the group reached this collective";

/// Part of the message of each site that tests whether a pointer is the host's.
pub const HOST_POINTER: &str = "it points into the host's memory";

/// The message for a panic whose text the compiler could not recover.
pub const ABORTED: &str = "the kernel aborted";

/// Written by the first work-item of a launch to fail.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FailureRecord {
    /// One more than an index into [`Kernel::sites`](crate::table::Kernel::sites); zero if nothing failed.
    pub site: u64,
    /// The values of the site's [`Piece::Value`]s, in order, zero-extended.
    pub values: [u64; RECORD_VALUES],
}

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    /// The file, as rustc was given it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1; zero if unknown.
    pub column: u32,
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}

/// A place where a kernel can fail: a panic, or a barrier that items may miss.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// Its source location, if the build had debug information.
    pub location: Option<SourceLocation>,
    /// Its message, with placeholders for run-time values.
    pub message: Vec<Piece>,
}

/// A part of a message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    /// Text known when the kernel was built.
    Text(String),
    /// A value from the record.
    Value(Primitive, Style),
}

/// The type of a recorded value. One of 128 bits takes two words, the low one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    /// An unsigned integer of so many bits.
    Unsigned(u32),
    /// A signed integer of so many bits.
    Signed(u32),
    /// A float of 32 or 64 bits.
    Float(u32),
    /// A `bool`.
    Bool,
    /// A `char`.
    Char,
}

impl Primitive {
    /// The size of the value in memory.
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
            Self::Bool => 8,
            Self::Char => 32,
        }
    }
}

/// The formatting trait that prints a value. Width, fill and precision are not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Style {
    /// `{}`
    Display,
    /// `{:?}`
    Debug,
    /// `{:x}`, or `{:#x}` if true.
    LowerHex(bool),
    /// `{:X}`, or `{:#X}` if true.
    UpperHex(bool),
    /// `{:b}`, or `{:#b}` if true.
    Binary(bool),
}

impl Site {
    /// Whether this site is a run-time check against dereferencing a host pointer.
    pub fn follows_host_pointer(&self) -> bool {
        self.message.iter().any(|it| matches!(it, Piece::Text(text) if text.contains(HOST_POINTER)))
    }

    /// The message, with the values of a record filled in.
    pub fn message(&self, values: &[u64]) -> String {
        let mut words = values.iter().map(|&word| u128::from(word));
        let mut text = String::new();
        for piece in &self.message {
            match *piece {
                Piece::Text(ref literal) => text.push_str(literal),
                Piece::Value(primitive, style) => {
                    let low = words.next();
                    let high = if primitive.bits() > 64 { words.next() } else { Some(0) };
                    let written = low.zip(high).and_then(|(low, high)| {
                        write_value(&mut text, primitive, style, high << 64 | low).ok()
                    });
                    if written.is_none() {
                        text.push('_');
                    }
                }
            }
        }
        text
    }
}

fn write_value(text: &mut String, primitive: Primitive, style: Style, bits: u128) -> fmt::Result {
    let mut plain = |value: &dyn Printable| match style {
        Style::Debug => write!(text, "{value:?}"),
        _ => write!(text, "{value}"),
    };
    match (primitive, style) {
        (Primitive::Float(32), _) => plain(&f32::from_bits(bits as u32)),
        (Primitive::Float(_), _) => plain(&f64::from_bits(bits as u64)),
        (Primitive::Bool, _) => plain(&(bits != 0)),
        (Primitive::Char, _) => plain(&char::from_u32(bits as u32).ok_or(fmt::Error)?),
        (_, Style::LowerHex(prefix)) => write!(text, "{}{bits:x}", if prefix { "0x" } else { "" }),
        (_, Style::UpperHex(prefix)) => write!(text, "{}{bits:X}", if prefix { "0x" } else { "" }),
        (_, Style::Binary(prefix)) => write!(text, "{}{bits:b}", if prefix { "0b" } else { "" }),
        (Primitive::Unsigned(_), _) => plain(&bits),
        (Primitive::Signed(width), _) => {
            let unused = 128 - width.clamp(1, 128);
            plain(&((bits << unused).cast_signed() >> unused))
        }
    }
}

trait Printable: fmt::Display + fmt::Debug {}
impl<T: fmt::Display + fmt::Debug> Printable for T {}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(values: &[(Primitive, Style)], words: &[u64]) -> String {
        let pieces =
            values.iter().flat_map(|&(p, s)| [Piece::Value(p, s), Piece::Text(";".into())]);
        Site { location: None, message: pieces.collect() }.message(words)
    }

    #[test]
    fn values_print_as_on_the_host() {
        let values = [
            (Primitive::Signed(8), Style::Display),
            (Primitive::Unsigned(128), Style::Display),
            (Primitive::Float(32), Style::Debug),
            (Primitive::Char, Style::Debug),
            (Primitive::Unsigned(16), Style::LowerHex(true)),
        ];
        let words = [0xfe, 0, 1, 2f32.to_bits().into(), 'é' as u64, 255];
        assert_eq!(message(&values, &words), "-2;18446744073709551616;2.0;'é';0xff;");
    }

    #[test]
    fn a_value_that_did_not_fit_the_record_is_a_blank() {
        let values = [(Primitive::Bool, Style::Display), (Primitive::Signed(128), Style::Display)];
        assert_eq!(message(&values, &[1, 5]), "true;_;");
    }
}
