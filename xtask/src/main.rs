//! The repository's own commands: `cargo xtask test`, `platform`, `soak` and `pack`.

mod install;
#[cfg(test)]
mod layers;
mod pack;
mod platforms;
mod process;
mod run;
mod scripts;
mod soak;
mod test;
mod toolchains;
mod tools;
mod validation;
mod watchdog;
mod workspace;

use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::{Result, bail};
use clap::Parser;

use self::test::Scope;
use self::workspace::Workspace;

const USAGE: &str = "\
Usage:
  cargo xtask test [--all]              Set up the drivers and validators, run the tests, and check
                                        each other toolchain that can be installed; --all adds the
                                        tests that CI has no time for, and runs all on each
  cargo xtask platform <NAME> [--all]   Run only the checks of one other system or driver;
                                        `platform --help` has the names
  cargo xtask soak [OPTIONS]            Try fresh random kernels; `soak --help` has the options
  cargo xtask pack <FOLDER> [PROFILE]   Pack the tests, examples and benchmark for a machine with
                                        a GPU and no Rust [default profile: release]";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match &arguments[..] {
        [task, program, arguments @ ..] if task == watchdog::TASK => {
            watchdog::run(Command::new(program).args(arguments), watchdog::LIMIT, io::stdout())?
        }
        [task, ..] if task == "soak" => soak::run(&soak::Options::parse_from(&arguments))?,
        [task, ..] if task == "platform" => {
            platforms::run(&platforms::Options::parse_from(&arguments))?
        }
        _ if arguments.iter().any(|word| word == "--help" || word == "-h") => println!("{USAGE}"),
        [task] if task == "test" => test::run(&Workspace::load()?, Scope::Usual)?,
        [task, all] if task == "test" && all == "--all" => {
            test::run(&Workspace::load()?, Scope::All)?
        }
        [task, folder, profile @ ..] if task == "pack" && profile.len() <= 1 => {
            let profile = profile.first().map_or("release".as_ref(), |name| name.as_os_str());
            pack::run(&Workspace::load()?, folder.as_ref(), profile)?;
        }
        _ => bail!("no such task\n\n{USAGE}"),
    }
    Ok(())
}
