//! The linker wrapper: lowers the program's kernels, and runs the real linker with their images added.

pub(crate) mod build_record;
pub(crate) mod lowering;
mod object;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};
use sycl_abi::table::ImageFormat;

use self::build_record::BuildRecord;
use self::lowering::{Lowered, Request};
use crate::error::{Error, IoContext, Result};
use crate::report::Format;
use crate::settings::{self, Settings};
use crate::toolchain::{self, Toolchain};
use crate::wrapper::{BitcodeStore, Crates, Temporaries};
use crate::{child, folder, os, role, targets};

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
    /// The wrapper, which shows the errors that it finds in the file `errors`.
    Cargo { out_dir: PathBuf, stem: String, errors: PathBuf },
    /// rustdoc, which gives each executable a folder of its own.
    Doctest,
}

/// The settings that the rustc wrapper passes to the linker wrapper.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) program: Program,
    /// The real linker.
    pub(crate) linker: PathBuf,
    pub(crate) output: Output,
}

impl Link {
    /// Makes a rustc or rustdoc `command` link through [`run`].
    pub(crate) fn route(&self, settings: &Settings, command: &mut Command) -> Result<()> {
        let name = self.linker.file_name().unwrap_or("cc".as_ref());
        let stand_in = role::install(&settings.tools.join(role::LINKER), name)?;
        command.arg(format!("-Clinker={}", stand_in.display()));
        command.env(VARIABLE, serde_json::to_string(self)?);
        Ok(())
    }

    /// Lowers the kernels, and returns the object file that holds them.
    fn images(&self, line: &[String]) -> Result<Lowered<PathBuf>> {
        let architecture = object::architecture(&self.program.platform)?;
        let (bitcode, folder) = match &self.output {
            Output::Cargo { out_dir, stem, errors } => {
                self.check_libraries(line)?;
                let temporaries = Temporaries::find(out_dir, stem)?;
                (BitcodeStore::of(out_dir, stem).bitcode_with(&temporaries)?, parent(errors))
            }
            Output::Doctest => {
                let executable = line.iter().skip_while(|word| *word != "-o").nth(1);
                let folder = parent(executable.ok_or(Error::MissingValue("-o"))?.as_ref());
                (Temporaries::all_bitcode_in(folder)?, folder)
            }
        };
        let file = folder.join("sycl-images.o");
        folder::remove(&file)?;
        let settings = Settings::inherited()?;
        Ok(match self.program.lower(&settings, bitcode)? {
            Ok(table) => {
                if let Output::Cargo { out_dir, stem, .. } = &self.output {
                    let (program, toolchain) = (self.program.clone(), settings.toolchain.clone());
                    BuildRecord {
                        program,
                        toolchain,
                        out_dir: out_dir.clone(),
                        stem: stem.clone(),
                    }
                    .save(&settings, &table)?;
                }
                fs::write(&file, object::with_table(&table, architecture)?)
                    .while_trying("write", &file)?;
                Ok(file)
            }
            Err(reports) => Err(reports),
        })
    }

    /// Fails if the link line has an rlib that rustc found by itself, outside the standard library.
    fn check_libraries(&self, line: &[String]) -> Result<()> {
        let crates = Crates::reached_from(&self.program.externs)?;
        let standard =
            toolchain::standard_libraries(&self.program.sysroot, &self.program.platform)?;
        line.iter()
            .filter(|word| word.ends_with(".rlib") && !word.starts_with('-'))
            .map(Path::new)
            .filter(|rlib| !standard.iter().any(|file| file.file_name() == rlib.file_name()))
            .try_for_each(|rlib| crates.require(rlib))
    }
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Links with the linker's `arguments`.
pub(crate) fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let link: Link = settings::from_variable(VARIABLE)?;
    let line: Vec<_> = arguments.iter().map(|word| word.display().to_string()).collect();
    let images = link.images(&line).unwrap_or_else(|error| Err(vec![error.into()]));
    match (images, &link.output) {
        (Ok(file), _) => {
            let linker = os::on_path(&link.linker).while_trying("run", &link.linker)?;
            child::exec(Command::new(linker).args(arguments).arg(file))
        }
        (Err(reports), Output::Cargo { errors, .. }) => {
            // A failure here would have rustc print the link line. The wrapper fails in its place.
            fs::write(errors, serde_json::to_vec(&reports)?).while_trying("write", errors)?;
            Ok(ExitCode::SUCCESS)
        }
        (Err(reports), Output::Doctest) => {
            reports.iter().for_each(|report| report.emit(Format::Human));
            Ok(ExitCode::FAILURE)
        }
    }
}
