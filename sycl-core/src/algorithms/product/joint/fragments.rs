//! The operations on joint matrices, in either layout and without the public methods' checks.

use std::array;
use std::marker::PhantomData;
use std::panic::Location;

use sycl_abi::intrinsics;

use super::{HALVES, Half, Memory};
use crate::tiling::partition::CHUNK;

/// The side of a joint matrix.
pub(super) const SIDE: usize = 16;
pub(super) const LANES: usize = 32;

/// The elements of a matrix that each lane has.
const OWN: usize = SIDE * SIDE / LANES;

/// A matrix in work-group memory: its first chunk, and the chunks from one row to the next.
#[derive(Clone, Copy)]
pub(super) struct Block<'h> {
    pub(super) memory: Memory<'h>,
    pub(super) chunk: u32,
    pub(super) pitch: u32,
}

/// A lane's share of joint matrices. `by_columns` is as for [`intrinsics::matrix_load`].
///
/// # Safety
/// For every function: all lanes of a full sub-group call it together, with one block, which is in bounds, starts at an
/// even chunk, and is not otherwise being written.
pub(super) trait Fragments {
    type Factor: Copy;
    type Sum: Copy;
    const NONE: Self::Factor;
    const ZERO: Self::Sum;

    unsafe fn load<const RIGHT: bool>(from: Block<'_>, by_columns: u32, lane: u32) -> Self::Factor;

    unsafe fn multiply_add(
        a: Self::Factor,
        b: Self::Factor,
        sum: Self::Sum,
        by_columns: [u32; 2],
    ) -> Self::Sum;

    unsafe fn store(sum: Self::Sum, to: Block<'_>, lane: u32);
}

/// For an image with matrix units.
pub(super) struct MatrixUnits;

type Words = [u32; OWN];

// rustc must not inline these: its jump threading could separate an operation from its `matrix_word` calls.
impl Fragments for MatrixUnits {
    type Factor = Words;
    type Sum = Words;
    const NONE: Words = [0; OWN];
    const ZERO: Words = [0; OWN];

    #[inline(never)]
    unsafe fn load<const RIGHT: bool>(from: Block<'_>, by_columns: u32, _: u32) -> Words {
        // SAFETY: the caller's promise.
        unsafe {
            let (start, stride) =
                (from.memory.address(from.chunk), from.pitch.wrapping_mul(HALVES as u32));
            intrinsics::converge_sub_group(Location::caller());
            words_of(intrinsics::matrix_load(start.cast(), stride, RIGHT, by_columns))
        }
    }

    #[inline(never)]
    unsafe fn multiply_add(a: Words, b: Words, c: Words, by_columns: [u32; 2]) -> Words {
        // SAFETY: the caller's promise.
        unsafe {
            intrinsics::converge_sub_group(Location::caller());
            words_of(intrinsics::matrix_multiply_add(
                a[0],
                a[1],
                a[2],
                a[3],
                a[4],
                a[5],
                a[6],
                a[7],
                b[0],
                b[1],
                b[2],
                b[3],
                b[4],
                b[5],
                b[6],
                b[7],
                c[0],
                c[1],
                c[2],
                c[3],
                c[4],
                c[5],
                c[6],
                c[7],
                by_columns[0],
                by_columns[1],
            ))
        }
    }

    #[inline]
    unsafe fn store([a, b, c, d, e, f, g, h]: Words, to: Block<'_>, _: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            let (start, stride) =
                (to.memory.address(to.chunk), to.pitch.wrapping_mul(CHUNK as u32));
            intrinsics::converge_sub_group(Location::caller());
            intrinsics::matrix_store_local(start.cast(), stride, a, b, c, d, e, f, g, h);
        }
    }
}

/// # Safety
/// `matrix` is the result of the operation just before.
#[inline]
unsafe fn words_of(matrix: u32) -> Words {
    // SAFETY: the caller's promise.
    let word = |index| unsafe { intrinsics::matrix_word(matrix, index) };
    [word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)]
}

/// For `host`. A lane has half a row of the sums, and a copy of all that those need.
pub(super) struct Emulated<T>(PhantomData<T>);

impl<T: Half> Fragments for Emulated<T> {
    /// For each `k`, the factor of each sum.
    type Factor = [[f32; OWN]; SIDE];
    type Sum = [f32; OWN];
    const NONE: Self::Factor = [[0.0; OWN]; SIDE];
    const ZERO: Self::Sum = [0.0; OWN];

    unsafe fn load<const RIGHT: bool>(from: Block<'_>, by_columns: u32, lane: u32) -> Self::Factor {
        let row = |row| {
            // SAFETY: the caller's promise.
            [0, 1].map(|half| unsafe { from.memory.get(from.chunk + row * from.pitch + half) })
        };
        let rows: [[T; SIDE]; SIDE] = array::from_fn(|index| bytemuck::cast(row(index as u32)));
        let element = |i: usize, j: usize| if by_columns == 0 { rows[i][j] } else { rows[j][i] };
        let (row, left) = (lane as usize / 2, lane as usize % 2 * OWN);
        array::from_fn(|k| {
            array::from_fn(|j| if RIGHT { element(k, left + j) } else { element(row, k) }.widen())
        })
    }

    unsafe fn multiply_add(
        a: Self::Factor,
        b: Self::Factor,
        sum: Self::Sum,
        _: [u32; 2],
    ) -> Self::Sum {
        array::from_fn(|j| (0..SIDE).fold(sum[j], |sum, k| sum + a[k][j] * b[k][j]))
    }

    unsafe fn store(sum: Self::Sum, to: Block<'_>, lane: u32) {
        let first = to.chunk + lane / 2 * to.pitch + lane % 2 * (OWN / CHUNK) as u32;
        // SAFETY: the caller's promise, and the chunks are this lane's.
        (first..)
            .zip(sum.as_chunks().0)
            .for_each(|(chunk, &sums)| unsafe { to.memory.set(chunk, sums) });
    }
}
