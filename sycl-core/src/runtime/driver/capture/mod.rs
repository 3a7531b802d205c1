//! Captures one launch and its memory for `cargo sycl repro`; see [`sycl_abi::capture`].
//!
//! In a process that the tool has started, a wrapper sits between the runtime and the back end, and
//! so sees exactly what the driver sees. Other processes have no wrapper and no overhead.

mod reachable;
mod wrapper;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use sycl_abi::capture::{self, Capture, Launch, Message, Request, SnapshotTime, contents_file};
use sycl_abi::table::Image;
use sycl_hal::{Kernel, KernelSource, Result, Stream};

use self::wrapper::{Allocations, CaptureDevice};
use crate::runtime::driver::DeviceDescriptor;

static SESSION: LazyLock<Option<Session>> = LazyLock::new(Session::requested);

/// Whether `cargo sycl repro` has asked this process to capture a launch.
pub(crate) fn is_requested() -> bool {
    SESSION.is_some()
}

/// Wraps `driver` if a capture is requested, and otherwise returns it unchanged.
pub(crate) fn if_requested(
    device: &'static DeviceDescriptor,
    driver: Box<dyn sycl_hal::Device>,
) -> Box<dyn sycl_hal::Device> {
    let Some(session) = SESSION.as_ref() else { return driver };
    match device.images.find(session.request.kernel) {
        Ok(Some(wanted)) if device.info.image_format.is_some() => {
            Box::new(CaptureDevice::new(driver, session, device, wanted))
        }
        _ => driver,
    }
}

struct Session {
    folder: PathBuf,
    request: Request,
    /// How often the requested kernel has been launched, on all devices.
    launches: AtomicU64,
}

impl Session {
    fn requested() -> Option<Self> {
        let folder = PathBuf::from(env::var_os(capture::VARIABLE)?);
        let request = Request::decode(&fs::read(folder.join(Request::FILE)).ok()?)?;
        Some(Self { folder, request, launches: AtomicU64::new(0) })
    }

    /// If this fails the program goes on, and the tool finds the file missing.
    fn write(&self, name: &str, contents: &[u8]) {
        let file = self.folder.join(name);
        if let Err(cause) = fs::write(&file, contents) {
            eprintln!("sycl: cannot write {}: {cause}", file.display());
        }
    }

    fn save(&self, capture: &Capture) {
        self.write(Capture::FILE, &capture.encode());
    }

    /// Has the driver compile the requested kernel. If it refuses or crashes, the capture records
    /// that.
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
            image: Image {
                code: source.image.code_with(source.known).into(),
                ..source.image.clone()
            },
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

    /// Counts a launch of the requested kernel, and returns whether it is the one to capture.
    fn is_due(&self) -> bool {
        self.launches.fetch_add(1, Ordering::Relaxed) + 1 == self.request.launch && self.claim()
    }

    /// Removes the request. It succeeds only once, among all the processes that the program starts.
    fn claim(&self) -> bool {
        fs::remove_file(self.folder.join(Request::FILE)).is_ok()
    }

    /// Launches `kernel`, and saves all the memory that it can reach, before and after.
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
        let reached = unsafe { reachable::find(stream, allocations, &capture.image, words) }?;
        let copy = |stream: &mut dyn Stream, moment| {
            reached.blocks.iter().enumerate().try_for_each(|(index, block)| {
                // SAFETY: the caller's promise, and the stream is idle.
                self.write(&contents_file(index, moment), &unsafe { block.contents(stream) }?);
                Ok(())
            })
        };
        copy(stream, SnapshotTime::Before)?;
        let (parameters, buffers) = (reached.parameters.clone(), reached.buffers.clone());
        (capture.launch, capture.answer) = (Some(Launch { groups, parameters, buffers }), None);
        self.save(&capture);

        // SAFETY: the caller's promise.
        let answer = unsafe { stream.launch(kernel, groups, words) }
            .and_then(|()| stream.mark(false)?.wait())
            .and_then(|()| copy(stream, SnapshotTime::After));
        capture.answer = Some(answer.clone().map_err(|cause| cause.to_string()));
        self.save(&capture);
        answer
    }
}
