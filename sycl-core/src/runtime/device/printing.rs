//! Output of kernels that print: allocates its buffers, and writes the text to stdout and stderr
//! when the launch is retired. [`sycl_abi::output`] has the format.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::{env, slice};

use sycl_abi::output::{self, OutputHeader};
use sycl_abi::table::Kernel;
use sycl_hal::{Allocation, Stream};

use super::sync_point::SyncPoint;
use crate::error::{Result, error};

/// How many MiB one launch may print.
const VARIABLE: &str = "SYCL_PRINT_MIB";
const DEFAULT_MIB: u32 = 4;
const MAX_MIB: u32 = 1024;

/// The most launches whose text is still to be read. Beyond this, `submit` waits for them.
const MAX_PENDING: usize = 8;

const HEADER_BYTES: u64 = size_of::<OutputHeader>() as u64;

/// The output of one device's launches. It takes no memory until one prints.
#[derive(Default)]
pub(crate) struct Printer {
    /// Each with its launch's submission number, oldest first.
    pending: VecDeque<(u64, &'static Kernel, Output)>,
    spare: Vec<Output>,
}

impl Printer {
    /// Whether no launch has text that is still to be printed.
    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// The address of an empty output buffer. Enqueue the launch, then call
    /// [`end_launch`](Self::end_launch).
    #[cold]
    pub(crate) fn begin_launch(
        &mut self,
        stream: &mut dyn Stream,
        sync_point: SyncPoint,
        kernel: &'static Kernel,
    ) -> Result<u64> {
        let failed =
            sync_point.context.driver().error_during("making room for what a kernel prints");
        if self.pending.len() >= MAX_PENDING {
            stream.mark(false).and_then(|marker| marker.wait()).map_err(&failed)?;
            self.retire(u64::MAX);
        }
        let output = match self.spare.pop() {
            Some(output) => output,
            None => {
                let capacity = capacity(env::var(VARIABLE).ok().as_deref())?;
                Output::new(&**sync_point.context.driver(), capacity).map_err(&failed)?
            }
        };
        // SAFETY: the stream is the device's, and the output is kept until the submission is
        // retired.
        let address = unsafe { output.prepare(stream) };
        self.pending.push_back((sync_point.index.number, kernel, output));
        address.map_err(&failed)
    }

    /// If the latest launch prints to device memory, enqueues the copy of its text to mapped
    /// memory.
    #[cold]
    pub(crate) fn end_launch(&self, stream: &mut dyn Stream, sync_point: SyncPoint) -> Result<()> {
        let Some((_, _, Output { memory, on_device: Some(on_device), capacity })) =
            self.pending.back()
        else {
            return Ok(());
        };
        let bytes = HEADER_BYTES + u64::from(*capacity);
        // SAFETY: both have `bytes`, and are kept until the submission is retired.
        unsafe { stream.copy((&**on_device, 0), (&**memory, 0), bytes) }
            .map_err(sync_point.context.driver().error_during("fetching what a kernel prints"))
    }

    /// Prints the text of the launches up to the submission `number`, which are complete.
    pub(super) fn retire(&mut self, number: u64) {
        while let Some((_, kernel, output)) = self.pending.pop_front_if(|launch| launch.0 <= number)
        {
            output.drain(kernel);
            self.spare.push(output);
        }
    }
}

fn capacity(setting: Option<&str>) -> Result<u32> {
    let text = setting.unwrap_or_default();
    match if text.is_empty() { Ok(DEFAULT_MIB) } else { text.parse() } {
        Ok(mib @ 1..=MAX_MIB) => Ok(mib << 20),
        _ => Err(error!(
            InvalidLaunch,
            "{VARIABLE} is `{text}`; it takes a number from 1 to {MAX_MIB}"
        )),
    }
}

/// An output buffer in mapped memory: a header, then `capacity` bytes. Its methods are called only
/// while no launch uses it.
struct Output {
    memory: Box<dyn Allocation>,
    /// What the launch writes instead, if the device has no atomics on mapped memory.
    on_device: Option<Box<dyn Allocation>>,
    capacity: u32,
}

impl Output {
    fn new(driver: &dyn sycl_hal::Device, capacity: u32) -> sycl_hal::Result<Self> {
        let bytes = HEADER_BYTES + u64::from(capacity);
        let memory = driver.allocate_mapped(bytes)?;
        let on_device = (!driver.has_mapped_atomics()).then(|| driver.allocate(bytes));
        let output = Self { memory, on_device: on_device.transpose()?, capacity };
        output.reset();
        Ok(output)
    }

    /// Enqueues any clearing that the next launch on `stream` needs, and returns the address to
    /// give it.
    ///
    /// # Safety
    /// The stream is of its device, and `self` lives until that stream's work is complete.
    unsafe fn prepare(&self, stream: &mut dyn Stream) -> sycl_hal::Result<u64> {
        let Some(on_device) = self.on_device.as_deref() else { return Ok(self.memory.address()) };
        // SAFETY: the caller's promise. The ranges are whole words, and make up the allocation.
        unsafe {
            stream.copy((&*self.memory, 0), (on_device, 0), HEADER_BYTES)?;
            stream.fill(on_device, HEADER_BYTES, self.capacity.into(), 0)?;
        }
        Ok(on_device.address())
    }

    fn header(&self) -> *mut OutputHeader {
        self.memory.host_pointer().expect("the memory is mapped").cast().as_ptr()
    }

    fn reset(&self) {
        // SAFETY: the memory starts with room for a header, and no launch is using it.
        unsafe { self.header().write(OutputHeader { capacity: self.capacity, used: 0 }) }
    }

    fn drain(&self, kernel: &Kernel) {
        // SAFETY: the launch is done, and the slice is within the bytes that follow the header.
        let (used, fragments) = unsafe {
            let (used, start) = ((*self.header()).used, self.header().add(1).cast());
            (used, slice::from_raw_parts_mut(start, used.min(self.capacity) as usize))
        };
        // A closed stream is no fault of the command's, so the text is dropped.
        output::read(fragments, |stream, text| {
            _ = match stream {
                output::Stream::Stdout => io::stdout().write_all(text),
                output::Stream::Stderr => io::stderr().write_all(text),
            }
        });
        if used > self.capacity {
            _ = writeln!(
                io::stderr(),
                "warning: kernel `{}` printed more than fits in {} MiB, and the rest is lost; \
                 set {VARIABLE} to keep more",
                kernel.name,
                self.capacity >> 20
            );
        }
        fragments.fill(0);
        self.reset();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_a_whole_number_of_mib_within_the_limit() {
        let bytes = |setting| capacity(setting).map_err(|error| error.to_string());
        assert_eq!(
            [None, Some(""), Some("1024")].map(bytes),
            [Ok(4 << 20), Ok(4 << 20), Ok(1 << 30)]
        );
        for bad in ["0", "1025", "2M"] {
            assert!(bytes(Some(bad)).unwrap_err().contains("a number from 1 to 1024"));
        }
    }
}
