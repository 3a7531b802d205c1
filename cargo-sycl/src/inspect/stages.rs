//! Prints a kernel's IR after a stage of the compiler. A binary holds no IR, so the kernel is lowered
//! again from the bitcode that its build left.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use sycl_abi::table::{Kernel, Table};

use super::Binary;
use crate::error::{Error, IoContext, Result};
use crate::link::build_record::BuildRecord;
use crate::link::lowering;
use crate::report::{Format, Report};
use crate::{folder, shell};

/// The compiler's folder for the stages that all kernels go through together.
const SHARED_STAGES: &str = "program";

/// Prints the stage `wanted`, or else the names of all.
pub(super) fn print(
    path: &Path,
    binary: &Binary,
    kernel: &Kernel,
    wanted: Option<&str>,
) -> Result<ExitCode> {
    let dump = tempfile::tempdir().while_trying("write in", env::temp_dir())?;
    let mut request = BuildRecord::find(path, &binary.table)?.request()?;
    (request.dump, request.only) = (Some(dump.path().into()), Some(kernel.name.clone()));
    let table = match lowering::run(&path.display().to_string(), &request, None)? {
        Ok(table) => table,
        Err(reports) => {
            reports.iter().for_each(|report| report.emit(Format::Human));
            return Ok(ExitCode::FAILURE);
        }
    };
    let again =
        Table::parse(&table)?.find(kernel.key)?.ok_or_else(|| Error::NoBuild(path.into()))?;
    if again.variants != kernel.variants {
        Report::warning("these stages do not end in the images that the binary holds".into())
            .with_help("its crates were compiled again since it was linked: build it again")
            .emit(Format::Human);
    }

    let stages = stages(dump.path(), kernel)?;
    match wanted {
        None => stages.iter().try_for_each(|(name, _)| shell::print(format!("{name}\n")))?,
        Some(wanted) => {
            let found = stages.iter().find(|(name, _)| name == wanted);
            let (_, file) = found.ok_or_else(|| Error::NoSuchStage(wanted.into()))?;
            shell::print(fs::read(file).while_trying("read", file)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The name and the file of each stage of `kernel`, in order.
fn stages(dump: &Path, kernel: &Kernel) -> Result<Vec<(String, PathBuf)>> {
    // Kernels of one name are told apart by the end of their folders' names.
    let ending = format!("{:04x}", kernel.key.0[0] as u16);
    let own = folder::entries(dump)?.into_iter().filter(|it| !it.ends_with(SHARED_STAGES));
    let own = own.max_by_key(|folder| folder.to_string_lossy().ends_with(&ending));
    let mut files = Vec::new();
    for folder in [dump.join(SHARED_STAGES)].into_iter().chain(own) {
        files.extend(folder::entries(&folder)?);
    }
    let named = |file: PathBuf| {
        let (_number, name) = file.file_name()?.to_str()?.strip_suffix(".ll")?.split_once('-')?;
        Some((name.to_owned(), file))
    };
    Ok(files.into_iter().filter_map(named).collect())
}
