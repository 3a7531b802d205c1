//! What the compiler, kernels and the CUDA back end agree on for images that need
//! [`Sm90a`](crate::features::DeviceFeature::Sm90a).
//!
//! Such an image keeps its own `.target`, and asks its back end, in comments, to encode tensor maps for each launch.

use alloc::vec::Vec;

/// The size of a work-item's [sums](crate::intrinsics::clear_sums).
pub const SUM_BYTES: usize = 512;

/// The length of the rows of a [`TensorMap`]'s box.
pub const BOX_ROW_BYTES: u32 = 128;

/// Follows each parameter of the entry that is an encoded [`TensorMap`], and is followed by the indices of the
/// parameters that are its words. Those of this kind come last.
pub const PTX_TENSOR_MAP_MARK: &str = "// tensor map of";

/// Planes of rows of bytes in a buffer, from which bulk tensor copies load boxes.
///
/// A box arrives with zeros for what lies outside the extent, and swizzled: the 16-byte piece `p` of its row `r` is
/// the piece `p ^ r % 8`. It must go to a multiple of 1024 bytes.
///
/// Only the description is a kernel's argument. The driver's encoding is opaque, and would hide the address from a
/// reproducer, which must relocate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct TensorMap {
    /// The device address, a multiple of 16.
    pub address: u64,
    /// The bytes of a row, the rows of a plane, and the planes: each from 1 to 2^31.
    pub extent: [u64; 3],
    /// The bytes from a row and from a plane to the next: multiples of 16, below 2^40.
    pub strides: [u64; 2],
    /// The rows of a box, up to 256. Each has [`BOX_ROW_BYTES`].
    pub box_rows: u64,
}

/// The indices of the parameters that are the words of a [`TensorMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorMapParameters([usize; 7]);

impl TensorMapParameters {
    /// Those of each tensor map of an image, in order. `None` if a mark is damaged.
    pub fn all_in(ptx: &str) -> Option<Vec<Self>> {
        let parse = |rest: &str| {
            let words = rest.lines().next()?.split_whitespace();
            let indices: Option<Vec<_>> = words.map(|word| word.parse().ok()).collect();
            indices?.try_into().ok().map(Self)
        };
        ptx.split(PTX_TENSOR_MAP_MARK).skip(1).map(parse).collect()
    }

    /// The tensor map of a launch. `None` if it has too few `parameters`.
    pub fn read(self, parameters: &[u64]) -> Option<TensorMap> {
        let [address, bytes, rows, planes, row_stride, plane_stride, box_rows] =
            self.0.map(|index| parameters.get(index).copied());
        Some(TensorMap {
            address: address?,
            extent: [bytes?, rows?, planes?],
            strides: [row_stride?, plane_stride?],
            box_rows: box_rows?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tensor_map_is_read_from_the_parameters_that_its_mark_names() {
        let ptx = ".b8 a[128], // tensor map of 7 1 2 3 4 5 6\n.b8 b[128] // tensor map of 0 0 0 0 0 0 8\n)";
        let [first, second] = TensorMapParameters::all_in(ptx).unwrap()[..] else { panic!() };
        let parameters = [0, 10, 20, 30, 40, 50, 60, 70];
        let map = TensorMap { address: 70, extent: [10, 20, 30], strides: [40, 50], box_rows: 60 };
        assert_eq!([first, second].map(|it| it.read(&parameters)), [Some(map), None]);
        assert_eq!(TensorMapParameters::all_in("// tensor map of 1 2"), None);
    }
}
