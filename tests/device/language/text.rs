//! Text made and read in a kernel, by `core::fmt` and `str::parse`.

use std::fmt::{self, Write as _};

use sycl_abi::table::ImageFormat;
use sycl_tests::images::{own_images_of, spirv_instructions};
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
    agrees_with_host(random_words(24), |word| {
        let (length, ends) = ((word as u8).checked_sub(99), [word as i8, -1]);
        let shape = if word % 4 == 0 { Shape::Dot } else { Shape::Line { length, ends } };
        let (name, width) = (["é", "two"][word as usize >> 4 & 1], word as usize % 200);
        [
            Text::of(format_args!("{:+08}|{word:#x}|{name:*^6.2}|{shape:?}", word as i16)),
            Text::of(format_args!("{shape:#?}")),
            Text::of(format_args!("{:>width$}", u128::from(word) << 40)),
        ]
    });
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
    agrees_with_host(ordinary.into_iter().chain(random), |x| {
        Text::of(format_args!("{x:?} {x:9.3}"))
    });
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

#[derive(Clone, Copy, Debug, PartialEq)]
struct Instant {
    date: [u16; 3],
    clock: [u8; 2],
    seconds: f32,
}

impl std::str::FromStr for Instant {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        fn field<T: std::str::FromStr>(text: &mut &str, end: &str) -> Result<T, ()> {
            let (field, rest) = text.split_once(end).ok_or(())?;
            *text = rest;
            field.trim().parse().map_err(drop)
        }
        let text = &mut { text };
        let date = [field(text, "-")?, field(text, "-")?, field(text, "T")?];
        Ok(Self { date, clock: [field(text, ":")?, field(text, ":")?], seconds: field(text, "Z")? })
    }
}

#[test]
fn dates_are_read_and_written_on_both_sides_of_a_barrier() {
    let texts = ["2024-02-29T23:59:07.25Z", "1999- 12-31T0:0:1e1Z", "2024-02-29", "1-1-1T256:0:0Z"];
    let texts = texts.map(|text| Text::of(format_args!("{text}")).expect("it is short"));
    let year = |instant: Option<Instant>| instant.map_or(0, |instant| instant.date[0]);
    let describe = |own: Option<Instant>, other_year: u16| {
        let own = own.map(|it| (it.date, it.clock, it.seconds as u8));
        Text::of(format_args!("{own:?} {other_year:04}")).map_or([0; _], |text| text.bytes)
    };
    on_each_device(|queue| {
        let (input, output) = (Buffer::from_slice(&texts), Buffer::filled(texts.len(), [0; 160]));
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            let years = h.local::<u16, _>(texts.len());
            h.parallel_for(NdRange::new(texts.len(), texts.len()), move |it| {
                let id = it.local_id();
                let own = input[id].as_str().parse().ok();
                years.set(id, year(own));
                it.barrier();
                output.set(id, describe(own, years.get(id ^ 1)));
            })
        })?;
        let instant = |id: usize| texts[id].as_str().parse().ok();
        let expected = (0..texts.len()).map(|id| describe(instant(id), year(instant(id ^ 1))));
        assert_holds(&output, expected)
    });
}

#[test]
fn text_is_made_before_a_lock_and_under_it() {
    use sycl::prelude::Ordering::{Acquire, Release};

    fn length(n: u32) -> u32 {
        Text::of(format_args!("{:#?}", (n, Some(n)))).map_or(0, |text| text.len as u32)
    }
    on_each_device(|queue| {
        let cells = Buffer::<u32>::zeroed(3);
        queue.submit(|h| {
            let cells = h.write(&cells);
            h.parallel_for(40, move |i| {
                let own = length(i as u32);
                while cells.atomic(0).swap(1, Acquire) != 0 {}
                cells.set(1, cells.get(1) + own + length(cells.get(2)));
                cells.set(2, cells.get(2) + 1);
                cells.atomic(0).store(0, Release);
            })
        })?;
        assert_holds(&cells, [0, 2 * (0..40).map(length).sum::<u32>(), 40])
    });
}

#[test]
fn group_scope_formats_once_for_all_its_items() {
    let describe = |id: usize| {
        let instant = Instant { date: [id as u16; 3], clock: [1, 2], seconds: 0.0 };
        Text::of(format_args!("{:>1$?}", (instant.date, Some(instant.clock)), id * 20))
    };
    let byte = |text: &Option<Text>, at: usize| text.as_ref().map_or(0, |text| text.bytes[at]);
    on_each_device(|queue| {
        let output = Buffer::<u8>::zeroed(3 * 30);
        queue.submit(|h| {
            let output = h.write(&output);
            h.parallel_for_work_group(3, 30, move |g| {
                let (id, text) = (g.group_id(), describe(g.group_id()));
                g.parallel_for_work_item(|it| {
                    output.set(id * 30 + it.local_id(), byte(&text, it.local_id()));
                });
            })
        })?;
        assert_holds(&output, (0..3 * 30).map(|i| byte(&describe(i / 30), i % 30)))
    });
}

/// The interpreter takes constants from its bytecode, so one that is in the image was compiled.
#[test]
fn a_light_parser_stays_compiled_beside_heavy_text() {
    const FACTORS: [u32; 2] = [0x1234_5677, 0x0765_4321];
    fn parse_digit(word: u32) -> Option<u32> {
        (word % 16 < 10).then(|| word.wrapping_mul(FACTORS[0]) / (word % 16 + 1))
    }
    fn from_stride(word: u32) -> u32 {
        (0..word % 8).fold(word, |sum, step| sum.wrapping_mul(FACTORS[1]) ^ step)
    }
    agrees_with_host(random_words(24), |word| {
        let number = from_stride(word as u32);
        match parse_digit(number) {
            None => (0, Text::of(format_args!("{:#?}", Some(number)))),
            Some(digit) => (digit, None),
        }
    });
    let images = own_images_of("text::a_light_parser");
    for image in images.iter().filter(|it| it.format == ImageFormat::SpirvVulkan) {
        let has = |factor: u32| image.code.windows(4).any(|word| word == factor.to_le_bytes());
        assert_eq!(FACTORS.map(has), [true; 2]);
    }
}

/// A driver's time grows much faster than this count. Compiled, these kernels have thousands.
#[test]
fn vulkan_is_given_few_branches_to_compile() {
    const OP_BRANCH_CONDITIONAL: u16 = 250;
    for name in ["floats_to_text", "integers_and_derived", "dates_are_read", "group_scope"] {
        let images = own_images_of(&format!("text::{name}"));
        for image in images.iter().filter(|it| it.format == ImageFormat::SpirvVulkan) {
            let opcodes = spirv_instructions(&image.code).map(|(opcode, _)| opcode);
            let branches = opcodes.filter(|&opcode| opcode == OP_BRANCH_CONDITIONAL).count();
            assert!(branches < 1000, "{name} has {branches}");
        }
    }
}
