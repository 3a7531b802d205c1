//! A stream: a worker thread that runs operations in order.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::{fmt, ptr, slice, thread};

use sycl_hal::host_memory::{at, stage};
use sycl_hal::{Allocation, ClosureLaunch, Error, Kernel, Marker, Result, Stream, ThreadMarker};

use crate::pool::Pool;
use crate::{check, device, launch, panics};

type Operation = Box<dyn FnOnce(&Pool) + Send>;

pub(crate) struct HostStream {
    operations: mpsc::Sender<Operation>,
    /// How many operations that touch memory the worker has not finished.
    unfinished: Arc<AtomicUsize>,
}

impl HostStream {
    pub(crate) fn start(pool: Arc<Pool>) -> Result<Self> {
        let (operations, inbox) = mpsc::channel::<Operation>();
        let work = move || {
            panics::install();
            inbox.into_iter().for_each(|operation| operation(&pool));
        };
        thread::Builder::new().name("sycl-host".into()).spawn(work).map_err(no_threads)?;
        Ok(Self { operations, unfinished: Arc::default() })
    }

    fn is_idle(&self) -> bool {
        self.unfinished.load(Ordering::Acquire) == 0
    }

    fn send(&self, operation: Operation) -> Result<()> {
        let stopped = |_| Error::Unavailable("the host device's worker has stopped".into());
        self.operations.send(operation).map_err(stopped)
    }

    fn push(&self, operation: impl FnOnce(&Pool) + Send + 'static) -> Result<()> {
        let unfinished = Arc::clone(&self.unfinished);
        unfinished.fetch_add(1, Ordering::Relaxed);
        self.send(Box::new(move |pool| {
            operation(pool);
            unfinished.fetch_sub(1, Ordering::Release);
        }))
    }
}

pub(crate) fn no_threads(cause: impl fmt::Display) -> Error {
    Error::Unavailable(format!("the host device cannot start its threads: {cause}"))
}

impl Stream for HostStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        let to = to.address() + offset;
        if self.is_idle() {
            check::note_write(to, bytes as u64);
            // SAFETY: both ranges are valid, and no work is using the device's.
            unsafe { ptr::copy_nonoverlapping(from, at(to), bytes) };
            return Ok(());
        }
        // SAFETY: the caller's range is valid.
        let staged = unsafe { stage(from, bytes) }?;
        self.push(move |_| {
            check::note_write(to, bytes as u64);
            // SAFETY: the device's range lives until a later marker, and the worker does one thing at a time.
            unsafe { ptr::copy_nonoverlapping(staged.as_ptr(), at(to), bytes) }
        })
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        self.mark(false)?.wait()?;
        // SAFETY: both ranges are valid, and no work is using the device's.
        unsafe { ptr::copy_nonoverlapping(at(from.address() + offset), to, bytes) };
        Ok(())
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        let (from, to) = (from.0.address() + from.1, to.0.address() + to.1);
        self.push(move |_| {
            check::note_copy(from, to, bytes);
            // SAFETY: the ranges are apart and live until a later marker.
            unsafe { ptr::copy_nonoverlapping(at::<u8>(from), at(to), bytes as usize) }
        })
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        let to = to.address() + offset;
        self.push(move |_| {
            check::note_write(to, bytes);
            // SAFETY: the range is whole, aligned words, and lives until a later marker.
            let words = unsafe { slice::from_raw_parts_mut(at(to), bytes as usize / 4) };
            words.fill(MaybeUninit::new(word));
        })
    }

    unsafe fn launch(&mut self, _: &dyn Kernel, _: [u32; 3], _: &[u64]) -> Result<()> {
        Err(device::runs_no_images())
    }

    unsafe fn call(&mut self, launch: ClosureLaunch) -> Result<()> {
        // SAFETY: the launch's memory lives until a later marker, and the worker does one thing at a time.
        self.push(move |pool| unsafe { launch::run(&launch, pool) })
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let marker = Arc::clone(marker);
        // A wait for one of this back end's markers cannot fail.
        self.push(move |_| _ = marker.wait())
    }

    fn mark(&mut self, _timed: bool) -> Result<Arc<dyn Marker>> {
        let marker = Arc::new(ThreadMarker::default());
        if self.is_idle() {
            marker.reach();
        } else {
            let marker = Arc::clone(&marker);
            self.send(Box::new(move |_| marker.reach()))?;
        }
        Ok(marker)
    }
}
