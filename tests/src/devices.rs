//! The devices under test.

use std::env;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use sycl::prelude::*;

use crate::skip;

/// Part of the error for a kernel that is refused on PoCL. No aspect tells a test of that lack beforehand.
const REFUSED_BARRIER: &str = "a work-group barrier, which PoCL miscompiles";

/// The one device that `SYCL_DEVICE` names, or else every device that this binary can run on.
///
/// # Panics
/// If a back end that `SYCL_TEST_REQUIRE` lists is not among them, or if CI lacks Vulkan, OpenCL or `cpu`.
pub fn under_test() -> &'static [Device] {
    static DEVICES: LazyLock<Result<Vec<Device>, String>> =
        LazyLock::new(|| panic::catch_unwind(select).map_err(|payload| panic_text(&*payload)));
    DEVICES.as_ref().unwrap_or_else(|reason| panic!("{reason}"))
}

fn is_one_chosen() -> bool {
    env::var_os("SYCL_DEVICE").is_some_and(|name| !name.is_empty())
}

fn select() -> Vec<Device> {
    let has = |devices: &[Device], backend: &str| {
        devices.iter().any(|device| device.backend().to_string().eq_ignore_ascii_case(backend))
    };
    let devices = if is_one_chosen() {
        vec![Queue::new().unwrap_or_else(|error| panic!("{error}")).device().clone()]
    } else {
        let (devices, others): (Vec<_>, _) =
            Device::all().into_iter().partition(Device::has_images);
        for device in others {
            skip::announce(&format!("{device}: no images for it; use `cargo sycl test`"));
        }
        for backend in ["vulkan", "opencl"].into_iter().filter(|name| !has(&devices, name)) {
            skip::missing(&format!("{backend}: it needs a driver, and `cargo sycl test`"));
        }
        if !has(&devices, "cpu") {
            skip::missing("cpu: it needs images for this processor, from `cargo sycl test`");
        }
        devices
    };
    let required = env::var("SYCL_TEST_REQUIRE").unwrap_or_default();
    for backend in required.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        assert!(
            has(&devices, backend),
            "SYCL_TEST_REQUIRE lists `{backend}`, but only {devices:?} run"
        );
    }
    devices
}

/// A queue on the device that is every other's reference.
pub fn host_queue() -> sycl::Result<Queue> {
    Queue::on(&Device::select("host")?)
}

/// Runs `test` with a new queue on each device under test.
///
/// # Panics
/// Once all have run, naming each device on which it failed.
#[track_caller]
pub fn on_each_device(test: impl Fn(&Queue) -> sycl::Result<()>) {
    run(&test, &[]);
}

/// Like [`on_each_device`], but announces and skips a device that lacks one of `aspects`.
#[track_caller]
pub fn on_devices_with(aspects: &[Aspect], test: impl Fn(&Queue) -> sycl::Result<()>) {
    run(&test, aspects);
}

#[track_caller]
fn run(test: &dyn Fn(&Queue) -> sycl::Result<()>, aspects: &[Aspect]) {
    let (caller, mut failures) = (panic::Location::caller(), Vec::new());
    for device in under_test() {
        if let Some(aspect) = aspects.iter().find(|&&aspect| !device.has(aspect)) {
            skip::announce(&format!("{caller} on {device}, which lacks {aspect:?}"));
            continue;
        }
        let reason = match panic::catch_unwind(AssertUnwindSafe(|| test(&Queue::on(device)?))) {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => format!("{:?}: {error}", error.kind()),
            Err(payload) => panic_text(&*payload),
        };
        if reason.contains(REFUSED_BARRIER) {
            skip::announce(&format!("{caller} on {device}: its barrier is refused"));
        } else {
            failures.push(format!("failed on {device}: {reason}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn panic_text(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").into()
}
