//! An immediate command list on one of the device's engines.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use level_zero_sys::*;
use parking_lot::Mutex;
use sycl_hal::exit::Drain;
use sycl_hal::{Marker, Result};

use crate::adapter::QueueGroup;
use crate::api::{Api, Handle, call, create};
use crate::device::Context;
use crate::event::{Event, EventAllocator};

/// Assigns the queues of a group round-robin, since lists on one queue wait behind each other.
pub(crate) struct RoundRobinQueues {
    group: QueueGroup,
    next: AtomicU32,
}

impl RoundRobinQueues {
    pub(crate) fn new(group: QueueGroup) -> Self {
        Self { group, next: AtomicU32::new(0) }
    }

    fn next_index(&self) -> u32 {
        self.next.fetch_add(1, Ordering::Relaxed) % self.group.queues
    }
}

pub(super) struct CommandList {
    context: Arc<Context>,
    events: Arc<EventAllocator>,
    list: Mutex<Handle<_ze_command_list_handle_t>>,
}

impl CommandList {
    pub(super) fn new(
        context: &Arc<Context>,
        events: &Arc<EventAllocator>,
        queues: &RoundRobinQueues,
    ) -> Result<Self> {
        let Context { api, gpu, handle: Handle(context_handle) } = **context;
        let description = ze_command_queue_desc_t {
            stype: ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
            ordinal: queues.group.ordinal,
            index: queues.next_index(),
            flags: if gpu.driver.has_in_order_lists() { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 },
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        // SAFETY: the description states its type, and the queue is one of the device's.
        let list = unsafe {
            create!(api, zeCommandListCreateImmediate(context_handle, gpu.handle.0, &description))
        }?;
        Ok(Self { context: context.clone(), events: events.clone(), list: Mutex::new(list) })
    }

    /// Appends a command with no barrier after it.
    pub(super) fn append(
        &self,
        command: impl FnOnce(&Api, ze_command_list_handle_t) -> Result<()>,
    ) -> Result<()> {
        command(self.context.api, self.list.lock().0)
    }

    /// Appends a command that later ones wait for.
    pub(super) fn append_in_order(
        &self,
        command: impl FnOnce(&Api, ze_command_list_handle_t) -> Result<()>,
    ) -> Result<()> {
        self.append(command)?;
        if self.context.gpu.driver.has_in_order_lists() {
            return Ok(());
        }
        // SAFETY: it names no event.
        self.append(|api, list| unsafe {
            call!(api, zeCommandListAppendBarrier(list, null_mut(), 0, null_mut()))
        })
    }

    /// Signals `event` after all commands so far.
    ///
    /// # Safety
    /// The event is kept until it is reached.
    pub(super) unsafe fn signal(&self, event: &Event) -> Result<()> {
        // SAFETY: the caller's promise.
        self.append(|api, list| unsafe {
            call!(api, zeCommandListAppendBarrier(list, event.handle(), 0, null_mut()))
        })
    }

    /// Holds later commands back until `event` is signalled.
    ///
    /// # Safety
    /// The event is kept until a later one of this list is reached.
    pub(super) unsafe fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the caller's promise.
        self.append(|api, list| unsafe {
            call!(api, zeCommandListAppendBarrier(list, null_mut(), 1, &mut event.handle()))
        })
    }
}

impl Drain for CommandList {
    /// Waiting fails only if the device is lost, and then no work is left.
    fn drain(&self) {
        // SAFETY: the event is waited for.
        let _ = self
            .events
            .take()
            .and_then(|end| unsafe { self.signal(&end) }.and_then(|()| end.wait()));
    }
}

impl Drop for CommandList {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and its stream has waited for its commands.
        unsafe { (self.context.api.zeCommandListDestroy)(self.list.lock().0) };
    }
}
