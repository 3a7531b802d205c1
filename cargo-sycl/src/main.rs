//! The `cargo sycl` command.
//!
//! This is a multi-call binary: it is also cargo's rustc wrapper and rustc's linker, and the name that
//! it is started by selects its [`role`]. A build is this tree of processes, each shown with its
//! module:
//!
//! ```text
//! cargo sycl build       driver    runs cargo, and shows the progress of the rest
//! └ cargo
//!   └ rustc wrapper      wrapper   keeps each crate's unoptimised bitcode
//!     └ rustc
//!       └ linker         link      adds the table of images to the link line
//!         ├ lowering     link      runs the device compiler, so that a crash of LLVM is only an error
//!         └ cc
//! ```

mod child;
mod cli;
mod config;
mod devices;
mod doctor;
mod driver;
mod error;
mod folder;
mod formats;
mod inspect;
mod link;
mod new;
mod os;
mod profile;
mod progress;
mod report;
mod repro;
mod role;
mod sample;
mod settings;
mod shell;
mod targets;
mod toolchain;
mod wrapper;

use std::process::ExitCode;

use self::report::{Format, Report};
use self::role::Role;

/// The status that cargo ends with when it fails.
const FAILURE: u8 = 101;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    let arguments: Vec<_> = arguments.collect();
    let outcome = os::with_main_stack(|| match Role::of(&program, &arguments) {
        Role::Command => cli::run(arguments),
        Role::Rustc => wrapper::rustc(arguments),
        Role::Rustdoc => wrapper::rustdoc(arguments),
        Role::Linker => link::run(arguments),
        Role::Probe => devices::probe::serve(),
        Role::Lowering => link::lowering::serve(),
    });
    outcome.unwrap_or_else(|error| {
        Report::from(error).emit(Format::Human);
        ExitCode::from(FAILURE)
    })
}
