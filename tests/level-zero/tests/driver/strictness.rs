//! Checks that the mock driver catches misuse of Level Zero.

use std::ffi::c_void;
use std::os::unix::process::ExitStatusExt;
use std::ptr::null_mut;

use level_zero_sys::*;
use libloading::Library;

use crate::{in_children, passed};

/// Calls a function of the loader, whose type is given.
macro_rules! ze {
    ($session:expr, $name:ident: $ty:ty, $($argument:expr),*) => {
        // SAFETY: the type is the headers', and the driver checks what the tests get wrong.
        unsafe { $session.loader.get::<$ty>(stringify!($name)).unwrap().unwrap()($($argument),*) }
    };
}

/// A context, a list for kernels and one for copies that keep no order, and memory and events to use.
struct Session {
    loader: &'static Library,
    context: ze_context_handle_t,
    lists: [ze_command_list_handle_t; 2],
    events: [ze_event_handle_t; 3],
    on_device: *mut c_void,
    on_host: *mut c_void,
}

impl Session {
    fn new() -> Self {
        // SAFETY: the loader's initialisers ask nothing of this program.
        let loader = Box::leak(Box::new(unsafe { Library::new("libze_loader.so.1") }.unwrap()));
        let (context, lists, events, on_device, on_host) = Default::default();
        let mut it = Self { loader, context, lists, events, on_device, on_host };
        let (mut driver, mut device, mut pool) = Default::default();
        let ok = |result| assert_eq!(result, ZE_RESULT_SUCCESS);
        ok(ze!(it, zeInit: ze_pfnInit_t, 0));
        ok(ze!(it, zeDriverGet: ze_pfnDriverGet_t, &mut 1, &mut driver));
        ok(ze!(it, zeDeviceGet: ze_pfnDeviceGet_t, driver, &mut 1, &mut device));
        let stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC;
        let wanted = ze_context_desc_t { stype, ..Default::default() };
        ok(ze!(it, zeContextCreate: ze_pfnContextCreate_t, driver, &wanted, &mut it.context));
        for (list, ordinal) in it.lists.iter_mut().zip([1, 0]) {
            let stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
            let wanted = ze_command_queue_desc_t { stype, ordinal, ..Default::default() };
            ok(ze!(it, zeCommandListCreateImmediate: ze_pfnCommandListCreateImmediate_t,
                it.context, device, &wanted, list));
        }
        let (stype, flags) = (ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, ZE_EVENT_POOL_FLAG_HOST_VISIBLE);
        let wanted = ze_event_pool_desc_t { stype, flags, count: 3, ..Default::default() };
        ok(ze!(it, zeEventPoolCreate: ze_pfnEventPoolCreate_t,
            it.context, &wanted, 1, &mut device, &mut pool));
        for (event, index) in it.events.iter_mut().zip(0..) {
            let (stype, signal) = (ZE_STRUCTURE_TYPE_EVENT_DESC, ZE_EVENT_SCOPE_FLAG_HOST);
            let wanted = ze_event_desc_t { stype, index, signal, ..Default::default() };
            ok(ze!(it, zeEventCreate: ze_pfnEventCreate_t, pool, &wanted, event));
        }
        let stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC;
        let wanted = ze_device_mem_alloc_desc_t { stype, ..Default::default() };
        ok(ze!(it, zeMemAllocDevice: ze_pfnMemAllocDevice_t,
            it.context, &wanted, 64, 0, device, &mut it.on_device));
        let stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC;
        let wanted = ze_host_mem_alloc_desc_t { stype, ..Default::default() };
        ok(
            ze!(it, zeMemAllocHost: ze_pfnMemAllocHost_t, it.context, &wanted, 64, 0, &mut it.on_host),
        );
        it
    }

    /// Writes `word` to host memory from a list, once the first event is signalled.
    fn fill(&self, list: usize, word: u32) -> ze_result_t {
        ze!(self, zeCommandListAppendMemoryFill: ze_pfnCommandListAppendMemoryFill_t,
            self.lists[list], self.on_host, (&raw const word).cast(), 4, 4, null_mut(), 1,
            &mut { self.events[0] })
    }

    fn copy(&self, to: *mut c_void, from: *mut c_void, bytes: usize) -> ze_result_t {
        ze!(self, zeCommandListAppendMemoryCopy: ze_pfnCommandListAppendMemoryCopy_t,
            self.lists[0], to, from, bytes, null_mut(), 0, null_mut())
    }

    fn signal(&self, list: usize, event: usize) -> ze_result_t {
        ze!(self, zeCommandListAppendBarrier: ze_pfnCommandListAppendBarrier_t,
            self.lists[list], self.events[event], 0, null_mut())
    }
}

#[test]
fn forbidden_commands_are_refused() {
    let test = || {
        let it = Session::new();
        assert_eq!(it.signal(0, 2), ZE_RESULT_SUCCESS);
        let results = [
            it.copy(it.on_device, [0u8; 4].as_mut_ptr().cast(), 4),
            it.copy(it.on_device, it.on_host, 65),
            it.copy(it.on_device, it.on_device.wrapping_byte_add(4), 8),
            it.fill(1, 0),
            it.signal(0, 2),
        ];
        assert_eq!(results, [ZE_RESULT_ERROR_INVALID_ARGUMENT; 5]);
    };
    for said in in_children(&["discrete"], test).into_iter().map(passed) {
        assert_eq!(said.matches("forbidden by Level Zero").count(), 5, "{said}");
    }
}

#[test]
fn commands_that_nothing_orders_run_backwards() {
    let test = || {
        let it = Session::new();
        let results = [it.fill(0, 1), it.fill(0, 2), it.signal(0, 1), it.signal(1, 0)];
        assert_eq!(results, [ZE_RESULT_SUCCESS; 4]);
        ze!(it, zeEventHostSynchronize: ze_pfnEventHostSynchronize_t, it.events[1], u64::MAX);
        // SAFETY: it is host memory, and the fills are done.
        assert_eq!(unsafe { it.on_host.cast::<u32>().read() }, 1);
    };
    in_children(&["discrete"], test).into_iter().for_each(|child| _ = passed(child));
}

#[test]
fn freeing_memory_that_is_in_use_aborts() {
    let test = || {
        let it = Session::new();
        assert_eq!(it.fill(0, 1), ZE_RESULT_SUCCESS);
        ze!(it, zeMemFree: ze_pfnMemFree_t, it.context, it.on_host);
    };
    for child in in_children(&["discrete"], test) {
        assert_eq!(child.status.signal(), Some(libc::SIGABRT));
        assert!(String::from_utf8_lossy(&child.stderr).contains("freed while a command uses it"));
    }
}

#[test]
fn the_host_cannot_read_device_memory() {
    let test = || {
        let (it, (_reader, writer)) = (Session::new(), std::io::pipe().unwrap());
        // SAFETY: the system checks the address, and fails where this process would fault.
        let copied =
            |from| unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), from, 1) };
        assert_eq!([it.on_host, it.on_device].map(|memory| copied(memory)), [1, -1]);
    };
    in_children(&["discrete"], test).into_iter().for_each(|child| _ = passed(child));
}
