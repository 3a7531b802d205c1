//! The command line.

use std::ffi::OsString;
use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::builder::Styles;
use clap::{Parser, Subcommand};

use crate::driver;
use crate::error::Result;

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::BrightGreen.on_default().bold())
    .usage(AnsiColor::BrightGreen.on_default().bold())
    .literal(AnsiColor::BrightCyan.on_default().bold());

/// Builds Rust programs with their kernels compiled for GPUs.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo sycl", version, styles = STYLES, after_help = driver::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(external_subcommand)]
    Cargo(Vec<OsString>),
}

/// Runs the command that the user typed.
pub(crate) fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes a subcommand its own name first.
    if arguments.first().is_none_or(|first| first != "sycl") {
        arguments.insert(0, "sycl".into());
    }
    match Cli::parse_from(arguments).command {
        Command::Cargo(arguments) => driver::run(arguments),
    }
}
