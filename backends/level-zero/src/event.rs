//! Events, which implement [`Marker`], and the event pools from which they are reused.

use std::sync::Arc;
use std::time::Duration;

use level_zero_sys::*;
use parking_lot::Mutex;
use sycl_hal::usm::{self, pointer};
use sycl_hal::{Marker, Result, downcast};

use crate::api::{Handle, call, create};
use crate::device::Context;
use crate::error;
use crate::memory::Memory;

const POOL_EVENTS: u32 = 64;

/// How long a wait blocks before it checks whether the device is lost.
const WAIT_TIMEOUT_NANOSECONDS: u64 = 1_000_000_000;

/// An event of the driver's, and a word of host memory for the time at which it is signalled.
#[derive(Clone, Copy)]
struct Slot {
    handle: Handle<_ze_event_handle_t>,
    time: Handle<u64>,
}

/// The event pools of one stream, and their free events.
pub(crate) struct EventAllocator {
    context: Arc<Context>,
    pools: Mutex<Vec<Pool>>,
    free: Mutex<Vec<Slot>>,
}

impl EventAllocator {
    pub(crate) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), pools: Mutex::default(), free: Mutex::default() })
    }

    /// An event that is not signalled.
    pub(crate) fn take(self: &Arc<Self>) -> Result<Arc<Event>> {
        let mut free = self.free.lock();
        loop {
            if let Some(slot) = free.pop() {
                return Ok(Arc::new(Event { events: self.clone(), slot }));
            }
            let pool = Pool::new(&self.context)?;
            free.extend(&pool.slots);
            self.pools.lock().push(pool);
        }
    }
}

struct Pool {
    context: Arc<Context>,
    handle: Handle<_ze_event_pool_handle_t>,
    times: Memory,
    slots: Vec<Slot>,
}

impl Pool {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let Context { api, mut gpu, handle: Handle(context_handle) } = **context;
        let times = Memory::new(context, usm::Kind::Host, POOL_EVENTS as usize * size_of::<u64>())?;
        let description = ze_event_pool_desc_t {
            stype: ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: POOL_EVENTS,
            ..Default::default()
        };
        // SAFETY: the description states its type, and there is one device.
        let handle = unsafe {
            create!(api, zeEventPoolCreate(context_handle, &description, 1, &mut gpu.handle.0))
        }?;
        let mut pool = Self { context: context.clone(), handle, times, slots: Vec::new() };
        for index in 0..POOL_EVENTS {
            // These scopes make what came before an event visible to the host and to other engines.
            let description = ze_event_desc_t {
                stype: ZE_STRUCTURE_TYPE_EVENT_DESC,
                index,
                signal: ZE_EVENT_SCOPE_FLAG_HOST,
                wait: ZE_EVENT_SCOPE_FLAG_HOST,
                ..Default::default()
            };
            // SAFETY: the index is within the pool, and has no event yet.
            let handle = unsafe { create!(api, zeEventCreate(handle.0, &description)) }?;
            let time = pointer(&pool.times, 0).cast::<u64>().wrapping_add(index as usize);
            pool.slots.push(Slot { handle, time: Handle(time) });
        }
        Ok(pool)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let api = self.context.api;
        // SAFETY: they are ours, and no `Event` is left to use them.
        unsafe {
            self.slots.iter().for_each(|slot| _ = (api.zeEventDestroy)(slot.handle.0));
            (api.zeEventPoolDestroy)(self.handle.0);
        }
    }
}

/// An event, which is reset and reused when dropped. So whoever appends a command that names it must
/// keep it until that command is done.
pub(crate) struct Event {
    events: Arc<EventAllocator>,
    slot: Slot,
}

impl Event {
    pub(crate) fn handle(&self) -> ze_event_handle_t {
        self.slot.handle.0
    }

    /// Where the device is to write the time, if this is a timed marker.
    pub(crate) fn time(&self) -> *mut u64 {
        self.slot.time.0
    }
}

impl Marker for Event {
    fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is live.
        match unsafe { (self.events.context.api.zeEventQueryStatus)(self.handle()) } {
            ZE_RESULT_NOT_READY => Ok(false),
            result => error::check("zeEventQueryStatus", result).map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        let Context { api, handle: context, .. } = *self.events.context;
        loop {
            // SAFETY: the event and the context are live.
            unsafe {
                match (api.zeEventHostSynchronize)(self.handle(), WAIT_TIMEOUT_NANOSECONDS) {
                    // A device that is lost signals nothing, and the wait need not say so.
                    ZE_RESULT_NOT_READY => call!(api, zeContextGetStatus(context.0))?,
                    result => return error::check("zeEventHostSynchronize", result),
                }
            }
        }
    }

    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration> {
        let gpu = &self.events.context.gpu;
        // SAFETY: both events are reached, so the device has written their times.
        let [start, end] =
            [downcast::<Self>(start), self].map(|event| unsafe { event.time().read() });
        Ok(elapsed(start, end, gpu.timestamp_bits, gpu.ticks_per_second))
    }
}

/// The time between two readings of a clock of so many `bits`, which may have wrapped once.
fn elapsed(start: u64, end: u64, bits: u32, ticks_per_second: u64) -> Duration {
    let ticks = end.wrapping_sub(start) & u64::MAX >> (64 - bits.clamp(1, 64));
    let nanoseconds = u128::from(ticks) * 1_000_000_000 / u128::from(ticks_per_second.max(1));
    Duration::from_nanos(nanoseconds.try_into().unwrap_or(u64::MAX))
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live, and no command that names it is unfinished.
        if unsafe { call!(self.events.context.api, zeEventHostReset(self.handle())) }.is_ok() {
            self.events.free.lock().push(self.slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_clock_may_wrap() {
        assert_eq!(elapsed((1 << 36) - 100, 92, 36, 19_200_000), Duration::from_micros(10));
    }
}
