//! Runs a kernel of the sample directly on a back end, without the runtime, and compares its results
//! with the host's.

use serde::{Deserialize, Serialize};
use sycl_abi::entry::KernelKey;
use sycl_abi::failure::{ABORTED, FailureRecord};
use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::{Kernel, Table};
use sycl_hal::{Adapter, KernelSource};

use super::functions::{PANIC_LINE, exercise, scramble};
use crate::devices::probe::ProbeError;

const ITEMS: u32 = 64;

/// More than the 65,535 iterations after which old lavapipe silently ends a loop.
const ROUNDS: u32 = 70_000;

/// Which of the sample's kernels to run, named for what it tests. The discriminant is the kernel's key.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum SampleKernel {
    /// A simple kernel that every device can run.
    Driver = 1,
    /// A kernel that uses much of the language.
    Toolchain = 2,
}

impl SampleKernel {
    pub(super) fn key(self) -> KernelKey {
        KernelKey([self as u64, 0])
    }
}

fn broken<T>(reason: impl Into<String>) -> Result<T, ProbeError> {
    Err(ProbeError::Broken(reason.into()))
}

/// Runs the kernel for `subject`, which is in `table`.
pub(crate) fn run(
    adapter: &dyn Adapter,
    table: &[u8],
    subject: SampleKernel,
) -> Result<(), ProbeError> {
    let Ok(Some(kernel)) = Table::parse(table).and_then(|table| table.find(subject.key())) else {
        return broken("the device compiler did not find it");
    };
    match subject {
        SampleKernel::Driver => test_driver(adapter, &kernel),
        SampleKernel::Toolchain => test_toolchain(adapter, &kernel),
    }
}

fn test_driver(adapter: &dyn Adapter, kernel: &Kernel) -> Result<(), ProbeError> {
    let (results, _) = launch(adapter, kernel, ROUNDS)?;
    let gives = |rounds| (0..).zip(results).all(|(id, result)| result == scramble(id, rounds));
    if gives(ROUNDS) {
        Ok(())
    } else if (65_530..65_540).any(gives) {
        broken("it silently ends a loop after 65,535 iterations, as old Mesa does")
    } else {
        broken("a kernel gives wrong results")
    }
}

fn test_toolchain(adapter: &dyn Adapter, kernel: &Kernel) -> Result<(), ProbeError> {
    let (results, record) = launch(adapter, kernel, ITEMS)?;
    let expected = |id| exercise(id, ITEMS).wrapping_sub(exercise(id ^ 1, ITEMS) >> 1);
    if record.site != 0 || (0..).zip(results).any(|(id, result)| result != expected(id)) {
        return broken(format!("it gives wrong results on the {}", adapter.info().name));
    }

    let last = ITEMS - 1;
    let (_, record) = launch(adapter, kernel, last)?;
    let site = record.site.checked_sub(1).and_then(|index| kernel.sites.get(index as usize));
    let Some(site) = site else { return broken("its panic goes unreported") };
    let message = site.message(&record.values);
    // A message that cannot be read is no reason to refuse a toolchain, but one that is misread is.
    let forms = [&*format!("item {last} of {last}"), "item _ of _", "_", ABORTED];
    let line = site.location.as_ref().map_or(0, |at| at.line);
    if !forms.contains(&&*message) || line != PANIC_LINE {
        return broken(format!(
            "its panic at line {PANIC_LINE} is read as `{message}` at line {line}"
        ));
    }
    Ok(())
}

type Results = [u32; ITEMS as usize];

fn launch(
    adapter: &dyn Adapter,
    kernel: &Kernel,
    number: u32,
) -> Result<(Results, FailureRecord), ProbeError> {
    let (format, general) = (adapter.info().image_format, kernel.variants.last());
    let image = general.and_then(|v| v.images.iter().find(|image| Some(image.format) == format));
    let (Some(variant), Some(image)) = (general, image) else {
        return broken("the device compiler made no image for it");
    };
    if let Some(need) = image.needs.iter().find(|&need| !adapter.info().features.contains(need)) {
        return Err(ProbeError::Unfit(format!("it lacks {need:?}")));
    }

    let device = adapter.open()?;
    let code = device.load(&KernelSource {
        name: "sample",
        image,
        group_size: [ITEMS, 1, 1],
        local_bytes: variant.local_bytes,
        specialised: &[],
        known: &[],
        cache: None,
    })?;
    let (mut results, mut failure): (Results, _) = ([0; _], FailureRecord::default());
    let (bytes, status_bytes) = (size_of_val(&results), 2 * size_of::<u32>() as u64);
    let (memory, status) = (device.allocate(bytes as u64)?, device.allocate(status_bytes)?);
    let record = device.allocate(size_of_val(&failure) as u64)?;
    let constants = device.allocate(image.constants.len().max(1) as u64)?;
    let header = LaunchHeader {
        status: status.address(),
        record: record.address(),
        constants: constants.address(),
        slot: 1,
        ..Default::default()
    };
    let arguments = [memory.address(), number.into()].map(u64::to_le_bytes).concat();
    let parameters: Vec<_> =
        image.parameters.iter().map(|&at| header.word(&arguments, at)).collect();
    let tables = image.constants.at(constants.address());
    let tables = tables.or_else(|error| broken(error.to_string()))?;

    let mut stream = device.stream()?;
    // SAFETY: the kernel and the allocations are this device's and outlive the downloads, which wait
    // for all before them. Each range is a whole allocation, and any bytes are a valid record. The one
    // group's `ITEMS` items write only `memory`, and read both their arguments as parameters.
    unsafe {
        stream.fill(&*memory, 0, bytes as u64, 0)?;
        stream.fill(&*status, 0, status_bytes, 0)?;
        stream.fill(&*record, 0, size_of_val(&failure) as u64, 0)?;
        if !tables.is_empty() {
            stream.upload(tables.as_ptr(), &*constants, 0, tables.len())?;
        }
        stream.launch(&*code, [1; 3], &parameters)?;
        stream.download(&*memory, 0, results.as_mut_ptr().cast(), bytes)?;
        stream.download(&*record, 0, (&raw mut failure).cast(), size_of::<FailureRecord>())?;
    }
    Ok((results, failure))
}
