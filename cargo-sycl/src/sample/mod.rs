//! The sample: two fixed kernels with known results, compiled from Rust source on the user's machine.
//! One tests a toolchain, and the other a driver.

mod functions;
pub(crate) mod self_test;

use std::process::Command;
use std::{env, fs};

use sycl_abi::table::{ImageFormat, Table};
use sycl_hal::BackendKind;

use self::self_test::SampleKernel;
use crate::devices::probe;
use crate::error::{IoContext, Result};
use crate::link::lowering::{self, Request};
use crate::toolchain::{self, Toolchain};
use crate::wrapper::{self, Temporaries};
use crate::{formats, targets};

const SOURCES: [(&str, &str); 2] =
    [("kernels.rs", include_str!("kernels.rs.in")), ("functions.rs", include_str!("functions.rs"))];

/// The table of the kernels' images for every target, or else what `toolchain` got wrong.
///
/// Only the CPU is sure to be there, so its images are run, and those for GPUs are only searched for a
/// constant.
pub(crate) fn build(toolchain: &Toolchain) -> Result<Result<Vec<u8>, String>> {
    let table = match lower(toolchain)? {
        Ok(table) => table,
        Err(reports) => return Ok(Err(reports.first().map(|it| it.summary()).unwrap_or_default())),
    };
    if let Some(format) = image_without_constant(&table)? {
        return Ok(Err(format!("its image for {format} has lost a constant")));
    }
    for (index, device) in probe::list(BackendKind::Cpu)?.into_iter().enumerate() {
        let tried = probe::try_kernel(BackendKind::Cpu, index, &table, SampleKernel::Toolchain)?;
        if let Err(trouble) = device.and(tried) {
            return Ok(Err(trouble.reason()));
        }
    }
    Ok(Ok(table))
}

fn lower(toolchain: &Toolchain) -> Result<lowering::Lowered> {
    let (rustc, folder) = (&toolchain.rustc, tempfile::tempdir());
    let folder = folder.while_trying("write in", env::temp_dir())?;
    for (name, text) in SOURCES {
        fs::write(folder.path().join(name), text).while_trying("write in", &folder)?;
    }
    // A debug build, since that has more of `core` in it.
    let mut compile = Command::new(rustc);
    compile
        .args(["--crate-name=sycl_abi", "--crate-type=lib", "--edition=2024"])
        .args(wrapper::BITCODE_FLAGS)
        .arg(wrapper::LINE_TABLES)
        .arg("--out-dir")
        .args([folder.path(), &folder.path().join(SOURCES[0].0)]);
    toolchain::output_of(&mut compile, rustc.display().to_string())?;
    let request = Request {
        llvm: toolchain.llvm.clone(),
        bitcode: Temporaries::all_bitcode_in(folder.path())?,
        standard_libraries: toolchain::standard_libraries(&toolchain.sysroot, &toolchain.host)?,
        formats: targets::for_platform(formats::ALL, &toolchain.host),
        ..Request::default()
    };
    lowering::run("the sample", &request, None)
}

/// The format of an image for GPUs that lacks the bits of [`functions::FACTOR`].
fn image_without_constant(table: &[u8]) -> Result<Option<ImageFormat>> {
    let kernel = Table::parse(table)?.find(SampleKernel::Toolchain.key())?;
    let mut images = kernel.iter().flat_map(|it| &it.variants).flat_map(|it| &it.images);
    let lacking = images.find(|image| {
        let contains = formats::info(image.format).contains_f32;
        contains.is_some_and(|contains| !contains(&image.code, functions::FACTOR))
    });
    Ok(lacking.map(|image| image.format))
}
