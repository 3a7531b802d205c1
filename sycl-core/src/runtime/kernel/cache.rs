//! Chooses the variant of a kernel for a launch, has the driver compile it, and caches the result.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_abi::failure::Site;
use sycl_abi::features::DeviceFeature;
use sycl_abi::guard::{Guard, Step};
use sycl_abi::launch::read_argument;
use sycl_abi::table::{Image, Kernel, Variant};
use sycl_hal::{Cache, KernelSource, RESERVED_LOCAL_BYTES};

use super::atomics::AtomicsCheck;
use super::requirements::{
    check_local_memory, check_needs, check_private_memory, describe_kernel, image_for,
};
use super::shape::LaunchShape;
use crate::error::{Error, Result, error};
use crate::runtime::device::{Context, DeviceMemory};
use crate::runtime::driver::{Activity, DeviceDescriptor, profile};

/// The kernels that one device has launched. Nothing is evicted, so references to them are
/// `'static`.
#[derive(Default)]
pub(crate) struct KernelCache {
    kernels: Mutex<BTreeMap<KernelKey, CachedKernel>>,
    /// A separate lock, so that launches of compiled kernels do not wait for a compilation.
    compiler: Mutex<Compiler>,
    /// The host device's kernels, which are Rust closures, each with its description for messages.
    closures: Mutex<BTreeMap<KernelKey, Option<(String, ClosureInfo)>>>,
}

/// What the host device learns about a closure from its images. The default is for one without
/// images.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClosureInfo {
    /// The bytes of a work-item's private variables.
    pub(crate) private_bytes: u64,
    /// It uses no thread or lock, even as it unwinds, and calls no code that the build has not seen.
    pub(crate) is_self_contained: bool,
}

/// Compiles images through the driver, one at a time.
#[derive(Default)]
struct Compiler {
    cache: OnceCell<Option<Cache>>,
    /// Each image's constants in device memory, by kernel and variant.
    constants: BTreeMap<(KernelKey, usize), DeviceMemory>,
}

/// One variant of a kernel, compiled by the driver for one work-group size and one set of
/// constants.
pub(crate) struct Executable {
    pub(crate) kernel: &'static Kernel,
    pub(crate) image: &'static Image,
    pub(crate) can_fail: bool,
    /// Whether its arguments are passed in device memory, as they do not fit the parameters.
    pub(crate) spills: bool,
    pub(crate) prints: bool,
    pub(crate) atomics: Option<AtomicsCheck>,
    pub(crate) compiled: Box<dyn sycl_hal::Kernel>,
    /// The address of the image's constants.
    pub(crate) constants: u64,
}

/// Values from a launch's arguments.
type Values<T> = SmallVec<[T; 16]>;

struct CachedKernel {
    kernel: &'static Kernel,
    /// The offset and size of each argument on which the choice of executable depends.
    key_arguments: Vec<(u32, u8)>,
    /// The last choice. Most launches repeat it, even if their buffers change, and so evaluate no
    /// guard.
    last: Option<(LaunchShape, Values<u64>, &'static Executable)>,
    executables: BTreeMap<Specialisation, &'static Executable>,
}

/// All that distinguishes one executable of a kernel from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Specialisation {
    variant: usize,
    group_size: [u32; 3],
    local_bytes: u32,
    values: Values<u32>,
}

impl KernelCache {
    /// The executable for a launch of the kernel `key`. `name` is for messages.
    pub(crate) fn executable(
        &self,
        context: &'static Context,
        key: KernelKey,
        name: &str,
        shape: &LaunchShape,
        arguments: &[u8],
    ) -> Result<&'static Executable> {
        let mut kernels = self.kernels.lock();
        let cached = match kernels.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let kernel = context.device().images.find(key)?;
                let kernel = kernel.filter(|kernel| kernel.argument_size == arguments.len() as u64);
                new.insert(CachedKernel::new(
                    kernel.ok_or_else(|| no_image(context.device(), name))?,
                ))
            }
        };
        let values =
            cached.key_arguments.iter().map(|&(at, size)| read_argument(arguments, at, size));
        if let Some((last_shape, last_values, executable)) = &cached.last
            && last_shape == shape
            && values.clone().eq(last_values.iter().copied())
        {
            return Ok(executable);
        }
        let (values, wanted) = (values.collect(), cached.choose(context, shape, arguments)?);
        if let Some(&executable) = cached.executables.get(&wanted) {
            cached.last = Some((*shape, values, executable));
            return Ok(executable);
        }
        drop(kernels);
        self.compile(context, key, wanted)
    }

    /// Looks up a closure. Fails if its private variables are too large for the device.
    pub(crate) fn closure_info(
        &self,
        context: &Context,
        key: KernelKey,
        shape: &LaunchShape,
    ) -> Result<ClosureInfo> {
        let mut closures = self.closures.lock();
        let known = closures.entry(key).or_insert_with(|| {
            let kernel = context.device().images.find(key).ok()??;
            let images = &kernel.variants.last()?.images;
            let private_bytes = images.iter().map(Image::private_bytes).min()?;
            let is_self_contained =
                kernel.is_thread_free && !kernel.sites.iter().any(Site::follows_host_pointer);
            Some((describe_kernel(&kernel), ClosureInfo { private_bytes, is_self_contained }))
        });
        let Some((description, info)) = known else {
            return Ok(ClosureInfo::default());
        };
        check_private_memory(context, description, info.private_bytes, shape.group_size)?;
        Ok(*info)
    }

    #[cold]
    fn compile(
        &self,
        context: &'static Context,
        key: KernelKey,
        wanted: Specialisation,
    ) -> Result<&'static Executable> {
        let cached = || {
            MutexGuard::map(self.kernels.lock(), |all| all.get_mut(&key).expect("none is evicted"))
        };
        let mut compiler = self.compiler.lock();
        // Another thread may have been quicker.
        if let Some(&executable) = cached().executables.get(&wanted) {
            return Ok(executable);
        }
        let kernel = cached().kernel;
        let executable = Box::leak(Box::new(compiler.compile(context, key, kernel, &wanted)?));
        cached().executables.insert(wanted, executable);
        Ok(executable)
    }
}

