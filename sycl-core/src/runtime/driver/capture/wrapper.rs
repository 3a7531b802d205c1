//! A back end that passes each call on to another, and keeps track of its memory and kernels.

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
    pub(super) real: Box<dyn Allocation>,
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
            match self.real.host_pointer().filter(|_| self.mapped) {
                Some(from) => to.copy_from_nonoverlapping(from.as_ptr(), bytes),
                None => stream.download(&*self.real, 0, to, bytes)?,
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
    pub(super) fn around(&self, address: u64) -> Option<Arc<Block>> {
        let block = self.0.lock().range(..=address).rev().find_map(|(_, block)| block.upgrade())?;
        (address - block.real.address() < block.bytes).then_some(block)
    }

    fn track(&self, block: Block) -> Box<dyn Allocation> {
        let (block, mut blocks) = (Arc::new(block), self.0.lock());
        blocks.retain(|_, block| block.strong_count() > 0);
        blocks.insert(block.real.address(), Arc::downgrade(&block));
        Box::new(Tracked(block))
    }
}

struct Tracked(Arc<Block>);

impl Allocation for Tracked {
    fn address(&self) -> u64 {
        self.0.real.address()
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.0.real.host_pointer()
    }
}

fn real(allocation: &dyn Allocation) -> &dyn Allocation {
    (allocation as &dyn Any).downcast_ref::<Tracked>().map_or(allocation, |it| &*it.0.real)
}

/// The wanted kernel, and what it was compiled from.
struct Wanted(Box<dyn Kernel>, Capture);

impl Kernel for Wanted {}

pub(super) struct Recording {
    real: Box<dyn hal::Device>,
    session: &'static Session,
    device: &'static DeviceDescriptor,
    wanted: table::Kernel,
    allocations: Arc<Allocations>,
}

impl Recording {
    pub(super) fn new(
        real: Box<dyn hal::Device>,
        session: &'static Session,
        device: &'static DeviceDescriptor,
        wanted: table::Kernel,
    ) -> Self {
        Self { real, session, device, wanted, allocations: Arc::default() }
    }
}

impl hal::Device for Recording {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(self.allocations.track(Block { real: self.real.allocate(bytes)?, bytes, mapped: false }))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let real = self.real.allocate_mapped(bytes)?;
        Ok(self.allocations.track(Block { real, bytes, mapped: true }))
    }

    fn has_mapped_atomics(&self) -> bool {
        self.real.has_mapped_atomics()
    }

    fn private_memory(&self, group_size: [u32; 3]) -> Option<u64> {
        self.real.private_memory(group_size)
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        // Names are not unique.
        let has_image = |variant: &table::Variant| variant.images.contains(source.image);
        if source.name != self.wanted.name || !self.wanted.variants.iter().any(has_image) {
            return self.real.load(source);
        }
        let (kernel, capture) = self.session.load(&*self.real, self.device, source)?;
        Ok(Box::new(Wanted(kernel, capture)))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let (session, allocations) = (self.session, Arc::clone(&self.allocations));
        Ok(Box::new(RecordingStream { real: self.real.stream()?, session, allocations }))
    }

    fn native(&self) -> Option<hal::NativeDevice> {
        self.real.native()
    }

    fn adopt(&self, address: u64) -> Option<Box<dyn Allocation>> {
        self.real.adopt(address)
    }
}

struct RecordingStream {
    real: Box<dyn Stream>,
    session: &'static Session,
    allocations: Arc<Allocations>,
}

impl Stream for RecordingStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.real.upload(from, real(to), offset, bytes) }
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.real.download(real(from), offset, to, bytes) }
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.real.copy((real(from.0), from.1), (real(to.0), to.1), bytes) }
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.real.fill(real(to), offset, bytes, word) }
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let Self { real, session, allocations } = self;
        // SAFETY: the caller's promise, and the allocations are of this stream's device.
        unsafe {
            match (kernel as &dyn Any).downcast_ref() {
                Some(Wanted(kernel, capture)) if session.is_due() => {
                    let wanted = (&**kernel, capture.clone());
                    session.record(&mut **real, allocations, wanted, groups, parameters)
                }
                Some(Wanted(kernel, _)) => real.launch(&**kernel, groups, parameters),
                None => real.launch(kernel, groups, parameters),
            }
        }
    }

    fn lend(&mut self, user: &mut dyn FnMut(hal::NativeStream)) -> Result<()> {
        self.real.lend(user)
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        self.real.mark(timed)
    }
}
