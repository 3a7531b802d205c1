//! Text made and read in a kernel, by `core::fmt` and `str::parse`.

use std::fmt::{self, Write as _};

use sycl_tests::devices::on_devices_that_compile_quickly;
use sycl_tests::expect::host_comparison;
use sycl_tests::prelude::*;

use super::random_words;

/// Text in a fixed array.
#[derive(Clone, Copy, PartialEq)]
struct Text {
    bytes: [u8; 160],
    len: usize,
}

impl Text {
    fn of(arguments: fmt::Arguments<'_>) -> Option<Self> {
        let mut text = Self { bytes: [0; _], len: 0 };
        text.write_fmt(arguments).ok().map(|()| text)
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).unwrap_or("not UTF-8")
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let room = self.bytes.get_mut(self.len..self.len + piece.len()).ok_or(fmt::Error)?;
        room.copy_from_slice(piece.as_bytes());
        self.len += piece.len();
        Ok(())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[test]
fn integers_and_derived_debug_with_their_options() {
    #[derive(Debug)]
    #[expect(dead_code, reason = "the fields are only printed")]
    enum Shape {
        Dot,
        Line { length: Option<u8>, ends: [i8; 2] },
    }
    on_devices_that_compile_quickly(host_comparison(random_words(24), |word| {
        let (length, ends) = ((word as u8).checked_sub(99), [word as i8, -1]);
        let shape = if word % 4 == 0 { Shape::Dot } else { Shape::Line { length, ends } };
        let (name, width) = (["é", "two"][word as usize >> 4 & 1], word as usize % 200);
        [
            Text::of(format_args!("{:+08}|{word:#x}|{name:*^6.2}|{shape:?}", word as i16)),
            Text::of(format_args!("{shape:#?}")),
            Text::of(format_args!("{:>width$}", u128::from(word) << 40)),
        ]
    }));
}

#[test]
fn a_number_written_byte_by_byte() {
    struct Digits(usize, [u8; 24]);

    impl fmt::Write for Digits {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            if self.0 + piece.len() > self.1.len() {
                return Err(fmt::Error);
            }
            for byte in piece.bytes() {
                // SAFETY: there is room for the whole piece.
                *unsafe { self.1.get_unchecked_mut(self.0) } = byte;
                self.0 += 1;
            }
            Ok(())
        }
    }
    agrees_with_host(random_words(4).chain([0, 7]), |word| {
        let mut digits = Digits(0, [0; _]);
        write!(digits, "#{word}").expect("there is room");
        digits.1
    });
}

#[test]
fn floats_to_text() {
    let ordinary = [0.1, -2.5, 1e-7, 123_456.79, 0.0, f32::MAX, f32::INFINITY, f32::NAN];
    let random = random_words(16).map(|word| f32::from_bits(word as u32 | 1 << 24));
    on_devices_that_compile_quickly(host_comparison(ordinary.into_iter().chain(random), |x| {
        Text::of(format_args!("{x:?} {x:9.3}"))
    }));
}

#[test]
fn numbers_from_text() {
    let words = ["0", "-17", "+255", "256", "", "1e3", "0.1", "-inf", "3.4028236e38", "12é"];
    // Half-way between two floats but for its last digit, which only the slow path can tell.
    let close = "1.00000005960464477539062500000000000001";
    let texts =
        words.into_iter().chain([close]).filter_map(|word| Text::of(format_args!("{word}")));
    agrees_with_host(texts, |text| {
        let text = text.as_str();
        let byte = text.parse::<u8>().map_err(|error| *error.kind());
        (byte, text.parse::<i64>().ok(), text.parse().ok().map(f32::to_bits))
    });
}
