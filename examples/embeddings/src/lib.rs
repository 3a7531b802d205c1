//! Sentence embeddings from a BERT model in the format of sentence-transformers, on any device.
//!
//! [`model`] reads a model's files. Its [`Tokenizer`](model::Tokenizer) turns sentences into tokens, and
//! an [`Encoder`] turns those into vectors.

mod batch;
mod block;
mod encoder;
mod layers;
pub mod model;
mod real;

pub use self::batch::Batch;
pub use self::encoder::Encoder;
pub use self::real::Real;
