//! The command line.

use std::ffi::OsString;
use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::builder::Styles;
use clap::{Parser, Subcommand};

use crate::error::Result;
use crate::{devices, doctor, driver, inspect, new, profile, repro};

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
    /// Start a project
    New(new::Options),
    /// Run a program, and show the time of each kernel and transfer
    Profile,
    /// List the devices and what each can do
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the kernels in a binary, or print an image or a stage of one
    Inspect(inspect::Options),
    /// Check the toolchain, and run a small kernel on each device
    Doctor,
    /// Run a program, and keep one launch of a kernel as a bundle
    Repro(repro::Options),
    /// Run a bundle's launch again, without its program
    Replay(repro::replay::Options),
    #[command(external_subcommand)]
    Cargo(Vec<OsString>),
}

/// Runs the command that the user typed.
pub(crate) fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes a subcommand its own name first.
    if arguments.first().is_none_or(|first| first != "sycl") {
        arguments.insert(0, "sycl".into());
    }
    // Its arguments may be cargo's, which clap would not pass on as they are.
    if arguments.get(1).is_some_and(|command| command == "profile") {
        return profile::run(arguments.split_off(2));
    }
    match Cli::parse_from(arguments).command {
        Command::New(options) => new::run(&options),
        Command::Profile => profile::run(Vec::new()),
        Command::Devices { json } => devices::run(json),
        Command::Inspect(options) => inspect::run(&options),
        Command::Doctor => doctor::run(),
        Command::Repro(options) => repro::run(&options),
        Command::Replay(options) => repro::replay::run(&options),
        Command::Cargo(arguments) => driver::run(arguments),
    }
}
