//! Gives doctests their kernels. rustdoc runs rustc with no wrapper, but passes `-C` options on.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use super::invocation::Invocation;
use super::{Crates, argument_file};
use crate::child;
use crate::error::Result;
use crate::link::Output;
use crate::settings::Settings;

pub(crate) fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let settings = Settings::inherited()?;
    let invocation = Invocation::parse(&arguments)?;
    let file = argument_file::shorten(&mut arguments)?;
    let mut rustdoc = Command::new(&settings.rustdoc);
    rustdoc.args(arguments);
    if invocation.has("--test") && Crates::reached_from(&invocation.externs())?.include_kernel_abi()
    {
        let name = format!("the doctests of {}", invocation.crate_name());
        let program = invocation.program(&settings, name)?;
        rustdoc.args(invocation.bitcode_flags(&program.platform));
        invocation.route(&settings, program, Output::Doctest, &mut rustdoc)?;
    }
    match file {
        // This process stays to remove the file.
        Some(_) => child::run(&mut rustdoc).map(child::exit_like),
        None => child::exec(&mut rustdoc),
    }
}
