//! The same algorithm for `host`, whose items are not vector lanes. One item computes the block, in loops that rustc
//! vectorises.

use super::{Block, DEPTH};
use crate::Element;
use crate::algorithms::product::element::{Factor, Sum};
use crate::algorithms::product::epilogue::{Finish, Store};
use crate::algorithms::product::operand::Operand;

/// The micro-kernel's rows.
const ROWS: usize = 6;

/// # Safety
/// The command stores the block only here.
pub(super) unsafe fn multiply<T: Factor, U: Element>(
    block: &Block<'_, T>,
    store: &Store<U, impl Finish<T::Sum, U>>,
) {
    // A row of a panel is two registers of AVX2, or four of NEON, which has twice as many.
    // SAFETY: the caller's promise.
    unsafe {
        match const { size_of::<T::Sum>() } {
            4 => multiply_panels::<T, U, 16>(block, store),
            _ => multiply_panels::<T, U, 8>(block, store),
        }
    }
}

/// # Safety
/// As for [`multiply`].
unsafe fn multiply_panels<T: Factor, U: Element, const COLUMNS: usize>(
    &Block { a, b, batch, first: [top, left], extent: [rows, columns], k }: &Block<'_, T>,
    store: &Store<U, impl Finish<T::Sum, U>>,
) {
    let (strips, panels) = (rows.div_ceil(ROWS), columns.div_ceil(COLUMNS));
    let mut sums = vec![[[T::Sum::ZERO; COLUMNS]; ROWS]; strips * panels];
    let mut of_a = vec![[T::Sum::ZERO; ROWS]; strips * DEPTH.min(k)];
    let mut of_b = [[T::Sum::ZERO; COLUMNS]; DEPTH];
    for start in (0..k).step_by(DEPTH) {
        let depth = DEPTH.min(k - start);
        for (strip, packed) in of_a.chunks_exact_mut(depth).take(strips).enumerate() {
            pack(&a.transposed(), [batch, start, top + strip * ROWS], packed);
        }
        for (panel, sums) in sums.chunks_exact_mut(strips).enumerate() {
            pack(&b, [batch, start, left + panel * COLUMNS], &mut of_b[..depth]);
            for (sums, of_a) in sums.iter_mut().zip(of_a.chunks_exact(depth)) {
                add_products(sums, of_a, &of_b);
            }
        }
    }
    for row in 0..rows {
        for panel in 0..panels {
            let sums = sums[panel * strips + row / ROWS][row % ROWS];
            // SAFETY: the caller's promise. A block ends after a whole panel, or where the output does.
            unsafe { store.set_chunk([batch, top + row, left / COLUMNS + panel], sums) };
        }
    }
}

/// Fills `packed` from the element `first`, but for the columns that the operand lacks.
fn pack<T: Factor, const N: usize>(
    operand: &Operand<'_, T>,
    first: [usize; 3],
    packed: &mut [[T::Sum; N]],
) {
    let ([_, down, across], start) = (operand.layout.strides, operand.layout.offset_of(first));
    let columns = operand.layout.extent[2] - first[2];
    for (row, packed) in packed.iter_mut().enumerate() {
        for (column, packed) in packed.iter_mut().take(columns).enumerate() {
            *packed = operand.elements.get(start + row * down + column * across).widen();
        }
    }
}

fn add_products<S: Sum, const N: usize>(sums: &mut [[S; N]; ROWS], a: &[[S; ROWS]], b: &[[S; N]]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn fused<S: Sum, const N: usize>(sums: &mut [[S; N]; ROWS], a: &[[S; ROWS]], b: &[[S; N]]) {
            add_with(sums, a, b, S::plus_fused_product);
        }
        // SAFETY: the processor has those features.
        return unsafe { fused(sums, a, b) };
    }
    match cfg!(target_arch = "aarch64") {
        true => add_with(sums, a, b, S::plus_fused_product),
        false => add_with(sums, a, b, S::plus_product),
    }
}

#[inline(always)]
fn add_with<S: Sum, const N: usize>(
    sums: &mut [[S; N]; ROWS],
    a: &[[S; ROWS]],
    b: &[[S; N]],
    plus_product: impl Fn(S, S, S) -> S,
) {
    let mut own = *sums;
    for (a, b) in a.iter().zip(b) {
        for row in 0..ROWS {
            for column in 0..N {
                own[row][column] = plus_product(own[row][column], a[row], b[column]);
            }
        }
    }
    *sums = own;
}
