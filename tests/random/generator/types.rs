//! The types of a random kernel: their definitions, and values of them built from scalars.

use std::fmt;

use crate::writer::{Writer, list};

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Bool,
    Integer { signed: bool, bits: u32 },
    Float { bits: u32 },
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    Struct { name: String, fields: Vec<Type> },
    Enum { name: String, variants: Vec<Vec<Type>> },
}

pub(crate) const U32: Type = Type::Integer { signed: false, bits: 32 };
pub(crate) const U64: Type = Type::Integer { signed: false, bits: 64 };

/// The most scalars in a type, which keeps expressions that build one short.
const MAX_SCALARS: usize = 7;

impl Type {
    pub(crate) fn is_integer(&self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Float { .. })
    }

    /// The path and the fields of each variant of an enum or an `Option`.
    pub(crate) fn variants(&self) -> Option<Vec<(String, Vec<Type>)>> {
        match self {
            Self::Option(inner) => Some(vec![
                (format!("None::<{inner}>"), vec![]),
                ("Some".into(), vec![(**inner).clone()]),
            ]),
            Self::Enum { name, variants } => {
                let paths = (0..).map(|index| format!("{name}::V{index}"));
                Some(paths.zip(variants.iter().cloned()).collect())
            }
            _ => None,
        }
    }

    pub(crate) fn scalars(&self) -> usize {
        match self {
            Self::Bool | Self::Integer { .. } | Self::Float { .. } => 1,
            Self::Tuple(fields) | Self::Struct { fields, .. } => {
                fields.iter().map(Self::scalars).sum()
            }
            Self::Array(element, len) => element.scalars() * len,
            Self::Option(inner) => 1 + inner.scalars(),
            Self::Enum { variants, .. } => {
                1 + variants.iter().flatten().map(Self::scalars).sum::<usize>()
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer { signed, bits } => {
                write!(f, "{}{bits}", if *signed { 'i' } else { 'u' })
            }
            Self::Float { bits } => write!(f, "f{bits}"),
            Self::Tuple(fields) => write!(f, "({})", list(fields.iter().map(Self::to_string))),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Struct { name, .. } | Self::Enum { name, .. } => f.write_str(name),
        }
    }
}

/// A variant or a tuple struct with these fields, as a value, a pattern or a definition.
pub(crate) fn variant(path: &str, fields: Vec<String>) -> String {
    if fields.is_empty() { path.into() } else { format!("{path}({})", fields.join(", ")) }
}

impl Writer {
    /// Chooses the kernel's types and writes their definitions.
    pub(crate) fn define_types(&mut self) {
        self.types = vec![Type::Bool, U32, U64];
        let widths = &[8, 8, 16, 16, 32, 64, 128];
        for _ in 0..3 {
            let ty = Type::Integer { signed: self.rng.bool(), bits: self.pick(widths) };
            self.types.push(ty);
        }
        for (bits, percent) in [(32, 60), (64, 30)] {
            if self.chance(percent) {
                self.types.push(Type::Float { bits });
            }
        }
        for _ in 0..5 {
            let ty = self.aggregate();
            if ty.scalars() <= MAX_SCALARS {
                self.define(&ty);
                self.types.push(ty);
            }
        }
    }

    pub(crate) fn any_type(&mut self) -> Type {
        self.type_where(|_| true)
    }

    /// One of the kernel's types. `bool`, `u32` and `u64` are always among them.
    pub(crate) fn type_where(&mut self, fits: impl Fn(&Type) -> bool) -> Type {
        let fitting: Vec<_> = self.types.iter().filter(|ty| fits(ty)).cloned().collect();
        self.pick(&fitting)
    }

    pub(crate) fn some_types(&mut self, least: usize, most: usize) -> Vec<Type> {
        (0..self.rng.usize(least..=most)).map(|_| self.any_type()).collect()
    }

    fn aggregate(&mut self) -> Type {
        match self.rng.u32(..6) {
            0 => Type::Tuple(self.some_types(2, 3)),
            1 => Type::Option(self.any_type().into()),
            2 => Type::Struct { name: self.name("Struct"), fields: self.some_types(1, 4) },
            3 => Type::Enum {
                name: self.name("Enum"),
                variants: (0..self.rng.usize(2..=4)).map(|_| self.some_types(0, 2)).collect(),
            },
            _ => Type::Array(self.any_type().into(), self.rng.usize(2..=7)),
        }
    }

