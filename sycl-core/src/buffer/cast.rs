//! A buffer's bytes as elements of another type.

use std::any::type_name;

use crate::error::error;
use crate::{Buffer, Extent, PodElement, Result};

impl<T: PodElement, E: Extent> Buffer<T, E> {
    /// The same bytes as elements of another `Pod` type, like `bytemuck::cast_slice`. Nothing is copied, and
    /// each handle sees what is written through the other. Only the last dimension of the extent changes.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// let pixels = Buffer::filled([2, 3], [1u8, 2, 3, 4]);
    /// let channels = pixels.cast::<u8>()?;
    /// assert_eq!((channels.extent(), channels.get([1, 6])?), ([2, 12], 3));
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// `InvalidAccess` unless a row is a whole number of `U`s and starts aligned for one. A buffer starts
    /// aligned to 16 bytes, or as its own type needs if that is more.
    pub fn cast<U: PodElement>(&self) -> Result<Buffer<U, E>> {
        self.check()?;
        let (mut axes, from, to) = (self.extent.to_axes(1), type_name::<T>(), type_name::<U>());
        let refuse =
            |reason| error!(InvalidAccess, "cannot cast a buffer of `{from}` to `{to}`: {reason}");
        let (size, align) = (size_of::<U>(), align_of::<U>());
        if size != size_of::<T>() {
            let width = axes[0];
            let row = width.checked_mul(size_of::<T>());
            let Some(row) =
                row.filter(|row| size != 0 && size_of::<T>() != 0 && row.is_multiple_of(size))
            else {
                return Err(refuse(format!(
                    "a row of {width} is not a whole number of elements of {size} bytes"
                )));
            };
            axes[0] = row / size;
        }
        let (start, aligned) = (self.bytes.start, self.storage.align);
        if align > aligned || !start.is_multiple_of(align) {
            return Err(refuse(format!(
                "that is aligned to {align} bytes, and this starts {start} bytes into memory that is aligned to {aligned}"
            )));
        }
        Ok(self.with_extent(E::from_axes(axes)))
    }
}
