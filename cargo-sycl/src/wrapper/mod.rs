//! The rustc wrapper: keeps each crate's unoptimised bitcode, and has rustc link through
//! [`crate::link`].

mod argument_file;
mod dep_info;
mod invocation;
mod rustdoc;
mod store;
mod temporaries;

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, fs};

use self::invocation::Invocation;
pub(crate) use self::invocation::{BITCODE_FLAGS, LINE_TABLES};
pub(crate) use self::rustdoc::run as rustdoc;
pub(crate) use self::store::{BitcodeStore, Crates};
use self::temporaries::ScratchLock;
pub(crate) use self::temporaries::Temporaries;
use crate::error::{Error, IoContext, Result};
use crate::link::{Failure, Output, Program};
use crate::report::{self, Format, Report};
use crate::settings::Settings;
use crate::{child, folder, shell};

/// Runs the rustc command line `arguments`, which starts with the compiler.
pub(crate) fn rustc(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let settings = Settings::inherited()?;
    let invocation = Invocation::parse(&arguments)?;
    let wrapper = settings.rustc_wrapper.as_deref();
    // Anything else is a question from cargo or a probe from a build script.
    let Some((out_dir, stem)) = invocation.cargo_unit() else {
        return child::exec(&mut command(wrapper, &arguments));
    };
    let _file = argument_file::shorten(&mut arguments)?;
    let unit = Unit { settings: &settings, arguments: &arguments, invocation, out_dir, stem };

    let scratch = ScratchLock::hold(&unit.out_dir)?;
    let outcome = unit.compile().unwrap_or_else(|error| Outcome::Errors(vec![error.into()]));
    if !unit.invocation.keeps_temporaries() {
        scratch.clean_up();
    }
    Ok(match outcome {
        Outcome::Exited(status) => child::exit_like(status),
        Outcome::Errors(reports) => {
            reports.iter().for_each(|report| report.emit(unit.invocation.format()));
            ExitCode::FAILURE
        }
    })
}

fn command(wrapper: Option<&Path>, arguments: &[OsString]) -> Command {
    let mut words = wrapper.map(Path::as_os_str).into_iter().chain(arguments.iter().map(|a| &**a));
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

fn wait_for(command: &mut Command) -> Result<ExitStatus> {
    command.status().while_trying("run", command.get_program())
}

/// Runs rustc, and adds help to the diagnostics that it writes to a pipe.
fn wait_and_explain(command: &mut Command, format: Format) -> Result<ExitStatus> {
    let mut run = || {
        let mut rustc = command.spawn()?;
        // Each line is passed on at once, since some tell cargo that it can start other crates.
        for line in
            rustc.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n'))
        {
            let line = String::from_utf8_lossy(&line?).into_owned();
            shell::write_error_stream(
                &(report::explain_borrow(&line, format).unwrap_or(line) + "\n"),
            );
        }
        rustc.wait()
    };
    run().while_trying("run", command.get_program())
}

/// The manifest of the package that cargo is building.
fn package_manifest() -> Result<PathBuf> {
    const VARIABLE: &str = "CARGO_MANIFEST_PATH";
    env::var_os(VARIABLE).map(PathBuf::from).ok_or(Error::OutsideBuild(VARIABLE))
}

enum Outcome {
    /// rustc has exited, and has printed its own diagnostics.
    Exited(ExitStatus),
    /// These errors are still to be shown.
    Errors(Vec<Report>),
}

/// One crate that cargo wants compiled.
struct Unit<'a> {
    settings: &'a Settings,
    arguments: &'a [OsString],
    invocation: Invocation,
    out_dir: PathBuf,
    /// What the names of its files start with.
    stem: String,
}

