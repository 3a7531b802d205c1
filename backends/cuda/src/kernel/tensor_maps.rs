//! Encodes the tensor maps that an image for Hopper [asks for](sycl_hal::abi::sm90a).

use std::ffi::c_void;
use std::ptr;

use sycl_hal::abi::sm90a::{BOX_ROW_BYTES, TensorMap, TensorMapParameters};
use sycl_hal::{Error, Result};

use crate::api::{
    Api, CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_SWIZZLE_128B,
};
use crate::error;

/// A `CUtensorMap`.
#[repr(C, align(128))]
struct Encoded([u8; 128]);

/// The parameters of a kernel that follow its words.
#[derive(Default)]
pub(crate) struct TensorMaps(Vec<TensorMapParameters>);

impl TensorMaps {
    pub(super) fn of(ptx: &str) -> Result<Self> {
        TensorMapParameters::all_in(ptx).map(Self).ok_or_else(damaged)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Calls `launch` with a pointer to each parameter. Only the driver knows where in a buffer of parameters the
    /// tensor maps would go.
    pub(crate) fn with_parameters(
        &self,
        api: &Api,
        words: &[u64],
        launch: impl FnOnce(*mut *mut c_void) -> Result<()>,
    ) -> Result<()> {
        let maps = self.0.iter().map(|it| encode(api, it.read(words).ok_or_else(damaged)?));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        let mut parameters: Vec<_> =
            words.iter().map(erased).chain(maps.iter().map(erased)).collect();
        launch(parameters.as_mut_ptr())
    }
}

fn erased<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

fn damaged() -> Error {
    Error::Build { code: "a damaged image".into(), log: "a tensor map names no parameters".into() }
}

fn encode(api: &Api, map: TensorMap) -> Result<Encoded> {
    const NAME: &str = "cuTensorMapEncodeTiled";
    let absent = || Error::Unavailable(format!("the CUDA driver has no `{NAME}`"));
    let encode = api.cuTensorMapEncodeTiled.ok_or_else(absent)?;
    let box_extent = [BOX_ROW_BYTES, map.box_rows.try_into().unwrap_or(u32::MAX), 1];
    let mut encoded = Encoded([0; 128]);
    // SAFETY: the result is aligned, and each array is as long as the rank needs. The driver checks the numbers.
    let status = unsafe {
        encode(
            (&raw mut encoded).cast(),
            CU_TENSOR_MAP_DATA_TYPE_UINT8,
            3,
            map.address,
            map.extent.as_ptr(),
            map.strides.as_ptr(),
            box_extent.as_ptr(),
            [1; 3].as_ptr(),
            CU_TENSOR_MAP_INTERLEAVE_NONE,
            CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    };
    error::check(api, NAME, status).map(|()| encoded)
}
