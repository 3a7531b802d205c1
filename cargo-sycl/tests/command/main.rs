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
mod llvm;
mod mistakes;
mod os;
#[cfg(target_os = "linux")]
mod platforms;
mod profiling;
mod programs;
mod project;
mod refusals;
mod run;
// Its mocks replace some of an ELF library's functions, and only Linux's rustc is asked for its maps.
#[cfg(target_os = "linux")]
mod toolchains;
mod traces;
mod versions;
