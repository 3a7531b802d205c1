//! The linker wrapper: lowers the program's kernels, and runs the real linker with their images added.

pub(crate) mod build_record;
mod failure;
mod line;
mod linker;
pub(crate) mod lowering;
mod object;
mod platform;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use sycl_abi::table::ImageFormat;

use self::build_record::BuildRecord;
pub(crate) use self::failure::Failure;
use self::line::Line;
pub(crate) use self::linker::Linker;
use self::lowering::{Lowered, Request};
pub(crate) use self::platform::{Platform, System};
use crate::error::{Error, IoContext, Result};
use crate::report::Format;
use crate::settings::{self, Settings};
use crate::toolchain::{self, Toolchain};
use crate::wrapper::{BitcodeStore, Crates, Temporaries};
use crate::{folder, role, targets};

/// Holds a [`Link`] as JSON.
const VARIABLE: &str = "CARGO_SYCL_LINK";

/// A crate whose kernels are to be lowered, with those of its dependencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    /// What progress lines call it.
    pub(crate) name: String,
    pub(crate) formats: Vec<ImageFormat>,
    /// The files of its direct dependencies.
    pub(crate) externs: Vec<PathBuf>,
    /// The target tuple of its host code.
    pub(crate) platform: String,
    /// Where its standard library comes from.
    pub(crate) sysroot: PathBuf,
}

impl Program {
    /// Lowers the kernels in the crate's own `bitcode` and in its dependencies.
    pub(crate) fn lower(&self, settings: &Settings, bitcode: Vec<PathBuf>) -> Result<Lowered> {
        let request = Request {
            cache: Some(settings.tools.join("images").join(&settings.toolchain.identity)),
            dump: settings.dump.clone(),
            lines: settings.lines,
            ..self.request(&settings.toolchain, bitcode)?
        };
        lowering::run(&self.name, &request, settings.progress.as_deref())
    }

    /// The request that lowers this program with the LLVM of `toolchain`.
    fn request(&self, toolchain: &Toolchain, mut bitcode: Vec<PathBuf>) -> Result<Request> {
        let crates = Crates::reached_from(&self.externs)?;
        bitcode.extend(crates.bitcode()?);
        Ok(Request {
            llvm: toolchain.llvm.clone(),
            note: toolchain.note_if_untested(),
            bitcode,
            packages: crates.packages(),
            standard_libraries: toolchain::standard_libraries(&self.sysroot, &self.platform)?,
            formats: targets::for_platform(&self.formats, &self.platform),
            ..Request::default()
        })
    }
}

/// Which tool is compiling the program, which decides where files and errors go.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Output {
    /// The wrapper, which shows the [`Failure`] that it finds in the file `errors`.
    Cargo { out_dir: PathBuf, stem: String, store: BitcodeStore, errors: PathBuf },
    /// rustdoc, which gives each executable a folder of its own.
    Doctest,
}

/// The settings that the rustc wrapper passes to the linker wrapper.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) program: Program,
    pub(crate) linker: Linker,
    pub(crate) output: Output,
}

impl Link {
    /// Makes a rustc or rustdoc `command` link through [`run`].
    pub(crate) fn route(&self, settings: &Settings, command: &mut Command) -> Result<()> {
        let stand_in = role::install(&settings.tools.join(role::LINKER), self.linker.name())?;
        command.arg(format!("-Clinker={}", stand_in.display()));
        command.env(VARIABLE, serde_json::to_string(self)?);
        Ok(())
    }

    /// Whether rustc would have linked with the MinGW in its sysroot, which it no longer infers once it is routed.
    pub(crate) fn needs_own_mingw(&self, settings: &Settings) -> bool {
        let Program { platform, sysroot, .. } = &self.program;
        *platform == settings.toolchain.host
            && Platform::of(platform).is_ok_and(|it| it.system == System::MinGw)
            && self.linker.is_self_contained(&env::var_os("PATH").unwrap_or_default(), sysroot)
    }

    /// Lowers the kernels, and returns the real linker's command, with their images added to its `arguments`.
    fn command(&self, arguments: &[OsString]) -> Result<Lowered<Command>> {
        let platform = Platform::of(&self.program.platform)?;
        let mut command = Command::new(self.linker.find()?);
        // Without the variable there is room for the object's path, however near the line is to the system's limit.
        command.env_remove(VARIABLE).args(arguments).args(object::options(platform));
        Ok(self.images(&Line::parse(arguments)?, platform)?.map(|file| {
            command.arg(file);
            command
        }))
    }

    /// Lowers the kernels, and returns the object file that holds them.
    fn images(&self, line: &Line, platform: Platform) -> Result<Lowered<PathBuf>> {
        let (bitcode, folder) = match &self.output {
            Output::Cargo { out_dir, stem, store, .. } => {
                self.check_libraries(line)?;
                (store.bitcode_with(&Temporaries::find(out_dir, stem)?)?, store.folder())
            }
            Output::Doctest => {
                let executable = line.output().ok_or(Error::MissingValue("-o"))?;
                let folder = executable.parent().unwrap_or(executable);
                (Temporaries::all_bitcode_in(folder)?, folder)
            }
        };
        let file = folder.join("sycl-images.o");
        folder::remove(&file)?;
        let settings = Settings::inherited()?;
        Ok(match self.program.lower(&settings, bitcode)? {
            Ok(table) => {
                if let Output::Cargo { store, .. } = &self.output {
                    let (program, toolchain) = (self.program.clone(), settings.toolchain.clone());
                    BuildRecord { program, toolchain, store: store.clone() }
                        .save(&settings, &table)?;
                }
                fs::write(&file, object::with_table(&table, platform)?)
                    .while_trying("write", &file)?;
                Ok(file)
            }
            Err(reports) => Err(reports),
        })
    }

    /// Fails if the link line has an rlib that rustc found by itself, outside the standard library.
    fn check_libraries(&self, line: &Line) -> Result<()> {
        let crates = Crates::reached_from(&self.program.externs)?;
        let standard =
            toolchain::standard_libraries(&self.program.sysroot, &self.program.platform)?;
        line.rlibs()
            .filter(|rlib| !standard.iter().any(|file| file.file_name() == rlib.file_name()))
            .try_for_each(|rlib| crates.require(rlib))
    }
}

/// Links with the linker's `arguments`.
pub(crate) fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let link: Link = settings::from_variable(VARIABLE)?;
    let command = link.command(&arguments).unwrap_or_else(|error| Err(vec![error.into()]));
    match (command, &link.output) {
        (Ok(mut command), _) => {
            linker::exec(&mut command, Platform::of(&link.program.platform)?.system)
        }
        (Err(reports), Output::Cargo { errors, .. }) => {
            let failure = Failure::new(reports, &link.program.platform, &arguments);
            fs::write(errors, serde_json::to_vec(&failure)?).while_trying("write", errors)?;
            Ok(ExitCode::SUCCESS)
        }
        (Err(reports), Output::Doctest) => {
            reports.iter().for_each(|report| report.emit(Format::Human));
            Ok(ExitCode::FAILURE)
        }
    }
}
