//! Chooses the variant of a kernel for a launch, and caches the executables that the driver makes of it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_abi::failure::Site;
use sycl_abi::guard::{Guard, Step};
use sycl_abi::launch::read_argument;
use sycl_abi::table::{Image, Kernel, Variant};

use super::compiler::{Compiler, Configuration, Executable};
use super::requirements::{check_private_memory, describe_kernel, image_for};
use super::shape::LaunchShape;
use super::specialiser::{self, Specialiser};
use crate::error::{Error, Result, error};
use crate::runtime::device::Context;
use crate::runtime::driver::DeviceDescriptor;

/// The most [`Configuration`]s of one kernel that stay compiled. The least recently used one goes first.
const MAX_CONFIGURATIONS: usize = 128;

/// The kernels that one device has launched. Their images stay, so references to those are `'static`.
#[derive(Default)]
pub(crate) struct KernelCache {
    kernels: Mutex<BTreeMap<KernelKey, CachedKernel>>,
    /// Held by a launch that waits for the driver, so that two threads do not compile the same thing.
    /// Launches of compiled kernels do not take it, and nor does a compilation in the background.
    compiling: Mutex<()>,
    compiler: Compiler,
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

/// A launch that needs an executable.
pub(crate) struct Request<'a> {
    pub(crate) key: KernelKey,
    /// For messages.
    pub(crate) name: &'a str,
    pub(crate) shape: &'a LaunchShape,
    pub(crate) arguments: &'a [u8],
}

struct CachedKernel {
    kernel: &'static Kernel,
    /// The offset and size of each argument on which the configuration depends.
    key_arguments: Vec<(u32, u8)>,
    /// The shape and those arguments of the launch that last chose the first of `configurations`.
    /// Most launches repeat them, even if their buffers change, and so evaluate no guard.
    last: Option<(LaunchShape, SmallVec<[u64; 16]>)>,
    /// The most recently used is first.
    #[expect(clippy::vec_box, reason = "they are large, and are moved to keep that order")]
    configurations: Vec<Box<Specialiser>>,
}

impl KernelCache {
    /// The best executable that is ready for a launch. If there is none, it compiles one.
    #[inline]
    pub(crate) fn executable(
        &'static self,
        context: &'static Context,
        request: &Request<'_>,
    ) -> Result<Arc<Executable>> {
        self.with_specialiser(context, request, |it| it.launch(request.arguments))?
    }

