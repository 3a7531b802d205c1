//! The capabilities that the runtime acts on, as the devices of this machine state them.

use sycl_backends::BACKENDS;
use sycl_hal::{BackendKind, DeviceType, PreferredGroups};

#[test]
fn each_device_states_the_capabilities_of_its_back_end() {
    let mut kinds = Vec::new();
    for backend in BACKENDS {
        for adapter in (backend.adapters)().into_iter().flatten().flatten() {
            let (kind, info) = (backend.kind, adapter.info());
            let is_opencl_cpu = kind == BackendKind::OpenCl && info.device_type == DeviceType::Cpu;
            assert_eq!(info.preferred_groups != PreferredGroups::Usual, is_opencl_cpu, "{kind}");
            assert_eq!(info.is_native_cpu, kind == BackendKind::Cpu, "{kind}");
            let names_mesa =
                info.sub_group_advice.is_some_and(|it| it.contains("Mesa has from 24.1"));
            assert_eq!(names_mesa, kind == BackendKind::Vulkan, "{kind}");
            kinds.push(kind);
        }
    }
    let drivers = [BackendKind::Vulkan, BackendKind::OpenCl];
    for kind in drivers.into_iter().filter(|kind| !kinds.contains(kind)) {
        assert!(std::env::var_os("CI").is_none(), "there is no {kind} device");
        eprintln!("SKIPPED: there is no {kind} device");
    }
}
