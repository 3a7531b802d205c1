//! Device selection: the default device, and the selectors that `SYCL_DEVICE` and `Device::select` take.

use std::fmt::Write;
use std::sync::OnceLock;

use super::registry;
use crate::error::error;
use crate::{BackendKind, Device, DeviceType, Error, Result};

const VARIABLE: &str = "SYCL_DEVICE";

/// The value of [`VARIABLE`], unless it is unset or empty.
fn requested() -> Option<String> {
    let value = std::env::var_os(VARIABLE)?.to_string_lossy().into_owned();
    (!value.trim().is_empty()).then_some(value)
}

/// The default device. Once it is set the program has asked for no particular back end, so any driver
/// may be loaded.
static BEST: OnceLock<Result<Device>> = OnceLock::new();

/// The device of `Queue::new`.
pub(crate) fn preferred() -> Result<Device> {
    registry::mask()?;
    if let Some(selector) = requested() {
        return select(&selector).map_err(|cause| error!(NoDevice, "{VARIABLE}: {cause}"));
    }
    let choose = || {
        let (device, warning) = best(registry::probe(|_| true).flatten().cloned())?;
        if let Some(warning) = warning {
            eprintln!("sycl: using {device}; {warning}");
        }
        Ok(device)
    };
    BEST.get_or_init(choose).clone()
}

/// Lower is better. The host back end is faster than a software driver such as lavapipe.
fn rank(device: &Device) -> u8 {
    match device.device_type() {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        _ if device.info().is_native_cpu => 2,
        _ if device.info().image_format.is_none() => 3,
        _ => 4,
    }
}

/// Whether two devices are one piece of hardware: a GPU under two back ends, or the processor with two
/// of its instruction sets.
fn is_same_hardware(a: &Device, b: &Device) -> bool {
    let uuid = |device: &Device| device.info().uuid.filter(|&uuid| uuid != [0; 16]);
    match a.backend() == b.backend() {
        true => a.info().is_native_cpu,
        false => uuid(a).is_some() && uuid(a) == uuid(b),
    }
}

/// One device for each piece of hardware. `devices` is in the order of preference of the back ends.
pub(super) fn distinct(devices: &[Device]) -> Vec<Device> {
    let is_best_view = |device: &&Device| {
        let views = devices.iter().filter(|&it| it == *device || is_same_hardware(it, device));
        views.min_by_key(|view| !view.has_images()) == Some(device)
    };
    devices.iter().filter(is_best_view).cloned().collect()
}

/// The best of `devices` that works, and why a better one was passed over.
fn best(devices: impl Iterator<Item = Device>) -> Result<(Device, Option<String>)> {
    let mut seen = Vec::new();
    for device in devices {
        // Drivers may disagree on what kind of GPU it is, and the native one must still win.
        let works = |native: &Device| native.has_images() && native.context().is_ok();
        if seen.iter().any(|native| is_same_hardware(native, &device) && works(native)) {
            continue;
        }
        // Nothing later can be better, so the other drivers need not be loaded.
        if rank(&device) == 0 && device.has_images() && device.context().is_ok() {
            return Ok((device, None));
        }
        seen.push(device);
    }
    seen.sort_by_key(rank);
    let mut passed_over = None;
    let mut last_failure = error!(NoDevice, "there is no device");
    for device in seen {
        let reason = match device.info().image_format.filter(|_| !device.has_images()) {
            // Plain `cargo` builds no CPU images, which is not worth a warning.
            Some(_) if device.info().is_native_cpu => continue,
            Some(format) => {
                device.images().formats()?;
                format!(
                    "this binary has no images for {device}: \
                     build it with `cargo sycl build --targets {format}`"
                )
            }
            None => match device.context() {
                Ok(_) => {
                    let better = passed_over.filter(|&(better, _)| better < rank(&device));
                    return Ok((device, better.map(|(_, reason)| reason)));
                }
                Err(failure) => {
                    last_failure = failure;
                    last_failure.to_string()
                }
            },
        };
        passed_over.get_or_insert((rank(&device), reason));
    }
    Err(last_failure)
}

