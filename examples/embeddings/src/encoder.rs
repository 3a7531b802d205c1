//! BERT's encoder, from tokens to a vector for each sentence.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use sycl::prelude::*;

use crate::block::{Activations, Block};
use crate::layers::{self, Attention, Embeddings, LayerNorm};
use crate::model::{Config, Files, Weights};
use crate::{Batch, Real};

/// A model, with its weights and activations in `T`.
pub struct Encoder<T: Real> {
    config: Config,
    embeddings: Embeddings<T>,
    embeddings_norm: LayerNorm,
    blocks: Vec<Block<T>>,
    activations: Activations<T>,
}

impl<T: Real> Encoder<T> {
    /// Reads a model's weights, and makes room for batches of `capacity` tokens, or for one sentence
    /// if that may be longer.
    pub fn load(files: &Files, capacity: usize) -> Result<Self> {
        let config = Config::read(files)?;
        let attention = Attention::new(&config)?;
        files.read("model.safetensors", |bytes| {
            let weights = &Weights::parse(bytes)?;
            let block = |number| Block::load(weights, &config, attention, number);
            Ok(Self {
                embeddings: Embeddings::load(weights, &config)?,
                embeddings_norm: LayerNorm::load(weights, &config, "embeddings")?,
                blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
                activations: Activations::new(
                    &config,
                    capacity.max(config.max_position_embeddings),
                ),
                config,
            })
        })
    }

    /// The vector of each sentence, from its tokens.
    pub fn embed(&self, queue: &Queue, sentences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let words = self.config.vocab_size;
        let largest = sentences.iter().flatten().max().map_or(0, |&token| token as usize);
        ensure!(largest < words, "the tokenizer gives token {largest}, but the model has {words}");

        // Attention is launched for a batch's longest sentence, so similar lengths go together.
        let mut order: Vec<usize> = (0..sentences.len()).collect();
        order.sort_by_key(|&i| Reverse(sentences[i].len()));
        let (mut rest, mut results) = (&order[..], Vec::new());
        while !rest.is_empty() {
            let mut tokens = 0;
            let fitting = rest.iter().take_while(|&&i| {
                tokens += sentences[i].len();
                tokens <= self.activations.capacity()
            });
            let chosen;
            (chosen, rest) = rest.split_at(fitting.count().max(1));
            let batch = Batch::new(chosen.iter().map(|&i| &sentences[i][..]));
            results.push((chosen, self.encode(queue, &batch)?));
        }

        let mut vectors = vec![Vec::new(); sentences.len()];
        for (chosen, result) in results {
            let result = result.host_read()?;
            ensure!(
                result.iter().all(|value| value.is_finite()),
                "a vector is not finite: the model's weights are damaged, or it needs more range \
                 than this precision has"
            );
            for (&i, vector) in chosen.iter().zip(result.chunks(self.config.hidden_size)) {
                vectors[i] = vector.to_vec();
            }
        }
        Ok(vectors)
    }

    /// Submits the commands that give a row for each sentence of `batch`. It does not wait for them, so
    /// they can be recorded. A batch beyond the capacity is `InvalidAccess`.
    pub fn encode(&self, queue: &Queue, batch: &Batch) -> sycl::Result<Buffer<f32, [usize; 2]>> {
        let activations = self.activations.first(batch.tokens.len());
        self.embeddings.apply(queue, batch, &activations.state, &activations.update)?;
        self.embeddings_norm.apply(queue, &activations.update, &activations.state)?;
        for block in &self.blocks {
            block.apply(queue, batch, &activations)?;
        }
        let vectors = layers::mean(queue, batch, &activations.state)?;
        if self.config.normalises {
            layers::normalise(queue, &vectors)?;
        }
        Ok(vectors)
    }
}