    fn define(&mut self, ty: &Type) {
        let names = |fields: &[Type]| fields.iter().map(Type::to_string).collect();
        let (definition, cases) = match ty {
            Type::Struct { name, fields } => {
                let repr = self.pick(&["", "", "#[repr(C)] ", "#[repr(align(16))] "]);
                let definition = format!("{repr}struct {};", variant(name, names(fields)));
                (definition, vec![(name.clone(), fields.clone())])
            }
            Type::Enum { name, variants } => {
                let repr = self.pick(&["", "", "#[repr(u8)] ", "#[repr(i32)] "]);
                let body = variants.iter().enumerate();
                let body = list(body.map(|(i, fields)| variant(&format!("V{i}"), names(fields))));
                (format!("{repr}enum {name} {{ {body} }}"), ty.variants().unwrap_or_default())
            }
            _ => return,
        };
        self.line("#[derive(Clone, Copy, PartialEq)]");
        self.line(definition);
        self.line(format!("impl Digest for {ty} {{"));
        self.line("fn digest(self) -> u64 {");
        self.line("match self {");
        for (index, (path, fields)) in cases.iter().enumerate() {
            let bindings: Vec<_> = (0..fields.len()).map(|field| format!("f{field}")).collect();
            let digest = bindings
                .iter()
                .fold(index.to_string(), |so_far, field| format!("mix({so_far}, {field})"));
            self.line(format!("{} => {digest},", variant(path, bindings)));
        }
        for _ in 0..3 {
            self.line("}");
        }
    }

    /// A value of an aggregate, with each of its parts from `part`; `None` for a scalar.
    pub(crate) fn construct(
        &mut self,
        ty: &Type,
        part: &mut dyn FnMut(&mut Self, &Type) -> String,
    ) -> Option<String> {
        let mut parts = |writer: &mut Self, types: &[Type]| -> Vec<String> {
            types.iter().map(|ty| part(writer, ty)).collect()
        };
        Some(match ty {
            Type::Tuple(fields) => format!("({})", list(parts(self, fields))),
            Type::Array(element, len) => {
                format!("[{}]", parts(self, &vec![(**element).clone(); *len]).join(", "))
            }
            Type::Struct { name, fields } => variant(name, parts(self, fields)),
            _ => {
                let (path, fields) = self.pick(&ty.variants()?);
                variant(&path, parts(self, &fields))
            }
        })
    }

    /// A constant, often at an edge of its type.
    pub(crate) fn literal(&mut self, ty: &Type) -> String {
        match *ty {
            Type::Bool => self.rng.bool().to_string(),
            Type::Integer { signed, bits } => match self.rng.u32(..8) {
                0 => format!("{ty}::MAX"),
                1 => format!("{ty}::MIN"),
                2 => format!("(1{ty} << {})", self.rng.u32(..bits)),
                3 if signed => format!("(-{}{ty})", self.rng.u32(1..9)),
                4 | 5 => format!("{}{ty}", self.rng.u128(..) >> (128 - bits + u32::from(signed))),
                _ => format!("{}{ty}", self.rng.u32(..17)),
            },
            Type::Float { .. } => match self.rng.u32(..10) {
                0 => format!("{ty}::{}", self.pick(&["NAN", "INFINITY", "MIN", "MAX", "EPSILON"])),
                1 => format!("({}{ty})", self.pick(&["0.0", "-0.0", "1.0", "-1.0", "0.5"])),
                _ => format!("({}.{}{ty})", self.rng.i32(-99..100), self.rng.u32(..1000)),
            },
            _ => self.construct(ty, &mut Self::literal).unwrap_or_default(),
        }
    }

    /// A value made from the bits of `word`, an expression of type `u64`.
    pub(crate) fn unpack(&mut self, ty: &Type, word: &str) -> String {
        match ty {
            Type::Bool => format!("({word} & {} == 0)", 1 << self.rng.u32(..8)),
            Type::Integer { bits: 128, .. } => format!("(({word} as {ty}) << 61 ^ {word} as {ty})"),
            Type::Integer { .. } => format!("({word} as {ty})"),
            Type::Float { .. } => {
                let integer = self.pick(&["i8", "i16", "i32", "u64"]);
                format!("({word} as {integer} as {ty} * {})", self.pick(&["1.0", "0.37", "1e-4"]))
            }
            _ => {
                let mut part = |writer: &mut Self, ty: &Type| {
                    let word = format!("{word}.rotate_right({})", writer.rng.u32(..64));
                    writer.unpack(ty, &word)
                };
                let first = self.construct(ty, &mut part).unwrap_or_default();
                if ty.variants().is_none() {
                    return first;
                }
                let second = self.construct(ty, &mut part).unwrap_or_default();
                format!("(if {} {{ {first} }} else {{ {second} }})", part(self, &Type::Bool))
            }
        }
    }
}
