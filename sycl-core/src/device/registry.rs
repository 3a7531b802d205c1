//! The devices of each back end. A driver is loaded when its devices are first asked for.

use std::sync::{LazyLock, OnceLock};

use sycl_backends::BACKENDS;
use sycl_backends::host::CheckLevel;
use sycl_hal::{Backend, BackendKind, Mask, exit};

use crate::error::error;
use crate::runtime::EmbeddedRegistry;
use crate::{Device, Result, fork};

static FOUND: [OnceLock<Vec<Result<Device>>>; BACKENDS.len()] =
    [const { OnceLock::new() }; BACKENDS.len()];

/// The devices of the `wanted` back ends, and the reason for each that is missing. A back end is
/// loaded only when the iterator comes to it.
pub(super) fn probe(
    wanted: impl Fn(BackendKind) -> bool,
) -> impl Iterator<Item = &'static Result<Device>> {
    let backends = BACKENDS.iter().zip(&FOUND).filter(move |(backend, _)| wanted(backend.kind));
    backends.flat_map(|(backend, found)| found.get_or_init(|| load(backend)))
}

/// Whether asking `kind` for its devices would load no driver.
pub(super) fn is_loaded(kind: BackendKind) -> bool {
    let mut backends = BACKENDS.iter().zip(&FOUND).filter(|(backend, _)| backend.kind == kind);
    backends.any(|(backend, found)| !backend.loads_driver || found.get().is_some())
}

/// The value of `SYCL_MASK`. Fails, so that there is no device, if that or `SYCL_CHECK` is not valid, or
/// in a forked child.
pub(super) fn mask() -> Result<Mask> {
    static MASK: LazyLock<Result<Mask>> =
        LazyLock::new(|| Mask::from_environment().map_err(|cause| error!(NoDevice, "{cause}")));
    fork::check()?;
    CheckLevel::requested().map_err(|cause| error!(NoDevice, "{cause}"))?;
    MASK.clone()
}

fn load(backend: &Backend) -> Vec<Result<Device>> {
    let kind = backend.kind;
    let mask = match mask() {
        Ok(mask) => mask,
        Err(cause) => return vec![Err(error!(NoDevice, "{kind}: {cause}"))],
    };
    if !backend.supports_checker && matches!(CheckLevel::requested(), Ok(Some(_))) {
        return vec![Err(error!(NoDevice, "{kind}: SYCL_CHECK runs kernels on the host alone"))];
    }
    let adapters = match (backend.adapters)() {
        Ok(adapters) if adapters.is_empty() => {
            return vec![Err(error!(NoDevice, "{kind}: the driver has no devices"))];
        }
        Ok(adapters) => adapters,
        Err(cause) => return vec![Err(error!(NoDevice, "{kind}: {cause}"))],
    };
    // A driver may start threads as it lists its devices.
    if backend.loads_driver {
        exit::skip_handlers_in_children();
        if let Err(error) = fork::watch() {
            return vec![Err(error)];
        }
    }
    let devices = adapters.into_iter().enumerate().map(|(index, adapter)| match adapter {
        Ok(adapter) => Ok(Device::new(kind, index, adapter, &mask, &EmbeddedRegistry)),
        Err(cause) => Err(error!(NoDevice, "{kind}:{index}: {cause}")),
    });
    devices.collect()
}
