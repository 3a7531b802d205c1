//! Joint matrices: 16 × 16 matrices that the lanes of a sub-group hold between them, as in CUDA's WMMA.
//!
//! With matrix units, each of 32 lanes has a fragment of eight words, whose layout is the device's.
//! Without them it has whole [`columns`].

mod columns;

use core::panic::Location;

use half::f16;
use sycl_abi::{intrinsics, on_device};

use self::columns::Columns;
use super::SubGroup;
use super::primitives::CallSite;
use crate::{Axes, Local, Write, host};

const SIDE: usize = 16;
/// What the memory of a matrix must start at a multiple of, in bytes.
const START_ALIGNMENT: u64 = 32;
/// What the length of its rows must be a multiple of, in bytes.
const ROW_ALIGNMENT: usize = 16;

type Words = [u32; 8];

/// A lane's fragment of the left factor of a product: 16 × 16 `f16`, from [`SubGroup::load_left`].
///
/// The default is all zeros, as for the other two kinds.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeftMatrix(Fragment);

/// A lane's fragment of the right factor of a product: 16 × 16 `f16`, from [`SubGroup::load_right`].
#[derive(Clone, Copy, Debug, Default)]
pub struct RightMatrix(Fragment);

/// A lane's fragment of a sum of products: 16 × 16 `f32`, from [`SubGroup::multiply_add`].
#[derive(Clone, Copy, Debug, Default)]
pub struct SumMatrix(Fragment);

/// An image uses only one of the two fields, and the other costs nothing while the fragment is in
/// registers.
#[derive(Clone, Copy, Debug, Default)]
struct Fragment {
    words: Words,
    columns: Columns,
}

impl From<Words> for Fragment {
    #[inline]
    fn from(words: Words) -> Self {
        Self { words, ..Self::default() }
    }
}

impl From<Columns> for Fragment {
    #[inline]
    fn from(columns: Columns) -> Self {
        Self { columns, ..Self::default() }
    }
}

/// Joint matrices. A device with `Aspect::JointMatrices` multiplies them on its matrix units, and has
/// sub-groups of 32. Any other does so by shuffles, in sub-groups of its own size, which must be at least 4.
///
/// Memory is taken as a grid of blocks of 16 × 16, and `block` is a place in that grid. All lanes must
/// name the same, or else the elements are unspecified.
///
/// The work-group's last dimension must be a multiple of 32. The methods that reach
/// memory panic if the block is out of bounds, or unless the memory starts at a multiple of 32
/// bytes and each of its rows is a multiple of 16 bytes long.
impl SubGroup<'_> {
    /// Whether the device has `Aspect::JointMatrices`. The answer is a constant in each image, so a kernel
    /// that is launched only on such devices can assert it, and then has no code for the others. The rule
    /// on the work-group's size holds even for a kernel that only asks.
    #[inline]
    #[must_use]
    pub fn has_matrix_units(&self) -> bool {
        !on_device() || uses_matrix_units()
    }

    /// Loads a block of `tile` as the left factor of a product.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn load_left(&self, tile: Local<'_, f16, [usize; 2]>, block: [usize; 2]) -> LeftMatrix {
        LeftMatrix(self.load_matrix::<false>(tile, block))
    }

    /// Loads a block of `tile` as the right factor of a product.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn load_right(&self, tile: Local<'_, f16, [usize; 2]>, block: [usize; 2]) -> RightMatrix {
        RightMatrix(self.load_matrix::<true>(tile, block))
    }

    /// `left * right + sum`. The order and the rounding of the additions are the device's.
    #[inline]
    #[track_caller]
    #[must_use = "this gives the new sum, and does not change `sum`"]
    pub fn multiply_add(&self, left: LeftMatrix, right: RightMatrix, sum: SumMatrix) -> SumMatrix {
        self.check_full();
        let site = Location::caller();
        SumMatrix(if uses_matrix_units() {
            // SAFETY: the device has them, and the sub-group is full.
            unsafe { multiply_add(site, left.0.words, right.0.words, sum.0.words) }.into()
        } else {
            sum.0.columns.plus_product(self.0, site, &left.0.columns, &right.0.columns).into()
        })
    }

    /// Stores `sum` as a block of `to`.
    #[inline]
    #[track_caller]
    pub fn store_sum(&self, sum: SumMatrix, to: Write<'_, f32, [usize; 2]>, block: [usize; 2]) {
        self.check_full();
        let [row, column] = locate::<f32>(to.handle, to.extent(), block);
        if !uses_matrix_units() {
            return sum.0.columns.store(self.0, to, [row, column]);
        }
        let [a, b, c, d, e, f, g, h] = sum.0.words;
        // SAFETY: the block is in bounds and aligned, and the sub-group is full.
        unsafe {
            let start = to.base().add(to.extent().offset_of([row, column]));
            intrinsics::converge_sub_group(Location::caller());
            intrinsics::matrix_store(start.cast(), to.extent()[1] as u32, a, b, c, d, e, f, g, h);
        }
    }

    #[inline]
    #[track_caller]
    fn load_matrix<const RIGHT: bool>(
        &self,
        tile: Local<'_, f16, [usize; 2]>,
        block: [usize; 2],
    ) -> Fragment {
        self.check_full();
        let corner = locate::<f16>(tile.handle, tile.extent(), block);
        if !uses_matrix_units() {
            return Columns::load(self.0, tile, corner).into();
        }
        // SAFETY: the block is in bounds and aligned, and the sub-group is full.
        unsafe {
            let start = tile.base().add(tile.extent().offset_of(corner));
            load::<RIGHT>(Location::caller(), start, tile.extent()[1] as u32).into()
        }
    }

    #[inline]
    #[track_caller]
    fn check_full(&self) {
        assert!(self.0.items.is_multiple_of(32), "joint matrices need a multiple of 32 items");
    }
}

