//! `cargo sycl profile`: runs a program, and shows where its devices' time went.

mod summary;
mod timeline;
mod trace;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, io};

use sycl_abi::profile::VARIABLE;
use tempfile::NamedTempFile;

use self::trace::Track;
use crate::error::{IoContext, Result};
use crate::report::{Format, Report};
use crate::{child, driver, folder, shell};

const HELP: &str = "\
Run a program, print the time of each kernel and transfer, and write a timeline

Usage: cargo sycl profile [--output <FILE>] [OPTIONS OF `cargo sycl run`] [-- <ARGUMENTS>...]
       cargo sycl profile [--output <FILE>] <BINARY> [-- <ARGUMENTS>...]

Options:
  --output <FILE>  The timeline, which Perfetto opens [default: sycl-profile.json]
";

/// `arguments` are those after the command's name.
pub(crate) fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let (mut output, mut rest) = (PathBuf::from("sycl-profile.json"), Vec::new());
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        match driver::option(&["--output"], &word, &mut words)? {
            Some((_, file)) => output = file.into(),
            None if word == "--help" || word == "-h" => {
                return shell::print(HELP).map(|()| ExitCode::SUCCESS);
            }
            None if word == "--" => rest.extend([word].into_iter().chain(&mut words)),
            None => rest.push(word),
        }
    }
    // A mistake in the file's name shows before a long run, and an old file stays until there is a new
    // one.
    let temporary = temporary_beside(&output).while_trying("write", &output)?;
    let records = tempfile::tempdir().while_trying("write in", env::temp_dir())?;
    let status = run_program(rest, records.path())?;
    report(records.path(), temporary, &output, status)?;
    drop(records);
    Ok(child::exit_like(status))
}

fn temporary_beside(output: &Path) -> io::Result<NamedTempFile> {
    if output.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let output = path::absolute(output)?;
    let folder = output.parent().unwrap_or(&output).canonicalize()?;
    // With the permissions of any new file, and not those of a temporary one.
    tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
}

fn run_program(arguments: Vec<OsString>, records: &Path) -> Result<ExitStatus> {
    match arguments.split_first() {
        Some((binary, rest)) if !binary.as_encoded_bytes().starts_with(b"-") => {
            // A bare name would be looked for on `PATH`.
            let binary = path::absolute(binary).while_trying("find", binary)?;
            let rest = rest.strip_prefix(&["--".into()]).unwrap_or(rest);
            child::run(Command::new(binary).args(rest).env(VARIABLE, records))
        }
        _ => driver::run_program(arguments, &[(VARIABLE, records)]),
    }
}

fn report(
    records: &Path,
    temporary: NamedTempFile,
    output: &Path,
    status: ExitStatus,
) -> Result<()> {
    let read = |file: &PathBuf| fs::read(file).while_trying("read", file);
    let files = folder::entries(records)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut tracks = Vec::new();
    for (process, file) in files.iter().enumerate() {
        tracks.extend(Track::all_in(file, process)?);
    }
    if tracks.is_empty() {
        // After a failure, cargo or the program has said why.
        if status.success() {
            Report::warning("the program ran no kernel and no transfer".into()).emit(Format::Human);
        }
        return Ok(());
    }
    shell::print(summary::of(&tracks))?;
    let write = || {
        let mut file = BufWriter::new(temporary.as_file());
        timeline::write(&tracks, &mut file).and_then(|()| file.flush())
    };
    write().while_trying("write", output)?;
    temporary.persist(output).map_err(io::Error::from).while_trying("write", output)?;
    shell::status("Wrote", &format!("the timeline {}; Perfetto opens it", output.display()));
    Ok(())
}
