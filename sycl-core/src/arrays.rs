//! Buffers from and to the arrays of `ndarray`.

use ndarray::{Array, ArrayView, Ix1, Ix2, Ix3};

use crate::error::error;
use crate::runtime::{HostMemory, InitialContents};
use crate::{Buffer, Element, Result};

/// The elements in row-major order, which moves none if they are so already.
fn row_major<T: Element, D: ndarray::Dimension>(array: Array<T, D>) -> Vec<T> {
    if !array.is_standard_layout() {
        return array.iter().copied().collect();
    }
    // An array that has been sliced still owns the elements around it.
    let len = array.len();
    let (mut elements, start) = array.into_raw_vec_and_offset();
    elements.drain(..start.unwrap_or(0));
    elements.truncate(len);
    elements
}

macro_rules! conversions {
    ($($extent:ty, $dimension:ty;)*) => {$(
        /// Takes an array of any memory layout. Each element keeps its index.
        impl<T: Element> From<Array<T, $dimension>> for Buffer<T, $extent> {
            fn from(array: Array<T, $dimension>) -> Self {
                Self::new(array.dim().into(), InitialContents::Host(HostMemory::from_vec(row_major(array))))
            }
        }

        /// Copies a view of any memory layout. Each element keeps its index.
        impl<T: Element> From<ArrayView<'_, T, $dimension>> for Buffer<T, $extent> {
            fn from(view: ArrayView<'_, T, $dimension>) -> Self {
                view.as_standard_layout().into_owned().into()
            }
        }

        impl<T: Element> Buffer<T, $extent> {
            /// All the elements, as an array whose shape is the buffer's extent. It needs the feature
            /// `ndarray`.
            ///
            /// # Errors
            /// As for [`to_vec`](Self::to_vec), and `InvalidAccess` for an empty buffer whose other
            /// dimensions are too large for an array.
            pub fn to_ndarray(&self) -> Result<Array<T, $dimension>> {
                let extent = self.extent();
                Array::from_shape_vec(extent, self.to_vec()?)
                    .map_err(|cause| error!(InvalidAccess, "no array has the shape {extent:?}: {cause}"))
            }
        }
    )*};
}

conversions! {
    usize, Ix1;
    [usize; 2], Ix2;
    [usize; 3], Ix3;
}
