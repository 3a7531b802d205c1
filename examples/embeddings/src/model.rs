//! The files of a model: where they are, and what they hold.

mod config;
mod files;
mod hub;
mod tokenizer;
mod weights;

pub(crate) use self::config::Config;
pub use self::files::Files;
pub use self::tokenizer::Tokenizer;
pub(crate) use self::weights::Weights;