#[derive(Debug, PartialEq)]
enum Selector<'a> {
    Backend(&'a str, Option<usize>),
    Name(&'a str),
}

impl<'a> Selector<'a> {
    /// `text` is in lower case. `None` if it is empty, or a back end's index is not a number. A back
    /// end's name is never taken as part of a device's.
    fn parse(text: &'a str) -> Option<Self> {
        match text.split_once(':') {
            Some((name, index)) if sycl_backends::find(name).is_some() => {
                Some(Self::Backend(name, Some(index.parse().ok()?)))
            }
            None if sycl_backends::find(text).is_some() => Some(Self::Backend(text, None)),
            _ => (!text.is_empty()).then_some(Self::Name(text)),
        }
    }

    fn may_be_in(&self, backend: BackendKind) -> bool {
        match self {
            Self::Backend(name, _) => backend.to_string() == *name,
            Self::Name(_) => true,
        }
    }

    fn matches(&self, device: &Device) -> bool {
        match *self {
            Self::Backend(_, index) => index.is_none_or(|index| index == device.descriptor().index),
            Self::Name(part) => {
                let target = device.info().image_format;
                is_in_name(part, device.name()) || target.is_some_and(|it| it.to_string() == part)
            }
        }
    }
}

/// `part` is in lower case. It may leave out the name's hyphens, as `avx512` does for `AVX-512`.
fn is_in_name(part: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains(part) || name.replace('-', "").contains(part)
}

pub(super) fn select(text: &str) -> Result<Device> {
    registry::mask()?;
    let lower = text.trim().to_lowercase();
    let found = Selector::parse(&lower).and_then(|selector| {
        let devices = registry::probe(|backend| selector.may_be_in(backend)).flatten();
        let matching = devices.filter(|device| selector.matches(device));
        matching.min_by_key(|device| (!device.has_images(), rank(device)))
    });
    found.cloned().ok_or_else(|| no_match(text))
}

/// Lists what is known without loading another driver, which the user may be avoiding.
fn no_match(text: &str) -> Error {
    let mut list = String::new();
    for found in registry::probe(registry::is_loaded) {
        // Writing to a string cannot fail.
        let _ = match found {
            Ok(device) => write!(list, "\n    {device}"),
            Err(reason) => write!(list, "\n    unavailable: {reason}"),
        };
    }
    error!(
        NoDevice,
        "no device matches {text:?}. The back ends that are loaded have:{list}\n\
         Name a back end (`cuda`, `level-zero`, `vulkan`, `opencl`, `cpu` or `host`) with an \
         optional `:index`, or part of a device's name. `cargo sycl devices` lists every device."
    )
}

/// A sentence that names the devices on which this binary can run and that are `suitable`.
pub(crate) fn alternatives(suitable: impl Fn(&Device) -> bool) -> String {
    let may_load = BEST.get().is_some();
    let devices = registry::probe(|backend| may_load || registry::is_loaded(backend)).flatten();
    let fitting = devices.filter(|device| device.has_images() && suitable(device));
    let unloaded =
        if may_load { "" } else { " `cargo sycl devices` lists other back ends' devices." };
    match fitting.map(Device::to_string).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => format!("No other device would do.{unloaded}"),
        names => format!("These would do, through {VARIABLE}: {names}.{unloaded}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::mock::Setup;

    fn gpu(device_type: DeviceType, has_images: bool) -> Device {
        let mut setup = Setup::new(8);
        setup.info.device_type = device_type;
        setup.formats.retain(|_| has_images);
        setup.open().0.device().clone()
    }

    fn host() -> Device {
        select("host").unwrap()
    }

    #[test]
    fn a_selector_is_a_back_end_or_else_part_of_a_name() {
        assert_eq!(Selector::parse("vulkan:1"), Some(Selector::Backend("vulkan", Some(1))));
        assert_eq!(Selector::parse("cpu"), Some(Selector::Backend("cpu", None)));
        assert_eq!(Selector::parse("arc: a770"), Some(Selector::Name("arc: a770")));
        assert_eq!(Selector::parse("cuda:x"), None);
        assert_eq!(Selector::parse(""), None);
    }

    #[test]
    fn a_name_is_found_with_or_without_its_hyphens() {
        let parts = ["avx512", "avx-512", "avx2", "withavx"];
        let found = parts.map(|part| is_in_name(part, "Vector CPU with AVX-512"));
        assert_eq!(found, [true, true, false, false]);
    }

    #[test]
    fn the_best_device_with_images_wins_and_a_better_one_is_mentioned() {
        let (bare, integrated) =
            (gpu(DeviceType::DiscreteGpu, false), gpu(DeviceType::IntegratedGpu, true));
        let (device, warning) =
            best([host(), integrated.clone(), bare.clone()].into_iter()).unwrap();
        assert_eq!(device, integrated);
        assert!(warning.unwrap().contains("`cargo sycl build --targets nvptx`"));

        let discrete = gpu(DeviceType::DiscreteGpu, true);
        assert_eq!(
            best([bare, integrated, discrete.clone()].into_iter()).unwrap(),
            (discrete, None)
        );
    }

    #[test]
    fn a_gpu_under_several_back_ends_is_chosen_once_by_its_native_one() {
        use BackendKind::{LevelZero, OpenCl, Vulkan};
        let view = |backend, uuid, device_type, has_images: bool| {
            let mut setup = Setup::new(8);
            (setup.backend, setup.info.uuid) = (backend, Some([uuid; 16]));
            setup.info.device_type = device_type;
            setup.formats.retain(|_| has_images);
            setup.open().0.device().clone()
        };
        let native = view(LevelZero, 1, DeviceType::IntegratedGpu, true);
        let bare = view(LevelZero, 1, DeviceType::IntegratedGpu, false);
        let vulkan = view(Vulkan, 1, DeviceType::IntegratedGpu, true);
        let opencl = view(OpenCl, 1, DeviceType::DiscreteGpu, true);
        let other = view(Vulkan, 2, DeviceType::IntegratedGpu, true);

        let all = [native.clone(), vulkan.clone(), other.clone(), opencl.clone(), host()];
        assert_eq!(distinct(&all), [native.clone(), other, host()]);
        assert_eq!(best(all.into_iter()).unwrap(), (native, None));
        let all = [bare, vulkan.clone(), opencl];
        assert_eq!(distinct(&all), std::slice::from_ref(&vulkan));
        assert_eq!(best(all.into_iter()).unwrap(), (vulkan, None));
    }

    #[test]
    fn the_host_is_better_than_a_software_driver() {
        assert_eq!(best([gpu(DeviceType::Cpu, true), host()].into_iter()).unwrap(), (host(), None));
    }

    #[test]
    fn the_widest_instruction_set_with_images_is_better_than_the_host_and_its_absence_is_no_news() {
        let cpu = |has_images: bool| {
            let mut setup = Setup::new(8);
            (setup.backend, setup.info.device_type) = (BackendKind::Cpu, DeviceType::Cpu);
            setup.info.is_native_cpu = true;
            setup.formats.retain(|_| has_images);
            setup.open().0.device().clone()
        };
        let (bare, wide, software) = (cpu(false), cpu(true), gpu(DeviceType::Cpu, true));
        let all = [software.clone(), bare.clone(), wide.clone(), cpu(true), host()];
        assert_eq!(distinct(&all), [software, wide.clone(), host()]);
        assert_eq!(best(all.into_iter()).unwrap(), (wide, None));
        assert_eq!(best([bare, host()].into_iter()).unwrap(), (host(), None));
    }

    #[test]
    fn no_match_is_an_error_that_lists_devices() {
        assert_eq!(select(" HOST:0 ").unwrap(), host());
        for selector in ["host:1", "host:", "level-zero:9", "cpu:9"] {
            let error = select(selector).unwrap_err();
            assert_eq!(error.kind(), crate::ErrorKind::NoDevice);
            assert!(error.to_string().contains("host:0 (Host CPU)"), "{error}");
        }
    }
}
