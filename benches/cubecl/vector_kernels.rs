//! Our kernels with `W` elements for each work-item, as CubeCL's vectorised ones have. The tiles are
//! those of the scalar kernels.

use std::array::from_fn;

use sycl::prelude::*;

use crate::kernels::Matrix;
use crate::kernels::blur::{COLUMNS, ROWS, SPAN_COLUMNS, SPAN_ROWS, clamped, weighted_sum};
use crate::kernels::matrix_product::TILE;
use crate::kernels::reduction::GROUP;
use crate::triad::SCALAR;

pub(crate) fn triad<const W: usize>(
    queue: &Queue,
    [a, b]: &[Buffer<f64>; 2],
    out: &Buffer<f64>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        h.parallel_for(out.len() / W, move |i| {
            let (a, b) = (a.get_chunk::<W>(i), b.get_chunk::<W>(i));
            out.set_chunk::<W>(i, from_fn(|lane| SCALAR.mul_add(b[lane], a[lane])));
        })
    })
}

pub(crate) fn reduction<const W: usize>(
    queue: &Queue,
    input: &Buffer<f32>,
    sums: &Buffer<f32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, sums) = (h.read(input), h.write(sums));
        let tile = h.local::<f32, _>(GROUP / W);
        h.parallel_for(NdRange::new(input.len() / W, GROUP / W), move |it| {
            let i = it.local_id();
            tile.set(i, input.get_chunk::<W>(it.global_id()).iter().sum());
            it.barrier();
            let mut half = GROUP / W / 2;
            while half > 0 {
                if i < half {
                    tile.set(i, tile.get(i) + tile.get(i + half));
                }
                it.barrier();
                half /= 2;
            }
            if i == 0 {
                sums.set(it.group_id(), tile.get(0));
            }
        })
    })
}

/// Columns are counted in chunks.
pub(crate) fn matrix_product<const W: usize>(
    queue: &Queue,
    a: &Matrix,
    b: &Matrix,
    out: &Matrix,
) -> sycl::Result<Event> {
    let [n, _] = a.extent();
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        let (a_tile, b_tile) = (h.local::<f32, _>(TILE * TILE), h.local::<f32, _>(TILE * TILE));
        h.parallel_for(NdRange::new([n, n / W], [TILE, TILE / W]), move |it| {
            let ([row, column], [r, c]) = (it.global_id(), it.local_id());
            let (across, stride) = (TILE / W, n / W);
            let mut sums = [0.0; W];
            for tile in 0..n / TILE {
                let left = a.get_chunk::<W>(row * stride + tile * across + c);
                let right = b.get_chunk::<W>((tile * TILE + r) * stride + column);
                a_tile.set_chunk(r * across + c, left);
                b_tile.set_chunk(r * across + c, right);
                it.barrier();
                for k in 0..across {
                    let left = a_tile.get_chunk::<W>(r * across + k);
                    for (lane, left) in left.into_iter().enumerate() {
                        let right = b_tile.get_chunk::<W>((k * W + lane) * across + c);
                        sums = from_fn(|i| left.mul_add(right[i], sums[i]));
                    }
                }
                it.barrier();
            }
            out.set_chunk(row * stride + column, sums);
        })
    })
}

pub(crate) fn blur<const W: usize>(
    queue: &Queue,
    input: &Matrix,
    out: &Matrix,
) -> sycl::Result<Event> {
    let [rows, columns] = input.extent();
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        let tile = h.local::<f32, _>([SPAN_ROWS, SPAN_COLUMNS]);
        h.parallel_for(NdRange::new([rows, columns / W], [ROWS, COLUMNS / W]), move |it| {
            let ([y, x], [r, c], across) = (it.group_id(), it.local_id(), COLUMNS / W);
            let (top, left) = (y * ROWS, x * COLUMNS);
            for i in 0..SPAN_ROWS.div_ceil(ROWS) {
                for j in 0..SPAN_COLUMNS.div_ceil(across) {
                    let (r, c) = (r + i * ROWS, c + j * across);
                    if r < SPAN_ROWS && c < SPAN_COLUMNS {
                        tile.set([r, c], input[clamped([top + r, left + c], input.extent())]);
                    }
                }
            }
            it.barrier();
            let pixels = from_fn(|lane| weighted_sum(|i, j| tile.get([r + i, c * W + lane + j])));
            out.set_chunk::<W>(it.global_linear_id(), pixels);
        })
    })
}
