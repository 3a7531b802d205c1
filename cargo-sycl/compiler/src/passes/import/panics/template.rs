//! Reads the template of a `fmt::Arguments`. The encoding is private to `core`, so anything unexpected
//! gives `None`, and the panic keeps only its location.

/// A part of a template.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Part {
    Literal(String),
    Argument { index: u64, alternate: bool },
}

const END: u8 = 0;
const LONG_LITERAL: u8 = 0x80;
const PLACEHOLDER: u8 = 0xc0;
const ALTERNATE_FLAG: u64 = 1 << 23;

/// `bytes` is the whole template and no more.
pub(super) fn parse(mut bytes: &[u8]) -> Option<Vec<Part>> {
    let (mut parts, mut index) = (Vec::new(), 0);
    loop {
        let tag = *bytes.split_off_first()?;
        let mut number = |size| {
            let bytes = bytes.split_off(..size)?;
            Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        match tag {
            END => return bytes.is_empty().then_some(parts),
            1..=LONG_LITERAL => {
                let len = if tag == LONG_LITERAL { number(2)? } else { tag.into() };
                parts.push(Part::Literal(
                    str::from_utf8(bytes.split_off(..len as usize)?).ok()?.into(),
                ));
            }
            PLACEHOLDER.. => {
                // The low bits say which of flags, width, precision and index follow.
                let mut field = |bit: u8, size, default| {
                    if tag >> bit & 1 == 1 { number(size) } else { Some(default) }
                };
                let (flags, _width, _precision) =
                    (field(0, 4, 0)?, field(1, 2, 0)?, field(2, 2, 0)?);
                index = field(3, 2, index)?;
                parts.push(Part::Argument { index, alternate: flags & ALTERNATE_FLAG != 0 });
                index += 1;
            }
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_placeholders_come_in_order() {
        let argument = |index, alternate| Part::Argument { index, alternate };
        assert_eq!(
            parse(b"\x03at \xc0\xcb\x20\x00\x80\x00\x08\x00\x00\x00\xc0\x00").unwrap(),
            [
                Part::Literal("at ".into()),
                argument(0, false),
                argument(0, true),
                argument(1, false)
            ]
        );
    }

    #[test]
    fn another_encoding_is_not_guessed_at() {
        assert_eq!(parse(b"plain text"), None);
        assert_eq!(parse(b"\x01a\x00more"), None);
    }
}
