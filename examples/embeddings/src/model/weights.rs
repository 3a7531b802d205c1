//! Reads tensors from a safetensors file.

use anyhow::{Context, Result, bail, ensure};
use safetensors::{Dtype, SafeTensors};
use sycl::bytemuck::cast_slice_mut;
use sycl::prelude::*;
use sycl::{bf16, f16};

pub(crate) struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self(SafeTensors::deserialize(bytes).context("it is cut short, or not safetensors")?))
    }

    /// The elements of the tensor with this `name`, which must have this `shape`.
    pub(crate) fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.0.tensor(name)?;
        let found = tensor.shape();
        ensure!(
            found == shape,
            "`{name}` has the shape {found:?}, but config.json gives {shape:?}"
        );
        Ok(match tensor.dtype() {
            Dtype::F32 => elements(tensor.data()),
            Dtype::F16 => elements(tensor.data()).into_iter().map(f16::to_f32).collect(),
            Dtype::BF16 => elements(tensor.data()).into_iter().map(bf16::to_f32).collect(),
            other => bail!("`{name}` is {other}, and only F32, F16 and BF16 are supported"),
        })
    }
}

/// The format does not promise that tensors are aligned.
fn elements<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut elements = vec![T::zeroed(); bytes.len() / size_of::<T>()];
    cast_slice_mut(&mut elements).copy_from_slice(bytes);
    elements
}
