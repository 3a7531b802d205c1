//! From a vector for each token to one for each sentence.

use sycl::prelude::*;

use super::Matrix;
use crate::{Batch, Real};

/// The mean of each sentence's rows.
pub(crate) fn mean<T: Real>(
    queue: &Queue,
    batch: &Batch,
    input: &Matrix<T>,
) -> sycl::Result<Matrix<f32>> {
    queue.collect(|h| {
        let (sentences, input) = (h.read(&batch.sentences), h.read(input));
        h.parallel_map([sentences.len(), input.extent()[1]], move |[sentence, column]| {
            let [start, length] = sentences[sentence];
            let rows = start as usize..(start + length) as usize;
            rows.map(|row| input[[row, column]].into()).sum::<f32>() / length.max(1) as f32
        })
    })
}

/// Scales each row to a length of 1. A row of zeros stays as it is.
pub(crate) fn normalise(queue: &Queue, vectors: &Matrix<f32>) -> sycl::Result<()> {
    const ITEMS: usize = 128;
    let [rows, width] = vectors.extent();
    queue.submit(|h| {
        let vectors = h.write(vectors);
        h.parallel_for(NdRange::new(rows * ITEMS, ITEMS), move |it| {
            let (row, columns) = (it.group_id(), (it.local_id()..width).step_by(ITEMS));
            let squares = columns.clone().map(|column| vectors.get([row, column]).powi(2)).sum();
            let length = it.group().reduce(squares, |a: f32, b| a + b).sqrt().max(1e-12);
            for column in columns {
                vectors.set([row, column], vectors.get([row, column]) / length);
            }
        })
    })?;
    Ok(())
}