impl CachedKernel {
    fn new(kernel: Kernel) -> Self {
        let mut key_arguments = Vec::new();
        for variant in &kernel.variants {
            key_arguments.extend(variant.specialised.iter().map(|&at| (at, 4)));
            let steps = variant.guard.iter().flat_map(|guard| &guard.steps);
            key_arguments.extend(steps.filter_map(|step| match *step {
                Step::Argument(at, size) => Some((at, size)),
                _ => None,
            }));
        }
        key_arguments.sort_unstable();
        key_arguments.dedup();
        Self {
            kernel: Box::leak(Box::new(kernel)),
            key_arguments,
            last: None,
            executables: BTreeMap::new(),
        }
    }

    /// Picks the first variant whose guard holds for the launch.
    fn choose(
        &self,
        context: &Context,
        shape: &LaunchShape,
        arguments: &[u8],
    ) -> Result<Specialisation> {
        let (kernel, groups) = (self.kernel, shape.groups.map(|n| n as u64));
        let device = context.device();
        // A later variant needs no matrix units. Any other missing feature is reported by name.
        let suits = |image: &Image| {
            !image.needs.without(device.info.features).contains(DeviceFeature::JointMatrices)
        };
        let holds = |guard: &Guard| guard.holds(arguments, groups, shape.group_size);
        let applies = |variant: &Variant| {
            image_for(variant, &device.info).is_some_and(suits)
                && variant.guard.as_ref().is_none_or(holds)
        };
        let variant = kernel.variants.iter().position(applies);
        let variant = variant.ok_or_else(|| no_image(device, &kernel.name))?;
        let specialised = kernel.variants[variant].specialised.iter();
        Ok(Specialisation {
            variant,
            group_size: shape.group_size,
            local_bytes: shape.local_bytes,
            values: specialised.map(|&at| read_argument(arguments, at, 4) as u32).collect(),
        })
    }
}

impl Compiler {
    fn compile(
        &mut self,
        context: &'static Context,
        key: KernelKey,
        kernel: &'static Kernel,
        wanted: &Specialisation,
    ) -> Result<Executable> {
        let device = context.device();
        let cache = self.cache.get_or_init(|| Cache::of(&device.info)).as_ref();
        let (name, variant) = (&kernel.name, &kernel.variants[wanted.variant]);
        let image = image_for(variant, &device.info).ok_or_else(|| no_image(device, name))?;
        check_needs(kernel, variant, image, device)?;
        let description = describe_kernel(kernel);
        let local_bytes = variant.local_bytes.saturating_add(wanted.local_bytes);
        check_local_memory(device, &description, local_bytes.into(), RESERVED_LOCAL_BYTES)?;
        check_private_memory(context, &description, image.private_bytes(), wanted.group_size)?;
        let constants = match self.constants.entry((key, wanted.variant)) {
            _ if image.constants.is_empty() => 0,
            Entry::Occupied(known) => known.get().address,
            Entry::Vacant(new) => new.insert(upload_constants(context, image)?).address,
        };
        let (group_size, specialised) = (wanted.group_size, &wanted.values[..]);
        let _span =
            tracing::debug_span!("compile", %device, name, wanted.variant, ?group_size, ?specialised)
                .entered();
        let _timer = profile::on_host(Activity::Compile(name));
        let source = KernelSource { name, image, group_size, local_bytes, specialised, cache };
        let compiled = context.driver().load(&source);
        let compiled = compiled.map_err(|cause| not_loaded(context, kernel, cause))?;
        let (can_fail, spills, prints) = (variant.can_fail, image.spills(), image.prints());
        let atomics = AtomicsCheck::new(context, kernel, &variant.atomics);
        Ok(Executable { kernel, image, can_fail, spills, prints, atomics, compiled, constants })
    }
}

fn upload_constants(context: &'static Context, image: &Image) -> Result<DeviceMemory> {
    let memory = DeviceMemory::fresh(context, image.constants.len(), 1)?;
    let bytes = image.constants_at(memory.address).map_err(|cause| error!(NoImage, "{cause}"))?;
    // SAFETY: no work has used the memory, and the bytes are as many as it holds.
    unsafe { memory.upload_blocking(&(0..bytes.len()), bytes.as_ptr()) }?;
    Ok(memory)
}

#[cold]
fn not_loaded(context: &Context, kernel: &Kernel, cause: sycl_hal::Error) -> Error {
    let is_refusal = matches!(cause, sycl_hal::Error::Build { .. });
    let error =
        context.driver().error_during(format_args!("loading {}", describe_kernel(kernel)))(cause);
    match is_refusal {
        true => error!(
            Driver,
            "{error}\nThe fault is in the driver or in cargo-sycl, not in the program. Update the \
             driver, or report it with the bundle that `cargo sycl repro` writes."
        ),
        false => error,
    }
}

#[cold]
fn no_image(device: &DeviceDescriptor, name: &str) -> Error {
    let targets = device.info.image_format.map(|format| format!(" --targets {format}"));
    error!(
        NoImage,
        "this binary has no image of kernel `{name}` for {device}: \
         build it with `cargo sycl build{}`, or run it with SYCL_DEVICE=host",
        targets.unwrap_or_default()
    )
}
