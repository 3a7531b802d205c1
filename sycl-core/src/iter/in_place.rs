//! Lets a consumer store to the buffer that its chain loads from.

use super::chain::{Chain, SourceVisitor, Usage};
use super::memory::Source;
use super::stage::{Input, Stage};
use crate::AsView;

/// How a chain's sources overlap an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overlap {
    None,
    /// Each place of the output is loaded by the same position of the chain, and by no other.
    InPlace,
    Other,
}

impl Overlap {
    pub(crate) fn of(chain: &impl Chain, output: &impl AsView) -> Self {
        let mut search = Search { output, found: Self::None };
        chain.visit_sources(&mut search);
        search.found
    }
}

struct Search<'a, A> {
    output: &'a A,
    found: Overlap,
}

impl<A: AsView> SourceVisitor for Search<'_, A> {
    fn visit(&mut self, source: &impl AsView, usage: Usage) {
        let (source, output) = (source.parts(), self.output.parts());
        if !source.conflicts(&output) {
            return;
        }
        let is_same = (source.bytes, source.len()) == (output.bytes, output.len())
            && source.is_contiguous()
            && output.is_contiguous();
        let is_in_place = is_same && usage == Usage::Loaded;
        self.found = self.found.max(if is_in_place { Overlap::InPlace } else { Overlap::Other });
    }
}

/// A stage or a source whose loads the compiler keeps before the launch's later stores.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aliased<S>(pub(crate) S);

impl<S: Source> Source for Aliased<S> {
    type Loaded = S::Loaded;
    type Item<'a> = S::Item<'a>;
    const IS_COUNTED: bool = S::IS_COUNTED;
    const GIVES_SLICES: bool = S::GIVES_SLICES;
    const IS_MUTABLE: bool = S::IS_MUTABLE;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn load(&self, position: usize) -> S::Loaded {
        // SAFETY: the caller's promise, and that of `Output::in_place`.
        unsafe { self.0.load_chunk::<1, true>(position)[0] }
    }

    #[inline]
    unsafe fn load_chunk<const N: usize, const IS_ALIASED: bool>(
        &self,
        chunk: usize,
    ) -> [S::Loaded; N] {
        // SAFETY: as for `load`.
        unsafe { self.0.load_chunk::<N, true>(chunk) }
    }

    #[inline]
    unsafe fn item<'a>(&self, position: usize, loaded: S::Loaded) -> Self::Item<'a> {
        // SAFETY: the caller's promise.
        unsafe { self.0.item(position, loaded) }
    }
}

impl<S: Stage> Stage for Aliased<S> {
    type Source = Aliased<S::Source>;
    type Item<'a> = S::Item<'a>;
    type Arity = S::Arity;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS;
    const IS_PURE: bool = S::IS_PURE;

    #[inline]
    fn source(&self) -> Self::Source {
        Aliased(self.0.source())
    }

    #[inline]
    fn items<'a>(&self, at: usize, input: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
        self.0.items(at, input)
    }

    fn name() -> Option<&'static str> {
        S::name()
    }
}
