//! The device suite. Each test is written once and runs on every device; see `docs/internals/testing.md`.
//!
//! A kernel's inputs come from buffers or captures, never from literals that the compiler could fold.

mod access_patterns;
mod accessors;
mod algorithms;
mod atomics;
mod bad_input;
mod barriers;
mod bounds;
mod buffers;
mod capabilities;
mod checker;
mod collectives;
mod destructors;
mod devices;
mod driver_cache;
mod exit;
mod heap;
mod hierarchy;
mod ids;
mod images;
mod iterators;
mod lanes;
mod language;
mod launches;
mod level_zero;
mod locks;
mod narrow_atomics;
mod nd_range;
mod ordering;
mod panics;
mod printing;
mod propagation;
mod races;
mod reduction_forms;
mod reductions;
mod runtime;
mod specialisation;
mod stray_f64;
mod views;
