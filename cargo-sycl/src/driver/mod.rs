//! `cargo sycl build`, `run`, `test` and the like: runs cargo with this executable as its rustc wrapper
//! and its rustdoc.

mod arguments;
mod project;

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

pub(crate) use self::arguments::option;
use self::arguments::{Action, Arguments};
use self::project::BuildRoot;
use crate::config::Config;
use crate::error::{IoContext, Result};
use crate::progress::{Listener, Verbosity};
use crate::settings::{self, Settings};
use crate::toolchain::Toolchain;
use crate::{child, role, shell};

/// The part of `--help` that describes this module's commands.
pub(crate) const HELP: &str = "\
Cargo's commands, with kernels compiled in:
  build, run, test, bench, check, install

They take cargo's own arguments, and:
  --targets <LIST>  Devices to compile kernels for: nvptx, spirv, cpu, or parts such as cpu-avx2
                    [default: `targets` in `[package.metadata.sycl]`, or all]
  --line-info       Keep kernels' source lines in PTX, for NVIDIA's profilers";

/// Runs one of cargo's commands; `arguments` starts with its name.
pub(crate) fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let arguments = Arguments::parse(arguments)?;
    if arguments.help {
        shell::print(format!("{HELP}\n\n"))?;
        return child::exec(cargo().args(arguments.for_cargo([])));
    }
    run_cargo(&arguments, &[]).map(child::exit_like)
}

/// `cargo sycl run` with these `options`, and with more `variables` in the environment.
pub(crate) fn run_program(
    options: Vec<OsString>,
    variables: &[(&str, &Path)],
) -> Result<ExitStatus> {
    run_cargo(&Arguments::parse([vec!["run".into()], options].concat())?, variables)
}

fn run_cargo(arguments: &Arguments, variables: &[(&str, &Path)]) -> Result<ExitStatus> {
    let config = Config::load(&arguments.config)?;
    if let Some(choice) = arguments.colour.clone().or_else(|| config.text("term.color")) {
        shell::choose_colour(&choice);
    }
    let root = BuildRoot::find(arguments)?;
    let toolchain = Toolchain::of(&config.rustc())?;

    let listener = Listener::start(verbosity(arguments, &config));
    let dump = env::var_os("SYCL_DUMP").filter(|folder| !folder.is_empty());
    let settings = Settings {
        toolchain,
        tools: settings::tools_folder(root.path())?,
        targets: arguments.targets.clone(),
        dump: dump.map(|dump| path::absolute(&dump).while_trying("find", dump)).transpose()?,
        lines: arguments.lines,
        check_libraries: arguments.action == Action::Check,
        rustc_wrapper: config.program("RUSTC_WRAPPER", "build.rustc-wrapper"),
        rustdoc: config.program("RUSTDOC", "build.rustdoc").unwrap_or_else(|| "rustdoc".into()),
        progress: listener.as_ref().map(Listener::socket),
    };
    settings.toolchain.verify(&settings.tools, settings.progress.as_deref())?;

    child::run(cargo_command(arguments, &settings, root.path())?.envs(variables.iter().copied()))
}

fn verbosity(arguments: &Arguments, config: &Config) -> Verbosity {
    let set = |key| config.text(key).is_some_and(|value| value == "true");
    match arguments.verbosity {
        Some(verbosity) => verbosity,
        None if set("term.quiet") => Verbosity::Quiet,
        None if set("term.verbose") => Verbosity::Verbose,
        None => Verbosity::Normal,
    }
}

/// The cargo that started this process.
pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Tools and folders are given by `--config`, not by variables, which the user's program and any cargo
/// that it runs would inherit.
fn cargo_command(arguments: &Arguments, settings: &Settings, root: &Path) -> Result<Command> {
    // `check` and `install` must leave the binaries in the user's target folder alone.
    let (build_dir, target_dir): (PathBuf, _) = match arguments.action {
        Action::Check => (root.join("check"), Some(root.join("check"))),
        Action::Install => (root.into(), Some(root.join("install"))),
        _ => (root.into(), arguments.target_dir.clone()),
    };
    let mut added: Vec<OsString> = Vec::new();
    for (key, value) in [
        ("build.build-dir", build_dir),
        ("build.rustc-wrapper", role::install(&settings.tools, role::RUSTC)?),
        ("build.rustdoc", role::install(&settings.tools, role::RUSTDOC)?),
    ] {
        // A JSON string is also a TOML string.
        let setting = format!("{key}={}", serde_json::to_string(&value)?);
        added.extend(["--config".into(), setting.into()]);
    }
    if let Some(target_dir) = target_dir {
        added.extend(["--target-dir".into(), target_dir.into()]);
    }

    let mut command = cargo();
    command
        .args(arguments.for_cargo(added))
        .env_remove("RUSTC_WRAPPER")
        .env_remove("RUSTDOC")
        .env(settings::VARIABLE, serde_json::to_string(settings)?)
        .env(settings::STAMP_VARIABLE, settings.stamp());
    Ok(command)
}
