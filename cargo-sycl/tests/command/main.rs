//! Runs `cargo sycl` on small projects, as a user would.

mod arguments;
mod configuration;
mod diagnostics;
mod edits;
mod freshness;
mod inspection;
mod programs;
mod project;
mod run;
mod stand_ins;
