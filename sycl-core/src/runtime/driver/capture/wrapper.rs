//! A device and a stream that forward to the real back end, track its allocations, and intercept
//! the kernel that is to be captured.

use std::any::Any;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sycl_abi::capture::Capture;
use sycl_abi::table;
use sycl_hal::{self as hal, Allocation, Kernel, KernelSource, Marker, Result, Stream};

use super::Session;
use crate::runtime::driver::DeviceDescriptor;

/// One of the real back end's allocations.
pub(super) struct Block {
    pub(super) inner: Box<dyn Allocation>,
    pub(super) bytes: u64,
    pub(super) mapped: bool,
}

impl Block {
    /// # Safety
    /// `stream` is the real one of this block's device, and has no unfinished work.
    pub(super) unsafe fn contents(&self, stream: &mut dyn Stream) -> Result<Vec<u8>> {
        let mut contents = vec![0; self.bytes as usize];
        let (to, bytes) = (contents.as_mut_ptr(), contents.len());
        // SAFETY: the caller's promise, and both sides have so many bytes.
        unsafe {
            match self.inner.host_pointer().filter(|_| self.mapped) {
                Some(from) => to.copy_from_nonoverlapping(from.as_ptr(), bytes),
                None => stream.download(&*self.inner, 0, to, bytes)?,
            }
        }
        Ok(contents)
    }
}

/// A device's blocks, by address.
#[derive(Default)]
pub(super) struct Allocations(Mutex<BTreeMap<u64, Weak<Block>>>);

impl Allocations {
    /// The live block that `address` lies in.
    pub(super) fn containing(&self, address: u64) -> Option<Arc<Block>> {
        let block = self.0.lock().range(..=address).rev().find_map(|(_, block)| block.upgrade())?;
        (address - block.inner.address() < block.bytes).then_some(block)
    }

    fn track(&self, block: Block) -> Box<dyn Allocation> {
        let (block, mut blocks) = (Arc::new(block), self.0.lock());
        blocks.retain(|_, block| block.strong_count() > 0);
        blocks.insert(block.inner.address(), Arc::downgrade(&block));
        Box::new(TrackedAllocation(block))
    }
}

struct TrackedAllocation(Arc<Block>);

impl Allocation for TrackedAllocation {
    fn address(&self) -> u64 {
        self.0.inner.address()
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.0.inner.host_pointer()
    }
}

fn inner(allocation: &dyn Allocation) -> &dyn Allocation {
    (allocation as &dyn Any)
        .downcast_ref::<TrackedAllocation>()
        .map_or(allocation, |it| &*it.0.inner)
}

/// The requested kernel, and what it was compiled from.
struct CapturedKernel(Box<dyn Kernel>, Capture);

impl Kernel for CapturedKernel {}

pub(super) struct CaptureDevice {
    inner: Box<dyn hal::Device>,
    session: &'static Session,
    device: &'static DeviceDescriptor,
    wanted: table::Kernel,
    allocations: Arc<Allocations>,
}

impl CaptureDevice {
    pub(super) fn new(
        inner: Box<dyn hal::Device>,
        session: &'static Session,
        device: &'static DeviceDescriptor,
        wanted: table::Kernel,
    ) -> Self {
        Self { inner, session, device, wanted, allocations: Arc::default() }
    }
}

impl hal::Device for CaptureDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(self.allocations.track(Block {
            inner: self.inner.allocate(bytes)?,
            bytes,
            mapped: false,
        }))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let inner = self.inner.allocate_mapped(bytes)?;
        Ok(self.allocations.track(Block { inner, bytes, mapped: true }))
    }

    fn has_mapped_atomics(&self) -> bool {
        self.inner.has_mapped_atomics()
    }

    fn private_memory(&self, group_size: [u32; 3]) -> Option<u64> {
        self.inner.private_memory(group_size)
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        // Names are not unique.
        let has_image = |variant: &table::Variant| variant.images.contains(source.image);
        if source.name != self.wanted.name || !self.wanted.variants.iter().any(has_image) {
            return self.inner.load(source);
        }
        let (kernel, capture) = self.session.load(&*self.inner, self.device, source)?;
        Ok(Box::new(CapturedKernel(kernel, capture)))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let (session, allocations) = (self.session, Arc::clone(&self.allocations));
        Ok(Box::new(CaptureStream { inner: self.inner.stream()?, session, allocations }))
    }

    fn native(&self) -> Option<hal::NativeDevice> {
        self.inner.native()
    }

    fn import(&self, address: u64) -> Option<Box<dyn Allocation>> {
        self.inner.import(address)
    }
}

struct CaptureStream {
    inner: Box<dyn Stream>,
    session: &'static Session,
    allocations: Arc<Allocations>,
}

impl Stream for CaptureStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.inner.upload(from, inner(to), offset, bytes) }
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.inner.download(inner(from), offset, to, bytes) }
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.inner.copy((inner(from.0), from.1), (inner(to.0), to.1), bytes) }
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.inner.fill(inner(to), offset, bytes, word) }
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let Self { inner, session, allocations } = self;
        // SAFETY: the caller's promise, and the allocations are of this stream's device.
        unsafe {
            match (kernel as &dyn Any).downcast_ref() {
                Some(CapturedKernel(kernel, capture)) if session.is_due() => {
                    let wanted = (&**kernel, capture.clone());
                    session.record(&mut **inner, allocations, wanted, groups, parameters)
                }
                Some(CapturedKernel(kernel, _)) => inner.launch(&**kernel, groups, parameters),
                None => inner.launch(kernel, groups, parameters),
            }
        }
    }

    fn with_native(&mut self, user: &mut dyn FnMut(hal::NativeStream)) -> Result<()> {
        self.inner.with_native(user)
    }

    fn flush(&mut self) -> Result<()> {
        self.inner.flush()
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        self.inner.mark(timed)
    }
}
