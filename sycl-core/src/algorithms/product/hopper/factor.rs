//! Describes a factor to the unit that makes bulk tensor copies.

use sycl_abi::sm90a::TensorMap;

use super::super::aligned::WIDEST;
use super::super::operand::{Layout, Matrices};
use crate::runtime::AccessMode;
use crate::tiling::partition::CHUNK;
use crate::{Handler, PodElement, Queue, Result, unroll};

/// What the bytes of a tensor map's strides must be below.
const MAX_STRIDE: usize = 1 << 40;

/// A factor, turned so that its rows run along memory.
pub(super) struct Lines<T> {
    matrices: Matrices<T>,
    is_transposed: bool,
}

impl<T: PodElement> Lines<T> {
    /// `matrices` has a row for each row or column of the output, along which `k` runs.
    pub(super) fn of(matrices: &Matrices<T>) -> Self {
        let is_transposed = Layout::of(matrices).is_column_major();
        let order = if is_transposed { [0, 2, 1] } else { [0, 1, 2] };
        Self { matrices: matrices.permute(order), is_transposed }
    }

    /// Whether `k` runs across the lines.
    pub(super) fn is_transposed(&self) -> bool {
        self.is_transposed
    }

    /// Whether it has a tensor map if its first element is aligned.
    pub(super) fn is_spaced_for_map(&self) -> bool {
        self.map(0, 1).is_some()
    }

    /// Declares that the command reads it, and gives its tensor map if it has one.
    pub(super) fn bind(&self, h: &Handler<'_>, box_rows: u32) -> Option<TensorMap> {
        self.map(h.bind(&self.matrices, AccessMode::Read), box_rows)
    }

    /// `None` unless the elements of each line are adjacent and aligned.
    fn map(&self, address: u64, box_rows: u32) -> Option<TensorMap> {
        let layout = Layout::of(&self.matrices);
        let Layout { extent: [planes, rows, columns], strides: [plane, row, _] } = layout;
        // The stride of a single row or plane is never used, but the driver checks it.
        let strides = [(rows, row), (planes, plane)]
            .map(|(len, by)| if len > 1 { by * size_of::<T>() } else { WIDEST });
        let fits = layout.row_alignment::<T>(address) == WIDEST
            && strides.iter().all(|&it| it < MAX_STRIDE);
        fits.then(|| TensorMap {
            address,
            extent: [columns * size_of::<T>(), rows, planes].map(|it| it as u64),
            strides: strides.map(|it| it as u64),
            box_rows: box_rows.into(),
        })
    }

    /// A copy that can be [bound](Self::bind).
    pub(super) fn packed(&self, queue: &Queue) -> Result<Self> {
        let [planes, rows, columns] = self.matrices.extent();
        let padded = columns.next_multiple_of(WIDEST);
        let chunks = queue.collect(|h| {
            let matrices = h.read(&self.matrices);
            h.parallel_map([planes, rows, padded / CHUNK], move |[plane, row, chunk]| {
                let mut values = [T::zeroed(); CHUNK];
                unroll(CHUNK, |index| {
                    if CHUNK * chunk + index < columns {
                        values[index] = matrices[[plane, row, CHUNK * chunk + index]];
                    }
                });
                values
            })
        })?;
        let matrices = chunks.cast()?.reshape([planes, rows, padded])?.view((.., .., ..columns));
        Ok(Self { matrices, ..*self })
    }
}
