//! Our kernels, written in CubeCL. With vectors of one element they have our algorithms and our
//! work-groups. With wider ones the tiles stay the same, and fewer units share each.
//!
//! None checks an index, so sizes must be multiples of what a cube covers.

use cubecl::prelude::*;

use crate::kernels::blur::{COLUMNS, RADIUS, ROWS, SPAN_COLUMNS, SPAN_ROWS, WEIGHTS};
use crate::kernels::matrix_product::TILE;
use crate::kernels::reduction::GROUP;
use crate::triad::SCALAR;

#[cube(launch_unchecked)]
pub(crate) fn triad<N: Size>(
    a: &Array<Vector<f64, N>>,
    b: &Array<Vector<f64, N>>,
    out: &mut Array<Vector<f64, N>>,
) {
    out[ABSOLUTE_POS] = fma(Vector::new(SCALAR), b[ABSOLUTE_POS], a[ABSOLUTE_POS]);
}

#[cube(launch_unchecked)]
pub(crate) fn reduction<N: Size>(input: &Array<Vector<f32, N>>, sums: &mut Array<f32>) {
    let width = input.vector_size();
    let units = comptime!(GROUP / width);
    let mut tile = SharedMemory::<f32>::new(units);
    let i = UNIT_POS_X as usize;
    let vector = input[ABSOLUTE_POS];
    let mut sum = vector[0];
    #[unroll]
    for lane in 1..width {
        sum += vector[lane];
    }
    tile[i] = sum;
    sync_cube();
    #[unroll]
    for step in 0..comptime!(units.ilog2()) {
        let half = comptime!(units >> (step + 1));
        if i < half {
            let other = tile[i + half];
            tile[i] += other;
        }
        sync_cube();
    }
    if i == 0 {
        sums[CUBE_POS] = tile[0];
    }
}

#[cube(launch_unchecked)]
pub(crate) fn matrix_product<N: Size>(
    a: &Array<Vector<f32, N>>,
    b: &Array<Vector<f32, N>>,
    out: &mut Array<Vector<f32, N>>,
    side: usize,
) {
    // Columns are counted in vectors.
    let width = a.vector_size();
    let across = comptime!(TILE / width);
    let stride = side / width;
    let mut a_tile = SharedMemory::<Vector<f32, N>>::new(comptime!(TILE * across));
    let mut b_tile = SharedMemory::<Vector<f32, N>>::new(comptime!(TILE * across));
    let (row, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    let (r, c) = (UNIT_POS_Y as usize, UNIT_POS_X as usize);
    let mut sum = Vector::<f32, N>::new(0.0f32);
    for tile in 0..side / TILE {
        a_tile[r * across + c] = a[row * stride + tile * across + c];
        b_tile[r * across + c] = b[(tile * TILE + r) * stride + column];
        sync_cube();
        #[unroll]
        for k in 0..across {
            let left = a_tile[r * across + k];
            #[unroll]
            for lane in 0..width {
                sum = fma(Vector::new(left[lane]), b_tile[(k * width + lane) * across + c], sum);
            }
        }
        sync_cube();
    }
    out[row * stride + column] = sum;
}

/// The input is not in vectors, since the border starts within one and is clamped pixel by pixel.
#[cube(launch_unchecked)]
#[allow(clippy::needless_range_loop, reason = "`#[unroll]` takes a range")]
pub(crate) fn blur<N: Size>(
    input: &Array<f32>,
    out: &mut Array<Vector<f32, N>>,
    rows: usize,
    columns: usize,
) {
    let width = out.vector_size();
    let across = comptime!(COLUMNS / width);
    let mut tile = SharedMemory::<f32>::new(comptime!(SPAN_ROWS * SPAN_COLUMNS));
    let (top, left) = (CUBE_POS_Y as usize * ROWS, CUBE_POS_X as usize * COLUMNS);
    let (r, c) = (UNIT_POS_Y as usize, UNIT_POS_X as usize);
    #[unroll]
    for i in 0..comptime!(SPAN_ROWS.div_ceil(ROWS)) {
        #[unroll]
        for j in 0..comptime!(SPAN_COLUMNS.div_ceil(across)) {
            let (r, c) = (r + i * ROWS, c + j * across);
            if r < SPAN_ROWS && c < SPAN_COLUMNS {
                let row = clamped(top + r, rows);
                tile[r * SPAN_COLUMNS + c] = input[row * columns + clamped(left + c, columns)];
            }
        }
    }
    sync_cube();
    let corner = r * SPAN_COLUMNS + c * width;
    let mut pixels = Vector::<f32, N>::empty();
    #[unroll]
    for lane in 0..width {
        let mut sum = 0.0f32;
        #[unroll]
        for i in 0..comptime!(WEIGHTS.len()) {
            #[unroll]
            for j in 0..comptime!(WEIGHTS.len()) {
                let weight = comptime!(WEIGHTS[i] * WEIGHTS[j]);
                sum = fma(weight, tile[corner + comptime!(i * SPAN_COLUMNS + j + lane)], sum);
            }
        }
        pixels[lane] = sum;
    }
    out[(top + r) * (columns / width) + ABSOLUTE_POS_X as usize] = pixels;
}

/// The pixel at a place along one side of the picture with its border.
#[cube]
fn clamped(place: usize, len: usize) -> usize {
    (place.max(RADIUS) - RADIUS).min(len - 1)
}
