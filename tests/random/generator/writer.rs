//! The state of one kernel's generation: its random numbers, its definitions and its text.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::types::Type;

/// One kernel in so many allocates. It takes drivers several times as long to compile.
const HEAP_PERIOD: u64 = 8;

/// A function that later code may call. Its first parameter, not listed, is `armed: bool`.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// The type behind its `&mut` parameter, which comes last.
    pub(crate) borrows: Option<Type>,
    pub(crate) parameters: Vec<Type>,
    pub(crate) result: Type,
}

pub(crate) struct Writer {
    pub(crate) rng: Rng,
    /// The few types that this kernel uses, so that its variables often fit each other.
    pub(crate) types: Vec<Type>,
    pub(crate) functions: Vec<Function>,
    /// What a device must have to run the kernel.
    pub(crate) aspects: BTreeSet<&'static str>,
    /// Whether to write statements that can panic.
    pub(crate) panics: bool,
    /// Whether to write code that uses the [heap](crate::heap).
    pub(crate) allocates: bool,
    /// How many more variables may own memory there.
    pub(crate) owners: u32,
    /// How many more statements may open a block.
    pub(crate) budget: u32,
    pub(crate) text: String,
    names: u32,
    indent: usize,
}

impl Writer {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            panics: rng.bool(),
            allocates: seed % HEAP_PERIOD == 2,
            owners: 0,
            rng,
            types: Vec::new(),
            functions: Vec::new(),
            aspects: BTreeSet::new(),
            budget: 0,
            text: String::new(),
            names: 0,
            indent: 0,
        }
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// A name that nothing else in the kernel has.
    pub(crate) fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Appends a line, indented by the braces that begin and end lines.
    pub(crate) fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }
}

/// The items, each followed by a comma, as a tuple of any length needs.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| item + ",").collect::<Vec<_>>().join(" ")
}
