//! A residual connection and its layer norm: adds an update to the state, gives each row a mean of 0 and a
//! variance of 1, and then scales and shifts each column.

use std::array;

use anyhow::{Result, ensure};
use sycl::prelude::*;
use sycl::unroll;

use super::{CHUNK, Matrix};
use crate::Real;
use crate::model::{Config, Weights};

/// The rows of a work-group, and the work-items of a row.
const ROWS: usize = 4;
const ITEMS: usize = 32;
/// The most chunks that a work-item keeps in registers, so that a row is read only once.
const HELD: usize = 8;

pub(crate) struct LayerNorm {
    scale: Buffer<f32>,
    shift: Buffer<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub(crate) fn load(weights: &Weights, config: &Config, name: &str) -> Result<Self> {
        let (width, limit) = (config.hidden_size, ITEMS * HELD * CHUNK);
        ensure!(width <= limit, "the model's width is {width}, and at most {limit} is supported");
        let get = |part| weights.get(&format!("{name}.LayerNorm.{part}"), &[width]);
        let (scale, shift) = (Buffer::from_vec(get("weight")?), Buffer::from_vec(get("bias")?));
        Ok(Self { scale, shift, epsilon: config.layer_norm_eps })
    }

    pub(crate) fn apply<T: Real>(
        &self,
        queue: &Queue,
        update: &Matrix<T>,
        state: &Matrix<T>,
    ) -> sycl::Result<()> {
        let [rows, width] = state.extent();
        let (chunks, epsilon) = (Specialised::new(width / CHUNK), self.epsilon);
        let range = NdRange::new([rows.next_multiple_of(ROWS), ITEMS], [ROWS, ITEMS]);
        queue.submit(|h| {
            let (update, state) = (h.read(update), h.write(state));
            let (scale, shift) = (h.read(&self.scale), h.read(&self.shift));
            let (sums, squares) = (h.local([ROWS, ITEMS]), h.local([ROWS, ITEMS]));
            h.parallel_for(range, move |it| {
                sycl::math::relax();
                let ([row, item], chunks) = (it.global_id(), chunks.get());
                let average = |shared: Local<f32, [usize; 2]>, part| {
                    shared.set(it.local_id(), part);
                    it.barrier();
                    let parts = (0..ITEMS).map(|item| shared.get([it.local_id()[0], item]));
                    parts.sum::<f32>() / width as f32
                };
                // Items past the last row touch nothing, but come to the barriers.
                let own = Share { exists: row < rows, item, chunks };
                let first = row.min(rows - 1) * chunks;

                let (mut held, mut sum, mut square) = ([[0.0; CHUNK]; HELD], 0.0, 0.0);
                own.each(|turn, i| {
                    let [a, b]: [[T; CHUNK]; 2] =
                        [state.get_chunk(first + i), update.get_chunk(first + i)];
                    held[turn] = array::from_fn(|k| a[k].into() + b[k].into());
                });
                own.each(|turn, _| sum += held[turn].iter().sum::<f32>());
                let mean = average(sums, sum);
                own.each(|turn, _| held[turn].iter().for_each(|x| square += (x - mean).powi(2)));
                let factor = (average(squares, square) + epsilon).sqrt().recip();
                own.each(|turn, i| {
                    let [x, scale, shift] = [held[turn], scale.get_chunk(i), shift.get_chunk(i)];
                    let y = |k: usize| T::from_f32((x[k] - mean) * factor * scale[k] + shift[k]);
                    state.set_chunk::<CHUNK>(first + i, array::from_fn(y));
                });
            })
        })?;
        Ok(())
    }
}

/// A work-item's share of a row.
#[derive(Clone, Copy)]
struct Share {
    exists: bool,
    item: usize,
    chunks: usize,
}

impl Share {
    /// Gives `visit` each chunk's place among those held, and in the row.
    fn each(self, mut visit: impl FnMut(usize, usize)) {
        unroll(HELD, |turn| {
            if self.exists && turn * ITEMS + self.item < self.chunks {
                visit(turn, turn * ITEMS + self.item);
            }
        })
    }
}
