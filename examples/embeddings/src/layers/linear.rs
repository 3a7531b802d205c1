//! A linear layer. Its bias, its activation and the conversion of its sums are the product's closure.

use anyhow::Result;
use sycl::algorithms::matrix_product_reading;
use sycl::prelude::*;

use super::Matrix;
use super::gelu::gelu;
use crate::Real;
use crate::model::Weights;

pub(crate) struct Linear<T: Real> {
    /// A row for each input. The file has a row for each output, and this is a view of that.
    weights: View<T, [usize; 2]>,
    bias: Buffer<f32>,
    has_gelu: bool,
}

impl<T: Real> Linear<T> {
    /// Joins the layers with these `names` into one, with their outputs side by side.
    pub(crate) fn load(
        from: &Weights,
        names: &[String],
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.append(&mut from.get(&format!("{name}.weight"), &[outputs, inputs])?);
            bias.append(&mut from.get(&format!("{name}.bias"), &[outputs])?);
        }
        let weights = Buffer::from_vec(T::from_f32s(weights)).reshape([bias.len(), inputs])?;
        Ok(Self { weights: weights.transpose(), bias: Buffer::from_vec(bias), has_gelu: false })
    }

    pub(crate) fn with_gelu(self) -> Self {
        Self { has_gelu: true, ..self }
    }

    pub(crate) fn apply(
        &self,
        queue: &Queue,
        input: &Matrix<T>,
        output: &Matrix<T>,
    ) -> sycl::Result<()> {
        // Each closure adds all the product's kernels to the build, so this one serves every layer.
        let (weights, has_gelu) = (&self.weights, self.has_gelu);
        matrix_product_reading(queue, input, weights, output, &self.bias, move |id, sum, bias| {
            let value = sum + bias[id[1]];
            T::from_f32(if has_gelu { gelu(value) } else { value })
        })
    }
}
