//! Looks up the vectors of each token's word and position. A layer norm then adds them.

use anyhow::Result;
use sycl::prelude::*;

use super::{CHUNK, Matrix};
use crate::model::{Config, Weights};
use crate::{Batch, Real};

pub(crate) struct Embeddings<T: Real> {
    words: Matrix<[T; CHUNK]>,
    positions: Matrix<[T; CHUNK]>,
}

impl<T: Real> Embeddings<T> {
    pub(crate) fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let width = config.hidden_size;
        let table = |name, rows| {
            weights.get(&format!("embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let words = T::from_f32s(table("word", config.vocab_size)?);
        let mut positions = table("position", config.max_position_embeddings)?;
        // Every token of a single sentence has the first type, so that is added once.
        let types = table("token_type", config.type_vocab_size)?;
        positions.iter_mut().enumerate().for_each(|(i, value)| *value += types[i % width]);
        Ok(Self {
            words: Buffer::from_vec(words).reshape([config.vocab_size, width])?.cast()?,
            positions: Buffer::from_vec(T::from_f32s(positions))
                .reshape([config.max_position_embeddings, width])?
                .cast()?,
        })
    }

    /// Sets a row of each output for each token.
    pub(crate) fn apply(
        &self,
        queue: &Queue,
        batch: &Batch,
        words: &Matrix<T>,
        positions: &Matrix<T>,
    ) -> sycl::Result<()> {
        let (to_words, to_positions) = (words.cast()?, positions.cast()?);
        queue.submit(|h| {
            let (words, positions) = (h.read(&self.words), h.read(&self.positions));
            let tokens = h.read(&batch.tokens);
            let (to_words, to_positions) = (h.write_only(&to_words), h.write_only(&to_positions));
            h.parallel_for(to_words.extent(), move |[row, i]| {
                let [word, position] = tokens[row];
                to_words.set([row, i], words[[word as usize, i]]);
                to_positions.set([row, i], positions[[position as usize, i]]);
            })
        })?;
        Ok(())
    }
}
