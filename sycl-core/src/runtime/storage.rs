//! A buffer's bytes: where current copies are, and whether they can be trusted.

use std::mem::MaybeUninit;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::memory::Memory;
use super::{Context, Outcome, Ticket, bytes};
use crate::error::error;
use crate::{Error, Result};

/// A buffer without its types.
pub(crate) struct Storage {
    /// `usize::MAX` if the true size overflows, which no memory can hold.
    pub(crate) bytes: usize,
    pub(super) align: usize,
    state: Mutex<State>,
}

/// Unless it is tainted, the contents are in the origin, or in a current replica, or both.
pub(super) struct State {
    origin: Origin,
    replicas: SmallVec<[Replica; 1]>,
    /// The last command that wrote the buffer.
    writer: Option<Ticket>,
    /// What that command's failure would be. While it is pending, it is on the writer's device.
    taint: Option<Arc<Outcome>>,
}

/// The contents, as the host has them.
pub(crate) enum Origin {
    Nowhere,
    /// These bytes, over and over. They are not written out until they are needed.
    Pattern(Box<[u8]>),
    Host(Box<dyn HostBytes>),
}

/// Memory on the host, of whatever type it came as.
pub(crate) trait HostBytes: Send {
    /// The start of as many bytes as the storage has.
    fn start(&mut self) -> *mut u8;
}

impl<T: Copy + Send> HostBytes for Vec<T> {
    fn start(&mut self) -> *mut u8 {
        self.as_mut_ptr().cast()
    }
}

/// A buffer's memory on one device. It stays until the buffer is dropped, so its address does.
struct Replica {
    memory: Memory,
    is_current: bool,
}

#[cold]
pub(crate) fn no_host_memory(bytes: usize) -> Error {
    error!(OutOfMemory, "the host has no room for the {bytes} bytes of a buffer")
}