impl Unit<'_> {
    fn compile(&self) -> Result<Outcome> {
        let invocation = &self.invocation;
        let checked = self.settings.check_libraries && invocation.is_local();
        let lowered = !invocation.is_build_tool()
            && (invocation.is_program() || invocation.is_staticlib_or_dylib() || checked)
            && Crates::reached_from(&invocation.externs())?.include_kernel_abi();
        if lowered && invocation.is_staticlib_or_dylib() && !invocation.is_program() {
            Report::warning(format!("the kernels of `{}` get no images", invocation.crate_name()))
                .with_help("images go only into executables and `cdylib` libraries")
                .emit(invocation.format());
        }
        let linked = lowered && invocation.is_program();
        if !linked && !invocation.is_rust_library() {
            let mut rustc = command(self.settings.rustc_wrapper.as_deref(), self.arguments);
            return wait_for(&mut rustc).map(Outcome::Exited);
        }

        let _lock = Temporaries::lock(&self.out_dir, &self.stem)?;
        let program = lowered.then(|| self.program()).transpose()?;
        let outcome = self.compile_keeping_bitcode(program.as_ref().filter(|_| linked))?;
        let (Some(program), Outcome::Exited(status)) = (program, &outcome) else {
            return Ok(outcome);
        };
        if status.success() {
            if !linked && checked {
                let own = self.store().bitcode()?;
                if let Err(reports) = program.lower(self.settings, own)? {
                    return Ok(Outcome::Errors(reports));
                }
            }
            let manifest = self.settings.targets.is_none().then(package_manifest).transpose()?;
            let file = self.out_dir.join(format!("{}.d", self.stem));
            dep_info::extend(&file, &self.settings.stamp(), manifest.as_deref())?;
        }
        Ok(outcome)
    }

    fn program(&self) -> Result<Program> {
        self.invocation.program(self.settings, self.invocation.crate_name().into())
    }

    fn store(&self) -> BitcodeStore {
        // The package's `cdylib` may have the same stem, and the executable may depend on it.
        let suffix = if self.invocation.is_unhashed_executable() { ".exe" } else { "" };
        BitcodeStore::of(&self.out_dir, &format!("{}{suffix}", self.stem))
    }

    fn compile_keeping_bitcode(&self, program: Option<&Program>) -> Result<Outcome> {
        let (store, platform) = (self.store(), self.invocation.platform(self.settings));
        let update = store.begin(&self.invocation)?;
        let errors = store.folder().join("errors.json");
        folder::remove(&errors)?;
        Temporaries::find(&self.out_dir, &self.stem)?.remove()?;

        let run = |wrapper, output: fn() -> Stdio| {
            let mut rustc = command(wrapper, self.arguments);
            rustc.args(self.invocation.bitcode_flags(platform)).stderr(output());
            if self.invocation.codegen("incremental").is_some() {
                rustc.arg(format!("-Cincremental={}", store.incremental().display()));
            }
            if let Some(program) = program {
                let (out_dir, stem) = (self.out_dir.clone(), self.stem.clone());
                let output =
                    Output::Cargo { out_dir, stem, store: store.clone(), errors: errors.clone() };
                self.invocation.route(self.settings, program.clone(), output, &mut rustc)?;
            }
            let status = wait_and_explain(&mut rustc, self.invocation.format())?;
            Result::<_>::Ok((status, Temporaries::find(&self.out_dir, &self.stem)?))
        };
        let wrapper = self.settings.rustc_wrapper.as_deref();
        let is_explained = self.invocation.is_local() && self.invocation.uses_sycl();
        let (mut status, mut temporaries) =
            run(wrapper, if is_explained { Stdio::piped } else { Stdio::inherit })?;
        if wrapper.is_some() && status.success() && temporaries.is_empty() {
            // The user's wrapper answered from a cache, warnings and all, and that holds no bitcode.
            update.restart()?;
            (status, temporaries) = run(None, Stdio::null)?;
        }

        if status.success() {
            update.commit(&self.invocation, &temporaries)?;
        } else if temporaries.is_empty() {
            update.roll_back()?;
        }
        if self.invocation.is_debugged_from_objects(platform) {
            temporaries.keep_objects();
        }
        if !self.invocation.keeps_temporaries() {
            temporaries.discard();
        }
        Ok(match fs::read(&errors) {
            Ok(json) => Outcome::Errors(serde_json::from_slice::<Failure>(&json)?.finish()),
            Err(_) => Outcome::Exited(status),
        })
    }
}
