//! Sentences that are encoded together.

use sycl::prelude::*;

/// The tokens of some sentences, end to end. There is no padding, so no work is spent on it and no
/// kernel needs a mask: each token is a row of the activations.
pub struct Batch {
    /// Each token's place in the vocabulary, and in its sentence.
    pub(crate) tokens: Buffer<[u32; 2]>,
    /// Each sentence's first row, and its length.
    pub(crate) sentences: Buffer<[u32; 2]>,
    pub(crate) longest: usize,
}

impl Batch {
    /// Packs the tokens of `sentences`, which must be fewer than 2^32.
    pub fn new<'a>(sentences: impl IntoIterator<Item = &'a [u32]>) -> Self {
        let (mut tokens, mut spans, mut longest) = (Vec::new(), Vec::new(), 0);
        for sentence in sentences {
            spans.push([tokens.len() as u32, sentence.len() as u32]);
            tokens.extend(sentence.iter().zip(0..).map(|(&token, position)| [token, position]));
            longest = longest.max(sentence.len());
        }
        Self { tokens: Buffer::from_vec(tokens), sentences: Buffer::from_vec(spans), longest }
    }
}
