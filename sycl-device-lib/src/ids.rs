//! Reads the work-item's and the work-group's ids from intrinsics, as an [`Extent`] of one to three
//! dimensions.

use sycl_abi::intrinsics;

use crate::Extent;

macro_rules! ids {
    ($($name:ident),*) => {$(
        /// # Safety
        /// As for the intrinsic of this name.
        #[inline]
        pub(crate) unsafe fn $name<E: Extent>() -> E {
            // SAFETY: the caller's promise; each dimension is a constant from 0 to 2.
            E::from_axes(unsafe {[
                intrinsics::$name(0),
                if const { E::DIMENSIONS > 1 } { intrinsics::$name(1) } else { 0 },
                if const { E::DIMENSIONS > 2 } { intrinsics::$name(2) } else { 0 },
            ]})
        }
    )*};
}

ids!(local_id, group_id, group_size);
