//! Runs `cargo sycl` on small projects, as a user would.

mod arguments;
mod assumptions;
mod bundles;
mod configuration;
mod diagnostics;
mod drivers;
mod edits;
mod freshness;
mod inspection;
mod installation;
mod mistakes;
mod profiling;
mod programs;
mod project;
mod refusals;
mod run;
mod toolchains;
mod traces;
mod versions;
