//! BERT's layers. Each holds its weights, and has a kernel or calls the matrix product.

mod attention;
mod embeddings;
mod gelu;
mod layer_norm;
mod linear;
mod pooling;

pub(crate) use self::attention::Attention;
pub(crate) use self::embeddings::Embeddings;
pub(crate) use self::layer_norm::LayerNorm;
pub(crate) use self::linear::Linear;
pub(crate) use self::pooling::{mean, normalise};

/// Activations have a row for each token.
pub(crate) type Matrix<T> = sycl::Buffer<T, [usize; 2]>;

/// The elements that a work-item moves at once. A row is a whole number of heads, and so of these.
const CHUNK: usize = 4;
