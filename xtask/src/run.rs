//! One run of the tests, in stages. A stage that fails does not stop the others.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, io};

use anyhow::{Result, ensure};

use crate::toolchains::Toolchain;
use crate::tools::{self, Environment};
use crate::workspace::{self, Artifact, Workspace};
use crate::{process, validation, watchdog};

/// Each of these takes devices, features or kernels out of the tests.
const NARROWING_VARIABLES: [&str; 5] =
    ["SYCL_DEVICE", "SYCL_MASK", "SYCL_CHECK", "SYCL_RANDOM_COUNT", "SYCL_RANDOM_STEP"];

#[derive(Clone, Copy)]
pub(crate) enum Tests {
    Usual,
    /// Those that are ignored for being slow.
    Slow,
}

pub(crate) struct Run<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) tools: Environment,
    failures: Vec<String>,
}

impl<'a> Run<'a> {
    pub(crate) fn set_up(workspace: &'a Workspace) -> Result<Self> {
        for name in NARROWING_VARIABLES {
            if env::var_os(name).is_some_and(|value| !value.is_empty()) {
                tools::skip(&format!("what {name} leaves out"))?;
            }
        }
        let tools = tools::set_up(&workspace.installed("tools")?)?;
        Ok(Self { workspace, tools, failures: Vec::new() })
    }

    pub(crate) fn finish(self) -> Result<()> {
        ensure!(self.failures.is_empty(), "tests failed:{}", self.failures.concat());
        process::status("Passed", "all that ran");
        Ok(())
    }

    pub(crate) fn binary_stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        tests: &Artifact,
        filters: &[&str],
        which: Tests,
    ) -> Result<()> {
        let command = self.test_binary(toolchain, tests, filters, which)?;
        self.watched_stage(toolchain, subject, command, which);
        Ok(())
    }

    /// The command for those of `tests` that the `filters` choose. The harness would pass if they chose none.
    pub(crate) fn test_binary(
        &self,
        toolchain: &Toolchain,
        tests: &Artifact,
        filters: &[&str],
        which: Tests,
    ) -> Result<Command> {
        let options = matches!(which, Tests::Slow).then_some("--ignored");
        let listed =
            process::read(self.command(toolchain, &tests.path)?.arg("--list").args(options))?;
        for filter in filters {
            ensure!(listed.contains(filter), "no test of `{}` matches `{filter}`", tests.name);
        }
        let mut command = self.command(toolchain, &tests.path)?;
        command.args(filters).args(options);
        command.current_dir(&tests.folder).env("CARGO_MANIFEST_DIR", &tests.folder);
        Ok(command)
    }

    /// Runs a test binary under the watchdog.
    pub(crate) fn watched_stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        mut tests: Command,
        which: Tests,
    ) {
        let limit = match which {
            Tests::Usual => watchdog::LIMIT,
            Tests::Slow => 12 * watchdog::LIMIT,
        };
        self.stage(toolchain, subject, || watchdog::run(&mut tests, limit, io::stdout()));
    }

    pub(crate) fn command(
        &self,
        toolchain: &Toolchain,
        program: impl AsRef<OsStr>,
    ) -> Result<Command> {
        let mut command = toolchain.command(program, &self.tools)?;
        command.current_dir(&self.workspace.root);
        command.env("SYCL_CACHE", self.workspace.target.join("driver-cache"));
        Ok(command)
    }

    pub(crate) fn sycl(
        &self,
        toolchain: &Toolchain,
        built: &[Artifact],
        words: &[&str],
    ) -> Result<Command> {
        let mut sycl =
            self.command(toolchain, &workspace::find(built, "cargo-sycl", false)?.path)?;
        sycl.args(words);
        Ok(sycl)
    }

    pub(crate) fn cargo_stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        mut cargo: Command,
    ) -> Result<()> {
        watchdog::enable(validation::enable(&mut cargo))?;
        self.stage(toolchain, subject, || process::run(&mut cargo));
        Ok(())
    }

    pub(crate) fn stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        test: impl FnOnce() -> Result<()>,
    ) {
        let subject = format!("{subject} ({})", toolchain.name);
        process::status("Testing", &subject);
        if let Err(error) = test() {
            self.failures.push(format!("\n  {subject}: {error:#}"));
        }
    }
}
