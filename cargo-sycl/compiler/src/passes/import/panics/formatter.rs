//! Parses the path of a `fmt` method to find the type that it prints and the formatting trait.

use sycl_abi::failure::{Primitive, Style};

/// An implementation of one of `core::fmt`'s traits that the host can run in the kernel's place.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Formatter {
    /// The number of `&`s before the subject in the type.
    pub(super) references: usize,
    pub(super) subject: Subject,
    pub(super) style: Style,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Primitive(Primitive),
    /// A `str`, with `quote` on both sides.
    Text {
        quote: &'static str,
    },
    Arguments,
    /// A trait object of the formatting trait itself.
    Dynamic,
}

impl Formatter {
    /// `path` is like `<&u32 as core::fmt::Debug>::fmt`.
    pub(super) fn named(path: &str, alternate: bool) -> Option<Self> {
        let (mut ty, name) =
            path.strip_prefix('<')?.strip_suffix(">::fmt")?.rsplit_once(" as core::fmt::")?;
        let style = match name {
            "Display" => Style::Display,
            "Debug" => Style::Debug,
            "LowerHex" => Style::LowerHex(alternate),
            "UpperHex" => Style::UpperHex(alternate),
            "Binary" => Style::Binary(alternate),
            _ => return None,
        };
        let mut references = 0;
        while let Some(target) = ty.strip_prefix("&mut ").or(ty.strip_prefix('&')) {
            (ty, references) = (target, references + 1);
        }
        let subject = match ty {
            "str" => Subject::Text { quote: if style == Style::Debug { "\"" } else { "" } },
            "core::fmt::Arguments" => Subject::Arguments,
            _ if ty.strip_prefix("dyn core::fmt::") == Some(name) => Subject::Dynamic,
            _ => Subject::Primitive(primitive(ty)?),
        };
        Some(Self { references, subject, style })
    }
}

fn primitive(ty: &str) -> Option<Primitive> {
    let bits = |width: &str| if width == "size" { Some(64) } else { width.parse().ok() };
    match (ty, ty.split_at_checked(1)?) {
        ("bool", _) => Some(Primitive::Bool),
        ("char", _) => Some(Primitive::Char),
        ("f32" | "f64", (_, width)) => bits(width).map(Primitive::Float),
        (_, ("u", width)) => bits(width).map(Primitive::Unsigned),
        (_, ("i", width)) => bits(width).map(Primitive::Signed),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_counted_and_users_types_left_alone() {
        let subject = Subject::Primitive(Primitive::Signed(64));
        assert_eq!(
            Formatter::named("<&&mut isize as core::fmt::LowerHex>::fmt", true),
            Some(Formatter { references: 2, subject, style: Style::LowerHex(true) })
        );
        assert_eq!(Formatter::named("<units::Metres as core::fmt::Debug>::fmt", false), None);
    }
}