    /// Replaces the executables of a recording's launches with ones that are specialised for their
    /// arguments, as far as those can be compiled in a short time.
    pub(crate) fn specialise_recorded(
        &'static self,
        context: &'static Context,
        mut launches: Vec<(Request<'_>, &mut Arc<Executable>)>,
    ) -> Result<()> {
        launches.retain(|(_, executable)| !executable.image.specialisable.is_empty());
        let mut groups = BTreeMap::<_, (_, Vec<_>)>::new();
        for (request, _) in &launches {
            let id = self.with_specialiser(context, request, |it| Arc::as_ptr(&it.general))?;
            groups.entry(id).or_insert((request, Vec::new())).1.push(request.arguments);
        }
        let mut is_compiling = false;
        for (request, arguments) in groups.into_values() {
            is_compiling |=
                self.with_specialiser(context, request, |it| it.record(&arguments))??;
        }
        if is_compiling {
            specialiser::wait_briefly();
        }
        for (request, executable) in launches {
            *executable =
                self.with_specialiser(context, &request, |it| it.ready(request.arguments))?;
        }
        Ok(())
    }

    /// Calls `action` under the cache's lock, with the executables for the request's configuration.
    #[inline]
    fn with_specialiser<T>(
        &'static self,
        context: &'static Context,
        request: &Request<'_>,
        action: impl FnOnce(&mut Specialiser) -> T,
    ) -> Result<T> {
        let mut kernels = self.kernels.lock();
        loop {
            let cached = match kernels.entry(request.key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(CachedKernel::find(context.device(), request)?),
            };
            let Some(missing) = cached.select(context, request)? else {
                return Ok(action(&mut cached.configurations[0]));
            };
            MutexGuard::unlocked(&mut kernels, || self.compile(context, request.key, missing))?;
        }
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
        &'static self,
        context: &'static Context,
        key: KernelKey,
        wanted: Configuration,
    ) -> Result<()> {
        let cached = || {
            MutexGuard::map(self.kernels.lock(), |all| all.get_mut(&key).expect("none is evicted"))
        };
        let _compiling = self.compiling.lock();
        // Another thread may have been quicker.
        if cached().position(&wanted).is_some() {
            return Ok(());
        }
        let (kernel, device) = (cached().kernel, context.device());
        let image = image_for(&kernel.variants[wanted.variant], &device.info);
        let image = image.ok_or_else(|| no_image(device, &kernel.name))?;
        let compiled =
            Specialiser::new(self.compiler.compile(context, (kernel, image), wanted)?)?;
        let mut cached = cached();
        cached.last = None;
        cached.configurations.truncate(MAX_CONFIGURATIONS - 1);
        cached.configurations.insert(0, Box::new(compiled));
        Ok(())
    }
}

impl CachedKernel {
    #[cold]
    fn find(device: &DeviceDescriptor, request: &Request<'_>) -> Result<Self> {
        let kernel = device.images.find(request.key)?;
        let kernel = kernel.filter(|it| it.argument_size == request.arguments.len() as u64);
        let kernel = kernel.ok_or_else(|| no_image(device, request.name))?;
        let mut key_arguments = Vec::new();
        for variant in &kernel.variants {
            key_arguments.extend(variant.specialised.iter().map(|&at| (at, 4)));
            let aligned = variant.guard.iter().flat_map(|guard| &guard.aligned);
            key_arguments.extend(aligned.map(|&(at, _)| (at, 1)));
            let steps = variant.guard.iter().flat_map(|guard| &guard.steps);
            key_arguments.extend(steps.filter_map(|step| match *step {
                Step::Argument(at, size) => Some((at, size)),
                _ => None,
            }));
        }
        key_arguments.sort_unstable();
        key_arguments.dedup();
        let kernel = Box::leak(Box::new(kernel));
        Ok(Self { kernel, key_arguments, last: None, configurations: Vec::new() })
    }

    /// Moves the request's configuration to the front, or returns it if it is not compiled.
    #[inline]
    fn select(
        &mut self,
        context: &Context,
        request: &Request<'_>,
    ) -> Result<Option<Configuration>> {
        let &Request { shape, arguments, .. } = request;
        let values =
            self.key_arguments.iter().map(|&(at, size)| read_argument(arguments, at, size));
        if let Some((last_shape, last_values)) = &self.last
            && last_shape == shape
            && values.clone().eq(last_values.iter().copied())
        {
            return Ok(None);
        }
        let wanted = self.choose(context, shape, arguments)?;
        let Some(position) = self.position(&wanted) else { return Ok(Some(wanted)) };
        self.last = Some((*shape, values.collect()));
        self.configurations[..=position].rotate_right(1);
        Ok(None)
    }

    fn position(&self, wanted: &Configuration) -> Option<usize> {
        self.configurations.iter().position(|it| it.general.configuration == *wanted)
    }

    /// Picks the first variant whose guard holds for the launch.
    fn choose(
        &self,
        context: &Context,
        shape: &LaunchShape,
        arguments: &[u8],
    ) -> Result<Configuration> {
        let (kernel, groups) = (self.kernel, shape.groups.map(|n| n as u64));
        let device = context.device();
        // A later variant needs no matrix units. Any other missing feature is reported by name.
        let suits = |image: &Image| !image.needs.without(device.info.features).has_fallback();
        let holds = |guard: &Guard| guard.holds(arguments, groups, shape.group_size);
        let applies = |variant: &Variant| {
            image_for(variant, &device.info).is_some_and(suits)
                && variant.guard.as_ref().is_none_or(holds)
        };
        let variant = kernel.variants.iter().position(applies);
        let variant = variant.ok_or_else(|| no_image(device, &kernel.name))?;
        let specialised = kernel.variants[variant].specialised.iter();
        Ok(Configuration {
            variant,
            group_size: shape.group_size,
            local_bytes: shape.local_bytes,
            values: specialised.map(|&at| read_argument(arguments, at, 4) as u32).collect(),
        })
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
