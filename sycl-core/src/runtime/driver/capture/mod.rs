//! Records one launch for `cargo sycl repro`; see [`sycl_abi::capture`].
//!
//! The recorder stands between the runtime and the back end, and only in a process that the command
//! started. So it sees what the driver sees, and costs other programs nothing.

mod reachable;
mod wrapper;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use sycl_abi::capture::{self, Capture, Launch, Message, Moment, Request, contents_file};
use sycl_hal::{Kernel, KernelSource, Result, Stream};

use self::wrapper::{Allocations, Recording};
use crate::runtime::driver::DeviceDescriptor;

static SESSION: LazyLock<Option<Session>> = LazyLock::new(Session::requested);

/// Whether the command has asked this process for a launch.
pub(crate) fn is_requested() -> bool {
    SESSION.is_some()
}

/// `driver`, behind a recorder if the command has asked this process for a launch.
pub(crate) fn if_requested(
    device: &'static DeviceDescriptor,
    driver: Box<dyn sycl_hal::Device>,
) -> Box<dyn sycl_hal::Device> {
    let Some(session) = SESSION.as_ref() else { return driver };
    match device.catalog.find(session.request.kernel) {
        Ok(Some(wanted)) if device.info.image_format.is_some() => {
            Box::new(Recording::new(driver, session, device, wanted))
        }
        _ => driver,
    }
}

struct Session {
    folder: PathBuf,
    request: Request,
    /// Of the wanted kernel, on all devices.
    launches: AtomicU64,
}

impl Session {
    fn requested() -> Option<Self> {
        let folder = PathBuf::from(env::var_os(capture::VARIABLE)?);
        let request = Request::decode(&fs::read(folder.join(Request::FILE)).ok()?)?;
        Some(Self { folder, request, launches: AtomicU64::new(0) })
    }

    /// The program goes on if this fails, and the command finds the file missing.
    fn write(&self, name: &str, contents: &[u8]) {
        let file = self.folder.join(name);
        if let Err(cause) = fs::write(&file, contents) {
            eprintln!("sycl: cannot write {}: {cause}", file.display());
        }
    }

    fn save(&self, capture: &Capture) {
        self.write(Capture::FILE, &capture.encode());
    }

    /// Has the driver compile the wanted kernel. If it refuses or crashes, that is what is captured.
    fn load(
        &self,
        driver: &dyn sycl_hal::Device,
        device: &'static DeviceDescriptor,
        source: &KernelSource<'_>,
    ) -> Result<(Box<dyn Kernel>, Capture)> {
        let mut capture = Capture {
            selector: device.selector(),
            device: device.info.name.clone(),
            driver: device.info.driver.clone(),
            image: source.image.clone(),
            group_size: source.group_size,
            local_bytes: source.local_bytes,
            specialised: source.specialised.into(),
            launch: None,
            answer: None,
        };
        if !self.folder.join(Request::FILE).exists() {
            return Ok((driver.load(source)?, capture));
        }
        self.save(&capture);
        let kernel = driver.load(source);
        capture.answer = Some(kernel.as_ref().map(drop).map_err(ToString::to_string));
        self.save(&capture);
        if kernel.is_err() {
            self.claim();
        }
        Ok((kernel?, capture))
    }

    /// Counts a launch of the wanted kernel, and says whether to record it.
    fn is_due(&self) -> bool {
        self.launches.fetch_add(1, Ordering::Relaxed) + 1 == self.request.launch && self.claim()
    }

    /// True only once, among all the processes that the program starts.
    fn claim(&self) -> bool {
        fs::remove_file(self.folder.join(Request::FILE)).is_ok()
    }

    /// Launches `kernel` between two copies of all the memory that it can reach.
    ///
    /// # Safety
    /// As for [`Stream::launch`], and `allocations` are those of the stream's device.
    unsafe fn record(
        &self,
        stream: &mut dyn Stream,
        allocations: &Allocations,
        (kernel, mut capture): (&dyn Kernel, Capture),
        groups: [u32; 3],
        words: &[u64],
    ) -> Result<()> {
        stream.mark(false)?.wait()?;
        // SAFETY: the caller's promise, and the stream is idle.
        let reach = unsafe { reachable::of(stream, allocations, &capture.image, words) }?;
        let copy = |stream: &mut dyn Stream, moment| {
            reach.blocks.iter().enumerate().try_for_each(|(index, block)| {
                // SAFETY: the caller's promise, and the stream is idle.
                self.write(&contents_file(index, moment), &unsafe { block.contents(stream) }?);
                Ok(())
            })
        };
        copy(stream, Moment::Before)?;
        let (parameters, buffers) = (reach.parameters.clone(), reach.buffers.clone());
        (capture.launch, capture.answer) = (Some(Launch { groups, parameters, buffers }), None);
        self.save(&capture);

        // SAFETY: the caller's promise.
        let answer = unsafe { stream.launch(kernel, groups, words) }
            .and_then(|()| stream.mark(false)?.wait())
            .and_then(|()| copy(stream, Moment::After));
        capture.answer = Some(answer.clone().map_err(|cause| cause.to_string()));
        self.save(&capture);
        answer
    }
}