/// False on the host, which emulates matrix units with [`columns`].
#[inline]
fn uses_matrix_units() -> bool {
    // SAFETY: this is an image.
    on_device() && unsafe { intrinsics::has_matrix_units() }
}

/// Checks a block, and returns the id of its first element.
#[inline]
#[track_caller]
fn locate<T>(handle: u64, [rows, columns]: [usize; 2], block: [usize; 2]) -> [usize; 2] {
    let start = if on_device() { handle } else { host::resolve(handle).addr() as u64 };
    assert!(
        start & (START_ALIGNMENT - 1) == 0,
        "a joint matrix's memory is not aligned to 32 bytes"
    );
    assert!(
        columns.is_multiple_of(ROW_ALIGNMENT / size_of::<T>()),
        "the rows of a joint matrix's memory are not a multiple of 16 bytes long"
    );
    assert!(columns < 1 << 26, "the rows of a joint matrix's memory have 2^26 elements or more");
    [rows / SIDE, columns / SIDE].check_id(block);
    [block[0].wrapping_mul(SIDE), block[1].wrapping_mul(SIDE)]
}

// rustc must not inline these: its jump threading could separate an operation from its `matrix_word`
// calls.

#[inline(never)]
unsafe fn load<const RIGHT: bool>(site: CallSite, start: *const f16, stride: u32) -> Words {
    // SAFETY: the caller's promise that this is an image, and the block valid.
    unsafe {
        intrinsics::converge_sub_group(site);
        words_of(intrinsics::matrix_load(start.cast(), stride, RIGHT, 0))
    }
}

#[inline(never)]
unsafe fn multiply_add(site: CallSite, a: Words, b: Words, c: Words) -> Words {
    // SAFETY: the caller's promise that this is an image.
    unsafe {
        intrinsics::converge_sub_group(site);
        words_of(intrinsics::matrix_multiply_add(
            a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], b[0], b[1], b[2], b[3], b[4], b[5],
            b[6], b[7], c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], 0, 0,
        ))
    }
}

#[inline]
unsafe fn words_of(matrix: u32) -> Words {
    // SAFETY: the caller's promise that the matrix was just made, and each index is a constant.
    let word = |index| unsafe { intrinsics::matrix_word(matrix, index) };
    [word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)]
}
