//! Sparse matrices and graphs, and the files that they come in, for the examples that need them.

pub mod edge_list;
pub mod matrix_market;
mod rows;
mod text;

pub use self::rows::CompressedRows;
pub use self::text::read_text;
