//! One transformer block: attention, and then a feed-forward network.

use anyhow::Result;
use sycl::prelude::*;

use crate::layers::{Attention, LayerNorm, Linear, Matrix};
use crate::model::{Config, Weights};
use crate::{Batch, Real};

pub(crate) struct Block<T: Real> {
    /// The queries', keys' and values' layers as one.
    project: Linear<T>,
    attention: Attention,
    mix_heads: Linear<T>,
    attention_norm: LayerNorm,
    expand: Linear<T>,
    contract: Linear<T>,
    output_norm: LayerNorm,
}

impl<T: Real> Block<T> {
    pub(crate) fn load(
        weights: &Weights,
        config: &Config,
        attention: Attention,
        number: usize,
    ) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let full = |name: &str| format!("encoder.layer.{number}.{name}");
        let linear = |name, inputs, outputs| Linear::load(weights, &[full(name)], inputs, outputs);
        let projections = ["query", "key", "value"].map(|it| full(&format!("attention.self.{it}")));
        Ok(Self {
            project: Linear::load(weights, &projections, width, width)?,
            attention,
            mix_heads: linear("attention.output.dense", width, width)?,
            attention_norm: LayerNorm::load(weights, config, &full("attention.output"))?,
            expand: linear("intermediate.dense", width, wide)?.with_gelu(),
            contract: linear("output.dense", wide, width)?,
            output_norm: LayerNorm::load(weights, config, &full("output"))?,
        })
    }

    /// Advances the `state` of the activations, in seven steps.
    pub(crate) fn apply(
        &self,
        queue: &Queue,
        batch: &Batch,
        at: &Activations<T>,
    ) -> sycl::Result<()> {
        let Activations { state, projected, attended, expanded, update } = at;
        self.project.apply(queue, state, projected)?;
        self.attention.apply(queue, batch, projected, attended)?;
        self.mix_heads.apply(queue, attended, update)?;
        self.attention_norm.apply(queue, update, state)?;

        self.expand.apply(queue, state, expanded)?;
        self.contract.apply(queue, expanded, update)?;
        self.output_norm.apply(queue, update, state)
    }
}

/// The buffers that all blocks and batches use in turn.
pub(crate) struct Activations<T: Real> {
    pub(crate) state: Matrix<T>,
    projected: Matrix<T>,
    attended: Matrix<T>,
    expanded: Matrix<T>,
    /// What a layer norm is to add to the state.
    pub(crate) update: Matrix<T>,
}

impl<T: Real> Activations<T> {
    pub(crate) fn new(config: &Config, tokens: usize) -> Self {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let [state, projected, attended, expanded, update] =
            [width, 3 * width, width, wide, width].map(|columns| Buffer::zeroed([tokens, columns]));
        Self { state, projected, attended, expanded, update }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.state.extent()[0]
    }

    /// The rows for a batch of so many `tokens`.
    pub(crate) fn first(&self, tokens: usize) -> Self {
        let Self { state, projected, attended, expanded, update } = self;
        let [state, projected, attended, expanded, update] =
            [state, projected, attended, expanded, update].map(|matrix| matrix.slice(..tokens));
        Self { state, projected, attended, expanded, update }
    }
}
