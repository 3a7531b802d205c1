//! `cargo sycl repro`: runs a program, and saves one launch as a *bundle*, a folder that reproduces it
//! without the program.

mod bundle;
mod description;
mod launch;
pub(crate) mod replay;
mod trace;

use std::ffi::OsString;
use std::fs;
use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use sycl_abi::capture::{self, Capture, Message, Request, SnapshotTime, Word, contents_file};
use sycl_abi::table::Kernel;

use self::bundle::{Address, Bundle, Folder, Parameter, Relocation};
use crate::error::{Error, IoContext, Result};
use crate::formats::{self, Replay, Specialisation};
use crate::inspect::Binary;
use crate::{child, folder, shell};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// An executable that `cargo sycl` built
    binary: PathBuf,
    /// The kernel: its number in the list of `inspect`, or part of its name
    #[arg(long, value_name = "KERNEL")]
    kernel: Option<String>,
    /// Which of the kernel's launches to keep
    #[arg(long, value_name = "NUMBER", default_value = "1")]
    launch: NonZero<u64>,
    /// The bundle: a folder that does not exist yet
    #[arg(long, short, value_name = "FOLDER", default_value = "sycl-repro")]
    output: PathBuf,
    /// The program's own arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let binary = Binary::read(&options.binary)?;
    let kernel = binary.one_kernel(options.kernel.as_deref(), "a bundle")?;
    let output = &options.output;
    if output.exists() {
        return Err(Error::OutputExists(output.clone()));
    }
    fs::create_dir_all(output).while_trying("create", output)?;
    let bundle = record(options, kernel).or_else(|error| folder::remove(output).and(Err(error)))?;
    let (name, device) = (&kernel.name, &bundle.device.id);
    let what = if bundle.launch.is_some() { "a launch" } else { "the image" };
    shell::status("Recorded", &format!("{what} of `{name}` on {device} in {}", output.display()));
    Ok(ExitCode::SUCCESS)
}

fn record(options: &Options, kernel: &Kernel) -> Result<Bundle> {
    // The program may change its folder, and a bare name would be looked for on `PATH`.
    let absolute = |path: &Path| path::absolute(path).while_trying("find", path);
    let (folder, launch) = (Folder(&options.output), options.launch.get());
    folder.write(Request::FILE, Request { kernel: kernel.key, launch }.encode())?;
    let mut program = Command::new(absolute(&options.binary)?);
    program.args(&options.arguments).env(capture::VARIABLE, absolute(folder.0)?);
    let status = child::run(&mut program)?;

    let capture = folder.read(Capture::FILE).ok().and_then(|bytes| Capture::decode(&bytes));
    let capture = capture.filter(|it| it.launch.is_some() || it.answer != Some(Ok(())));
    let capture = capture.ok_or_else(|| Error::NotLaunched {
        kernel: kernel.name.clone(),
        launch,
        status,
    })?;
    for file in [Request::FILE, Capture::FILE] {
        folder::remove(&folder.file(file)?)?;
    }
    let format = formats::info(capture.image.format);
    let replay = format.replay.ok_or(Error::NotReplayable(format.family))?;
    let bundle = convert(&folder, kernel, capture, &replay, status)?;
    folder.write(description::FILE, description::of(&bundle, &replay))?;
    folder.save(&bundle)?;
    Ok(bundle)
}

fn convert(
    folder: &Folder<'_>,
    kernel: &Kernel,
    capture: Capture,
    replay: &Replay,
    status: ExitStatus,
) -> Result<Bundle> {
    let Capture { image, group_size, local_bytes, specialised, .. } = capture;
    let (code, constants) = match replay.specialise {
        Some(specialise) => {
            let launch = Specialisation { group_size, local_bytes, constants: &specialised };
            (specialise(&image.code, &launch), Vec::new())
        }
        None => (image.code, specialised),
    };
    folder.write(replay.file, code)?;
    let failure = match capture.answer {
        Some(answer) => answer.err(),
        None => Some(format!("the process ended before the driver answered ({status})")),
    };
    let launch = capture.launch.map(|launch| convert_launch(folder, launch, failure.is_none()));
    Ok(Bundle {
        version: bundle::VERSION,
        written_by: concat!("cargo-sycl ", env!("CARGO_PKG_VERSION")).into(),
        kernel: bundle::Kernel {
            name: kernel.name.clone(),
            location: kernel.location.as_ref().map(ToString::to_string),
        },
        device: bundle::Device {
            id: capture.selector,
            name: capture.device,
            driver: capture.driver,
        },
        image: bundle::Image {
            target: image.format.to_string(),
            file: replay.file.into(),
            needs: image.needs.iter().map(|need| need.name().into()).collect(),
            group_size,
            local_bytes,
            constants,
            parameter_count: image.parameters.len(),
        },
        launch: launch.transpose()?,
        failure,
    })
}

fn convert_launch(
    folder: &Folder<'_>,
    launch: capture::Launch,
    finished: bool,
) -> Result<bundle::Launch> {
    let address = |capture::Address { buffer, offset }| Address { buffer, offset };
    let parameter = |word| match word {
        Word::Number(number) => Parameter::Number(number),
        Word::Address(place) => Parameter::Address(address(place)),
    };
    let keep_if = |wanted: bool, file: String| match wanted {
        true => Ok(Some(file)),
        false => folder::remove(&folder.file(&file)?).map(|()| None),
    };
    let buffer = |(index, buffer): (usize, capture::Buffer)| {
        let [before, after] =
            [SnapshotTime::Before, SnapshotTime::After].map(|at| contents_file(index, at));
        let contents = folder.read(&before)?;
        let relocation = |(at, place)| Relocation { at, address: address(place) };
        Ok(bundle::Buffer {
            bytes: buffer.bytes,
            mapped: buffer.mapped,
            after: keep_if(finished && folder.read(&after)? != contents, after)?,
            before: keep_if(contents.iter().any(|&byte| byte != 0), before)?,
            addresses: buffer.addresses.into_iter().map(relocation).collect(),
        })
    };
    Ok(bundle::Launch {
        groups: launch.groups,
        parameters: launch.parameters.into_iter().map(parameter).collect(),
        buffers: launch.buffers.into_iter().enumerate().map(buffer).collect::<Result<_>>()?,
    })
}
