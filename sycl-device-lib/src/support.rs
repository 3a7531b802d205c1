//! Device implementations of what the host takes from its C library and from `std`: math functions,
//! `memcmp`, printing and the allocator.
//!
//! Nothing calls this module: the device compiler finds the functions of its public modules
//! by name. It drops the checks of those in [`c`], so they must never panic, and a debug build's
//! images are as fast as a release build's.
//!
//! No `f32` function uses `f64`, which some devices lack and most are slow at. Those written here also
//! avoid tables and branches on their common path, so that neighbouring work-items stay in step.
//! Polynomials are minimax fits of the relative error over the interval that their comment gives.

pub mod allocator;
pub mod c;
mod exp_log_f64;
mod exponential;
pub mod global;
mod inverse_trigonometric;
mod logarithm;
mod power;
pub mod print;
mod real;
mod remainder;
mod trigonometric;
