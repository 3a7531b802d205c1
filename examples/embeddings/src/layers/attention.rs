//! Self-attention in one kernel, which never stores the scores.
//!
//! A work-item has one token's query for one head. Its work-group passes the sentence's keys and values
//! through work-group memory, a tile at a time. The softmax is computed online: whenever a larger score
//! turns up, what has been summed so far is scaled down to match.

use std::array;
use std::f32::consts::LOG2_E;

use anyhow::{Result, bail};
use sycl::math::{self, fast};
use sycl::prelude::*;
use sycl::unroll;

use super::{CHUNK, Matrix};
use crate::model::Config;
use crate::{Batch, Real};

/// The work-items of a work-group.
const QUERIES: usize = 64;
/// The keys in a tile.
const KEYS: usize = 32;

type Tile<'a> = Local<'a, f32, [usize; 2]>;

/// The size of a head. It is a constant in the kernel, so that a query and its sums stay in registers.
#[derive(Clone, Copy)]
pub(crate) enum Attention {
    Head32,
    Head64,
}

impl Attention {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        match width.checked_div(heads).filter(|size| size * heads == width) {
            Some(32) => Ok(Self::Head32),
            Some(64) => Ok(Self::Head64),
            _ => bail!(
                "the model has {heads} heads in a width of {width}, and only heads of 32 or 64 \
                 elements are supported"
            ),
        }
    }

    /// A row of `input` holds a token's queries for all heads, then its keys, and then its values.
    pub(crate) fn apply<T: Real>(
        self,
        queue: &Queue,
        batch: &Batch,
        input: &Matrix<T>,
        output: &Matrix<T>,
    ) -> sycl::Result<()> {
        match self {
            Self::Head32 => attend::<T, 32, 8>(queue, batch, input, output),
            Self::Head64 => attend::<T, 64, 4>(queue, batch, input, output),
        }
    }
}

/// A work-item holds the scores of `STEP` keys at once.
fn attend<T: Real, const HEAD: usize, const STEP: usize>(
    queue: &Queue,
    batch: &Batch,
    input: &Matrix<T>,
    output: &Matrix<T>,
) -> sycl::Result<()> {
    let [rows, width] = output.extent();
    let extent = [batch.sentences.len(), width / HEAD, batch.longest.next_multiple_of(QUERIES)];
    // With the last factor, `exp2` serves for `exp`.
    let scale = (HEAD as f32).sqrt().recip() * LOG2_E;
    queue.submit(|h| {
        let (sentences, input) = (h.read(&batch.sentences), h.read(input));
        let (keys, values) = (h.local([KEYS, HEAD]), h.local([KEYS, HEAD]));
        let output = h.write_only(output);
        h.parallel_for(NdRange::new(extent, [1, 1, QUERIES]), move |it| {
            math::relax();
            let ([sentence, head, block], token) = (it.group_id(), it.global_id()[2]);
            let [start, length] = sentences[sentence].map(|it| it as usize);
            if block * QUERIES >= length {
                return;
            }
            // Rows past the sentence's end are loaded too, and get no weight.
            let row_of = |token: usize| (start + token).min(rows - 1);

            let mut query = Query::<HEAD>::new();
            unroll(HEAD / CHUNK, |i| {
                let first = (row_of(token) * 3 * (width / HEAD) + head) * (HEAD / CHUNK);
                let chunk = input.get_chunk::<CHUNK>(first + i);
                unroll(CHUNK, |k| query.query[i * CHUNK + k] = chunk[k].into() * scale);
            });
            for first in (0..length).step_by(KEYS) {
                it.barrier();
                unroll(KEYS * HEAD / QUERIES, |turn| {
                    let i = turn * QUERIES + it.local_id()[2];
                    let (row, column) = (row_of(first + i / HEAD), head * HEAD + i % HEAD);
                    keys.set([i / HEAD, i % HEAD], input[[row, width + column]].into());
                    values.set([i / HEAD, i % HEAD], input[[row, 2 * width + column]].into());
                });
                it.barrier();
                if token < length {
                    let end = length - first;
                    for step in (0..KEYS / STEP).take_while(|step| step * STEP < end) {
                        query.attend::<STEP>(keys, values, step * STEP, end);
                    }
                }
            }
            if token < length {
                let (first, factor) = (row_of(token) * (width / HEAD) + head, query.total.recip());
                unroll(HEAD / CHUNK, |i| {
                    let chunk = array::from_fn(|k| T::from_f32(query.sums[i * CHUNK + k] * factor));
                    output.set_chunk::<CHUNK>(first * (HEAD / CHUNK) + i, chunk);
                });
            }
        })
    })?;
    Ok(())
}

/// A query, and what it has made of the keys so far. A key's weight is `exp2(score - largest)`.
struct Query<const HEAD: usize> {
    query: [f32; HEAD],
    largest: f32,
    /// The sum of the weights, and of the weighted values.
    total: f32,
    sums: [f32; HEAD],
}

impl<const HEAD: usize> Query<HEAD> {
    fn new() -> Self {
        Self { query: [0.0; HEAD], largest: f32::NEG_INFINITY, total: 0.0, sums: [0.0; HEAD] }
    }

    /// Takes in `STEP` rows of the tiles from `first`, less any from `end` on.
    fn attend<const STEP: usize>(&mut self, keys: Tile, values: Tile, first: usize, end: usize) {
        let chunk = |tile: Tile, j, i| tile.get_chunk::<CHUNK>((first + j) * (HEAD / CHUNK) + i);
        let mut scores = [0.0; STEP];
        unroll(STEP, |j| scores[j] = if first + j < end { 0.0 } else { f32::NEG_INFINITY });
        unroll(HEAD / CHUNK, |i| {
            unroll(STEP, |j| {
                let key = chunk(keys, j, i);
                unroll(CHUNK, |k| scores[j] += self.query[i * CHUNK + k] * key[k]);
            })
        });

        let largest = scores.into_iter().fold(self.largest, f32::max);
        let weights = scores.map(|score| fast::exp2(score - largest));
        let decay = fast::exp2(self.largest - largest);
        self.largest = largest;
        self.total = self.total * decay + weights.iter().sum::<f32>();
        unroll(HEAD / CHUNK, |i| {
            unroll(CHUNK, |k| self.sums[i * CHUNK + k] *= decay);
            unroll(STEP, |j| {
                let value = chunk(values, j, i);
                unroll(CHUNK, |k| self.sums[i * CHUNK + k] += weights[j] * value[k]);
            })
        });
    }
}
