//! A mock Level Zero driver, which the real loader loads through `ZE_ENABLE_ALT_DRIVERS`.
//!
//! It runs kernels on the OpenCL CPU runtime, and is otherwise as strict as the specification allows:
//!
//! - The host cannot touch device memory, and the device takes no memory that the driver did not give.
//! - Commands run late, and in the reverse of their order wherever nothing orders them.
//! - What the specification forbids is refused, with the reason on stderr. Where the caller is likely
//!   to ignore the result, as when it frees something that is in use, the process aborts.
//! - What it allows but is known to go wrong with Intel's driver is done, with a `hazard` on stderr.
//!
//! `SYCL_TEST_LEVEL_ZERO` chooses the GPU that it imitates: `discrete`, `integrated` or `failing`.

mod device;
mod event;
mod executor;
mod list;
mod memory;
mod module;
mod state;

use level_zero_sys::{ZE_API_VERSION_1_10, ZE_RESULT_SUCCESS, ze_api_version_t, ze_result_t};

use self::device::GpuModel;

/// Exports the functions through which the loader gets the driver's dispatch tables. Each number is an
/// index in the table of that name in `ze_ddi.h`.
macro_rules! tables {
    ($($table:ident($version:pat) { $($place:literal $(if $condition:expr)? => $function:path),* $(,)? })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $table($version: ze_api_version_t, table: *mut *const ()) -> ze_result_t {
            $(if true $(&& $condition)? {
                // SAFETY: the table has this place in the version that the loader asks for.
                unsafe { table.add($place).write($function as *const ()) };
            })*
            ZE_RESULT_SUCCESS
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable(version) {
        0 => device::init,
        1 if version.min(GpuModel::get().api_version()) >= ZE_API_VERSION_1_10 => device::init_drivers,
    }
    zeGetDriverProcAddrTable(_) {
        0 => device::drivers,
        1 => device::api_version,
        2 => device::driver_properties,
        4 => device::extensions,
    }
    zeGetDeviceProcAddrTable(_) {
        0 => device::devices,
        2 => device::properties,
        3 => device::compute_properties,
        4 => device::module_properties,
        5 => device::engines,
        6 => device::memories,
        7 => device::memory_access,
    }
    zeGetContextProcAddrTable(_) {
        0 => device::create_context,
        1 => device::destroy_context,
        2 => device::context_status,
    }
    zeGetMemProcAddrTable(_) {
        0 => memory::allocate_shared,
        1 => memory::allocate_device,
        2 => memory::allocate_host,
        3 => memory::free,
    }
    zeGetCommandListProcAddrTable(_) {
        1 => list::create_immediate,
        2 => list::destroy,
        5 => list::append_timestamp,
        6 => list::append_barrier,
        8 => list::append_copy,
        9 => list::append_fill,
        22 => list::append_launch,
    }
    zeGetEventPoolProcAddrTable(_) { 0 => event::create_pool, 1 => event::destroy_pool }
    zeGetEventProcAddrTable(_) {
        0 => event::create,
        1 => event::destroy,
        3 => event::synchronize,
        4 => event::status,
        5 => event::reset,
    }
    zeGetModuleProcAddrTable(_) { 0 => module::create, 1 => module::destroy, 3 => module::native_binary }
    zeGetModuleBuildLogProcAddrTable(_) { 0 => module::destroy_log, 1 => module::read_log }
    zeGetKernelProcAddrTable(_) {
        0 => module::create_kernel,
        1 => module::destroy_kernel,
        3 => module::set_group_size,
        6 => module::set_argument,
        7 => module::set_indirect_access,
        10 => module::kernel_properties,
    }
}
