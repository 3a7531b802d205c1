//! Builds the doctor's kernel, and runs it straight on a back end.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use sycl_abi::failure::FailureRecord;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::{Kernel, Table};
use sycl_hal::{Adapter, KernelSource};

use super::scramble::scramble;
use crate::devices::probe::Trouble;
use crate::error::{Error, IoContext, Result};
use crate::link::lowering::{self, Lowered, Request};
use crate::targets;
use crate::toolchain::{self, Toolchain};
use crate::wrapper::{self, Temporaries};

const SOURCE: &str = concat!(include_str!("kernel.rs.in"), include_str!("scramble.rs"));

const ITEMS: usize = 64;

/// More than the 65,535 iterations after which old lavapipe silently ends a loop.
const ROUNDS: u32 = 70_000;

/// The kernel's images, for every target.
pub(super) fn build(rustc: &Path, toolchain: &Toolchain) -> Result<Lowered> {
    let folder = tempfile::tempdir().while_trying("write in", env::temp_dir())?;
    let source = folder.path().join("kernel.rs");
    fs::write(&source, SOURCE).while_trying("write", &source)?;
    let output = Command::new(rustc)
        .args(["--crate-name=sycl_abi", "--crate-type=lib", "--edition=2024", "-O"])
        .args(wrapper::BITCODE_FLAGS)
        .arg(wrapper::LINE_TABLES)
        .arg("--out-dir")
        .args([folder.path(), &source])
        .output()
        .while_trying("run", rustc)?;
    if !output.status.success() {
        let output = String::from_utf8_lossy(&output.stderr).trim().into();
        return Err(Error::Tool { command: rustc.display().to_string(), output });
    }
    let request = Request {
        sysroot: toolchain.sysroot.clone(),
        bitcode: Temporaries::all_bitcode_in(folder.path())?,
        standard_libraries: toolchain::standard_libraries(&toolchain.sysroot, &toolchain.host)?,
        formats: targets::for_platform(&targets::ALL, &toolchain.host),
        ..Request::default()
    };
    lowering::run("the doctor", &request, None)
}

/// Runs the kernel in `table`, and compares its results with the host's.
pub(crate) fn run(adapter: &dyn Adapter, table: &[u8]) -> Result<(), Trouble> {
    let kernel = Table::parse(table).ok().and_then(|table| table.kernels().next()?.ok());
    let results = launch(adapter, kernel.as_ref())?;
    let gives = |rounds| (0..).zip(results).all(|(id, result)| result == scramble(id, rounds));
    if gives(ROUNDS) {
        return Ok(());
    }
    let stopped_early = (65_530..65_540).any(gives);
    Err(Trouble::Broken(match stopped_early {
        true => "it silently ends a loop after 65,535 iterations, as old Mesa does".into(),
        false => "a kernel gives wrong results".into(),
    }))
}

fn launch(adapter: &dyn Adapter, kernel: Option<&Kernel>) -> Result<[u32; ITEMS], Trouble> {
    let format = adapter.info().image_format;
    let general = kernel.and_then(|kernel| kernel.variants.last());
    let image = general.and_then(|v| v.images.iter().find(|image| Some(image.format) == format));
    let (Some(variant), Some(image)) = (general, image) else {
        return Err(Trouble::Broken("the device compiler made no image for it".into()));
    };

    let device = adapter.open()?;
    let code = device.load(&KernelSource {
        name: "doctor",
        image,
        group_size: [ITEMS as u32, 1, 1],
        local_bytes: variant.local_bytes,
        specialised: &[],
        cache: None,
    })?;
    let mut results = [0; ITEMS];
    let bytes = size_of_val(&results);
    let memory = device.allocate(bytes as u64)?;
    let status = device.allocate_mapped(2 * size_of::<u32>() as u64)?;
    let record = device.allocate_mapped(size_of::<FailureRecord>() as u64)?;
    let (status_address, record_address) = (status.address(), record.address());
    let header = LaunchHeader {
        status: status_address,
        record: record_address,
        slot: 1,
        ..Default::default()
    };
    let arguments = [memory.address(), ROUNDS.into()].map(u64::to_le_bytes).concat();
    let parameters: Vec<_> =
        image.parameters.iter().map(|&at| header.word(&arguments, at)).collect();

    let mut stream = device.stream()?;
    // SAFETY: the kernel and the allocations are this device's and outlive the download, which waits
    // for all before it. Each of the one group's `ITEMS` items writes one `u32` of `memory`, and
    // `results` has as many. The kernel reads both its arguments as parameters and has no constants.
    unsafe {
        stream.fill(&*memory, 0, bytes as u64, 0)?;
        stream.launch(&*code, [1; 3], &parameters)?;
        stream.download(&*memory, 0, results.as_mut_ptr().cast(), bytes)?;
    }
    Ok(results)
}