impl Storage {
    pub(crate) fn new(bytes: usize, align: usize, origin: Origin) -> Self {
        let state = State { origin, replicas: SmallVec::new(), writer: None, taint: None };
        Self { bytes, align, state: Mutex::new(state) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The buffer's address on a device, where it gets memory the first time.
    pub(crate) fn address_on(&self, context: &'static Context) -> Result<u64> {
        let replicas = &mut self.lock().replicas;
        if let Some(replica) = replicas.iter().find(|replica| replica.memory.context.is(context)) {
            return Ok(replica.memory.address);
        }
        let memory = Memory::reclaiming(context, self.bytes, self.align)?;
        let address = memory.address;
        replicas.push(Replica { memory, is_current: false });
        Ok(address)
    }

    /// Waits for the buffer's writer and copies a range out.
    ///
    /// # Safety
    /// The range is whole elements within the buffer, and `to` is writable.
    pub(crate) unsafe fn read(&self, offset: usize, to: *mut u8, bytes: usize) -> Result<()> {
        // The long wait is made without the lock, so that other threads can submit meanwhile.
        let writer = self.lock().writer;
        writer.map_or(Ok(()), Ticket::wait)?;
        let mut state = self.lock();
        state.writer.map_or(Ok(()), Ticket::wait)?;
        state.taint.as_deref().map_or(Ok(()), Outcome::check)?;
        // SAFETY: the caller's promise, and the buffer is not tainted.
        unsafe { state.read(offset, to, bytes) }
    }

    /// Replaces a range in every current copy, after the work that is enqueued.
    ///
    /// # Safety
    /// The range is within the buffer, and `from` holds valid elements for it.
    pub(crate) unsafe fn write(&self, offset: usize, from: *const u8, bytes: usize) -> Result<()> {
        let state = &mut *self.lock();
        if !matches!(state.origin, Origin::Host(_)) {
            let is_on_device = state.current().next().is_some();
            state.origin =
                if is_on_device { Origin::Nowhere } else { state.on_host(self.bytes)? };
        }
        if let Origin::Host(host) = &mut state.origin {
            // SAFETY: the caller's promise.
            unsafe { host.start().add(offset).copy_from_nonoverlapping(from, bytes) };
        }
        let uploaded = state.current().try_for_each(|memory| {
            // SAFETY: the caller's promise, and the stream is the memory's own.
            memory
                .context
                .enqueue(|on, _| unsafe { memory.upload(&mut *on.stream, offset, from, bytes) })
        });
        match &uploaded {
            Ok(()) if bytes == self.bytes => state.taint = None,
            Ok(()) => {}
            Err(error) => state.taint = Some(Outcome::failed(error.clone())),
        }
        uploaded
    }
}

impl State {
    fn current(&self) -> impl Iterator<Item = &Memory> {
        self.replicas.iter().filter(|replica| replica.is_current).map(|replica| &replica.memory)
    }

    fn index_on(&self, context: &Context) -> usize {
        let index = self.replicas.iter().position(|replica| replica.memory.context.is(context));
        index.expect("a command's buffers got their memory as it was recorded")
    }

    pub(super) fn memory_on(&self, context: &Context) -> &Memory {
        &self.replicas[self.index_on(context)].memory
    }

    /// Readies the buffer for a command on `context` that reads it, and gives the outcome on which
    /// its contents depend. That is decided, or on the same device.
    pub(super) fn bring_to(&mut self, context: &'static Context) -> Result<Option<&Arc<Outcome>>> {
        if let Some(writer) = self.writer.filter(|writer| !writer.context.is(context)) {
            writer.wait()?;
        }
        if let Some(taint) = self.taint.as_deref().filter(|taint| !taint.is_pending()) {
            if taint.check().is_err() {
                return Ok(self.taint.as_ref());
            }
            self.taint = None;
        }
        let index = self.index_on(context);
        if !self.replicas[index].is_current {
            self.refresh(index)?;
        }
        Ok(self.taint.as_ref())
    }

    /// Notes that the command with `ticket` writes the buffer.
    pub(super) fn written(&mut self, ticket: Ticket, outcome: Option<Arc<Outcome>>) {
        for replica in &mut self.replicas {
            replica.is_current = replica.memory.context.is(ticket.context);
        }
        (self.origin, self.writer, self.taint) = (Origin::Nowhere, Some(ticket), outcome);
    }

    /// Notes that a command that was to write the buffer has failed.
    pub(super) fn spoil(&mut self, failure: Arc<Outcome>) {
        self.taint = Some(failure);
    }

    /// Makes a replica current. From another device, the contents come by way of the host.
    fn refresh(&mut self, index: usize) -> Result<()> {
        let bytes = self.replicas[index].memory.bytes;
        if matches!(self.origin, Origin::Nowhere) {
            self.origin = self.on_host(bytes)?;
        }
        let Replica { memory, is_current } = &mut self.replicas[index];
        // SAFETY: the stream is the memory's own, and the host's copy has the memory's size.
        memory.context.enqueue(|on, _| unsafe {
            match &mut self.origin {
                Origin::Pattern(pattern) => memory.fill(&mut *on.stream, pattern),
                Origin::Host(host) => memory.upload(&mut *on.stream, 0, host.start(), bytes),
                Origin::Nowhere => unreachable!("the contents were just brought to the host"),
            }
        })?;
        *is_current = true;
        Ok(())
    }

    /// A copy of the contents, which are so many `bytes`.
    fn on_host(&mut self, bytes: usize) -> Result<Origin> {
        let mut copy = Vec::<MaybeUninit<u8>>::new();
        copy.try_reserve_exact(bytes).map_err(|_| no_host_memory(bytes))?;
        // SAFETY: the vector has room for the whole buffer, and its elements need no initialising.
        unsafe {
            copy.set_len(bytes);
            self.read(0, copy.start(), bytes)?;
        }
        Ok(Origin::Host(Box::new(copy)))
    }

    /// Copies a range out. Only a tainted buffer can have no contents, and then nothing is copied.
    ///
    /// # Safety
    /// The range is whole elements within the buffer, and `to` is writable.
    unsafe fn read(&mut self, offset: usize, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise; a stream is its memory's own, and a pattern divides an element.
        unsafe {
            match &mut self.origin {
                Origin::Host(host) => to.copy_from_nonoverlapping(host.start().add(offset), bytes),
                Origin::Pattern(pattern) => bytes::repeat(pattern, to, bytes),
                Origin::Nowhere => {
                    if let Some(memory) = self.current().next() {
                        memory
                            .context
                            .with_stream(|stream| memory.download(stream, offset, to, bytes))?;
                    }
                }
            }
        }
        Ok(())
    }
}
