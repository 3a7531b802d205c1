//! Events and their pools.

use std::time::Duration;

use level_zero_sys::*;

use crate::state::{
    CHANGED, CallError, CallResult, Handle, State, code, handle_call, handle_release, live,
    require, require_type,
};

pub(crate) struct Pool {
    pub(crate) context: Handle,
    count: u32,
    host_visible: bool,
}

pub(crate) struct Event {
    pub(crate) context: Handle,
    pub(crate) signalled: bool,
    pool: Handle,
    index: u32,
    host_visible: bool,
}

impl State {
    fn check_unused(&self, event: Handle) -> CallResult {
        let used =
            self.unfinished().any(|it| it.signal == Some(event) || it.waits.contains(&event));
        require(!used, "an event is reset or destroyed while a command names it")
    }

    fn event_status(&mut self, event: Handle) -> CallResult {
        let event = live(&mut self.events, event)?;
        require(event.host_visible, "the host watches an event that is not visible to it")?;
        if event.signalled { Ok(()) } else { Err(CallError::Failed(ZE_RESULT_NOT_READY)) }
    }
}

pub(crate) extern "C" fn create_pool(
    context: Handle,
    description: &ze_event_pool_desc_t,
    _devices: u32,
    _: *const Handle,
    pool: &mut Handle,
) -> ze_result_t {
    handle_call(|state| {
        state.check_context(context)?;
        require_type(description.stype, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC)?;
        let host_visible = description.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0;
        *pool = state.new_handle();
        state.pools.insert(*pool, Pool { context, count: description.count, host_visible });
        Ok(())
    })
}

pub(crate) extern "C" fn destroy_pool(pool: Handle) -> ze_result_t {
    handle_release(|state| {
        let is_empty = state.events.values().all(|event| event.pool != pool);
        require(is_empty, "a pool is destroyed before its events")?;
        require(state.pools.remove(&pool).is_some(), "the pool is not live")
    })
}

pub(crate) extern "C" fn create(
    pool: Handle,
    description: &ze_event_desc_t,
    event: &mut Handle,
) -> ze_result_t {
    handle_call(|state| {
        require_type(description.stype, ZE_STRUCTURE_TYPE_EVENT_DESC)?;
        let (&mut Pool { context, count, host_visible }, index) =
            (live(&mut state.pools, pool)?, description.index);
        let is_free = state.events.values().all(|other| (other.pool, other.index) != (pool, index));
        require(index < count && is_free, "an event's index is outside its pool, or taken")?;
        let host_visible = host_visible && description.signal & ZE_EVENT_SCOPE_FLAG_HOST != 0;
        *event = state.new_handle();
        state.events.insert(*event, Event { context, signalled: false, pool, index, host_visible });
        Ok(())
    })
}

pub(crate) extern "C" fn destroy(event: Handle) -> ze_result_t {
    handle_release(|state| {
        state.check_unused(event)?;
        require(state.events.remove(&event).is_some(), "the event is not live")
    })
}

pub(crate) extern "C" fn reset(event: Handle) -> ze_result_t {
    handle_release(|state| {
        state.check_unused(event)?;
        live(&mut state.events, event).map(|event| event.signalled = false)
    })
}

pub(crate) extern "C" fn status(event: Handle) -> ze_result_t {
    handle_call(|state| state.check_not_lost().and_then(|()| state.event_status(event)))
}

/// Never says that the device is lost, which the specification does not demand of it.
pub(crate) extern "C" fn synchronize(event: Handle, nanoseconds: u64) -> ze_result_t {
    let is_pending = |state: &mut State| state.events.get(&event).is_some_and(|it| !it.signalled);
    let limit = Duration::from_nanos(nanoseconds);
    let waited = CHANGED.wait_timeout_while(State::lock(), limit, is_pending);
    code(waited.expect("a panic in a driver aborts").0.event_status(event))
}
