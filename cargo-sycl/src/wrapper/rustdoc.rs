//! Gives doctests their kernels. rustdoc runs rustc with no wrapper, but passes `-C` options on.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use super::Crates;
use super::invocation::Invocation;
use crate::child;
use crate::error::Result;
use crate::link::{Link, Output};
use crate::settings::Settings;

pub(crate) fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let settings = Settings::inherited()?;
    let invocation = Invocation::parse(&arguments)?;
    let mut rustdoc = Command::new(&settings.rustdoc);
    rustdoc.args(arguments);
    if invocation.has("--test") && Crates::reached_from(&invocation.externs())?.include_kernel_abi()
    {
        let name = format!("the doctests of {}", invocation.crate_name());
        let program = invocation.program(&settings, name)?;
        rustdoc.args(invocation.bitcode_flags());
        Link { program, linker: invocation.linker(), output: Output::Doctest }
            .route(&settings, &mut rustdoc)?;
    }
    child::exec(&mut rustdoc)
}
