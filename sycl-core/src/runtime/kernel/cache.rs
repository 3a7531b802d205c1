//! From a launch to code that the driver has compiled for it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_abi::failure::Site;
use sycl_abi::guard::{Guard, Step};
use sycl_abi::launch::read_argument;
use sycl_abi::needs::Need;
use sycl_abi::table::{Image, Kernel, Variant};
use sycl_hal::{Cache, DeviceInfo, KernelSource, Mask, RESERVED_LOCAL_BYTES};

use super::atomics::AtomicsCheck;
use super::shape::{Shape, check_local_memory};
use crate::error::{Error, Result, error};
use crate::runtime::device::{Context, Memory};
use crate::runtime::driver::{Activity, DeviceDescriptor, profile};

/// The kernels that one device has launched. Nothing is evicted, so all is lent for good.
#[derive(Default)]
pub(crate) struct Programs {
    programs: Mutex<BTreeMap<KernelKey, Program>>,
    /// Locked apart from them, so that only launches that need it wait for it.
    compiler: Mutex<Compiler>,
    /// Those that run as rustc compiled them, with their titles.
    closures: Mutex<BTreeMap<KernelKey, Option<(String, ClosureFacts)>>>,
}

/// What its images tell of a kernel that runs as rustc compiled it. Without any, nothing is known.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClosureFacts {
    /// The bytes of an item's variables.
    pub(crate) private_bytes: u64,
    /// It uses no thread or lock, even as it unwinds, and calls no code that the build has not seen.
    pub(crate) is_self_contained: bool,
}

#[derive(Default)]
struct Compiler {
    cache: OnceCell<Option<Cache>>,
    /// By kernel and variant.
    constants: BTreeMap<(KernelKey, usize), Memory>,
}

/// One variant of a kernel, compiled for one shape of group.
pub(crate) struct Executable {
    pub(crate) kernel: &'static Kernel,
    pub(crate) image: &'static Image,
    pub(crate) can_fail: bool,
    pub(crate) spills: bool,
    pub(crate) prints: bool,
    pub(crate) atomics: Option<AtomicsCheck>,
    pub(crate) compiled: Box<dyn sycl_hal::Kernel>,
    /// The address of the image's constants.
    pub(crate) constants: u64,
}

/// Values from a launch's arguments.
type Values<T> = SmallVec<[T; 16]>;

struct Program {
    kernel: &'static Kernel,
    /// The offset and size of each argument on which the choice of executable depends.
    deciding: Vec<(u32, u8)>,
    /// The last choice. Most launches repeat it, even if their buffers change, and need no guard run.
    last: Option<(Shape, Values<u64>, &'static Executable)>,
    executables: BTreeMap<Specialisation, &'static Executable>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Specialisation {
    variant: usize,
    group_size: [u32; 3],
    local_bytes: u32,
    values: Values<u32>,
}

impl Programs {
    /// The code for a launch of the kernel `key`, which the user knows as `name`.
    pub(crate) fn executable(
        &self,
        context: &'static Context,
        key: KernelKey,
        name: &str,
        shape: &Shape,
        arguments: &[u8],
    ) -> Result<&'static Executable> {
        let mut programs = self.programs.lock();
        let program = match programs.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let kernel = context.device().catalog.find(key)?;
                let kernel = kernel.filter(|kernel| kernel.argument_size == arguments.len() as u64);
                new.insert(Program::new(kernel.ok_or_else(|| no_image(context.device(), name))?))
            }
        };
        let values = program.deciding.iter().map(|&(at, size)| read_argument(arguments, at, size));
        if let Some((last_shape, last_values, executable)) = &program.last
            && last_shape == shape
            && values.clone().eq(last_values.iter().copied())
        {
            return Ok(executable);
        }
        let (values, wanted) = (values.collect(), program.choose(context, shape, arguments)?);
        if let Some(&executable) = program.executables.get(&wanted) {
            program.last = Some((*shape, values, executable));
            return Ok(executable);
        }
        drop(programs);
        self.compile(context, key, wanted)
    }

    /// Fails if the kernel's variables are too large for the device.
    pub(crate) fn closure_facts(
        &self,
        context: &Context,
        key: KernelKey,
        shape: &Shape,
    ) -> Result<ClosureFacts> {
        let mut closures = self.closures.lock();
        let known = closures.entry(key).or_insert_with(|| {
            let kernel = context.device().catalog.find(key).ok()??;
            let images = &kernel.variants.last()?.images;
            let private_bytes = images.iter().map(Image::private_bytes).min()?;
            let is_self_contained =
                kernel.unwinds_alone && !kernel.sites.iter().any(Site::follows_host_pointer);
            Some((title(&kernel), ClosureFacts { private_bytes, is_self_contained }))
        });
        let Some((title, facts)) = known else { return Ok(ClosureFacts::default()) };
        check_private_memory(context, title, facts.private_bytes, shape.group_size)?;
        Ok(*facts)
    }

    #[cold]
    fn compile(
        &self,
        context: &'static Context,
        key: KernelKey,
        wanted: Specialisation,
    ) -> Result<&'static Executable> {
        let program = || {
            MutexGuard::map(self.programs.lock(), |all| all.get_mut(&key).expect("none is evicted"))
        };
        let mut compiler = self.compiler.lock();
        // Another thread may have been quicker.
        if let Some(&executable) = program().executables.get(&wanted) {
            return Ok(executable);
        }
        let kernel = program().kernel;
        let executable = Box::leak(Box::new(compiler.compile(context, key, kernel, &wanted)?));
        program().executables.insert(wanted, executable);
        Ok(executable)
    }
}

impl Program {
    fn new(kernel: Kernel) -> Self {
        let mut deciding = Vec::new();
        for variant in &kernel.variants {
            deciding.extend(variant.specialised.iter().map(|&at| (at, 4)));
            let steps = variant.guard.iter().flat_map(|guard| &guard.steps);
            deciding.extend(steps.filter_map(|step| match *step {
                Step::Argument(at, size) => Some((at, size)),
                _ => None,
            }));
        }
        deciding.sort_unstable();
        deciding.dedup();
        Self {
            kernel: Box::leak(Box::new(kernel)),
            deciding,
            last: None,
            executables: BTreeMap::new(),
        }
    }

    fn choose(&self, context: &Context, shape: &Shape, arguments: &[u8]) -> Result<Specialisation> {
        let (kernel, groups) = (self.kernel, shape.groups.map(|n| n as u64));
        let device = context.device();
        // A later variant does without matrix units. Any other lack is an error that names it.
        let suits = |image: &Image| {
            !image.needs.without(device.info.features).contains(Need::JointMatrices)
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
        let local_bytes = variant.local_bytes.saturating_add(wanted.local_bytes);
        check_local_memory(device, &title(kernel), local_bytes.into(), RESERVED_LOCAL_BYTES)?;
        check_private_memory(context, &title(kernel), image.private_bytes(), wanted.group_size)?;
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

fn image_for<'a>(variant: &'a Variant, info: &DeviceInfo) -> Option<&'a Image> {
    variant.images.iter().find(|image| Some(image.format) == info.image_format)
}

pub(crate) fn title(kernel: &Kernel) -> String {
    let place = kernel.location.as_ref().map(|location| format!(" ({location})"));
    format!("kernel `{}`{}", kernel.name, place.unwrap_or_default())
}

fn check_needs(
    kernel: &Kernel,
    variant: &Variant,
    image: &Image,
    device: &DeviceDescriptor,
) -> Result<()> {
    let lacking = |image: &Image, info: &DeviceInfo| image.needs.without(info.features);
    let needs = lacking(image, &device.info).iter().map(|need| {
        match kernel.causes.iter().find(|(caused, _)| *caused == need) {
            Some((_, location)) => format!("{need} (at {location})"),
            None => need.to_string(),
        }
    });
    let needs: Vec<_> = needs.collect();
    if needs.is_empty() {
        return Ok(());
    }
    let others = (device.alternatives)(&|other| {
        let mut later = kernel.variants.iter().skip_while(|&it| !ptr::eq(it, variant));
        let suits = |image| lacking(image, other).iter().next().is_none();
        other.image_format.is_none() || later.any(|it| image_for(it, other).is_some_and(suits))
    });
    let is_masked = image.needs.without(device.unmasked_features) != lacking(image, &device.info);
    let mask = if is_masked { format!(" under {}", Mask::VARIABLE) } else { String::new() };
    let advice = lacking(image, &device.info).iter().filter_map(|need| match need {
        Need::Float64 => Some(
            "A literal such as `0.3` is an `f64` unless its use says otherwise: write `0.3f32`.",
        ),
        Need::SubGroups if !is_masked => device.info.sub_group_advice,
        _ => None,
    });
    let advice: String = advice.flat_map(|sentence| [" ", sentence]).collect();
    let (kernel, needs) = (title(kernel), needs.join(" and "));
    Err(error!(Unsupported, "{kernel} needs {needs}, which {device} lacks{mask}.{advice} {others}"))
}

fn check_private_memory(
    context: &Context,
    kernel: &str,
    bytes: u64,
    group_size: [u32; 3],
) -> Result<()> {
    match context.driver().private_memory(group_size) {
        Some(limit) if bytes > limit => Err(error!(
            InvalidLaunch,
            "{kernel} needs {bytes} bytes for the variables and the stack of each work-item, and {} \
             allows {limit} in work-groups of this size. Keep large arrays in a buffer.",
            context.device()
        )),
        _ => Ok(()),
    }
}

fn upload_constants(context: &'static Context, image: &Image) -> Result<Memory> {
    let memory = Memory::fresh(context, image.constants.len(), 1)?;
    let bytes = image.constants_at(memory.address).map_err(|cause| error!(NoImage, "{cause}"))?;
    // SAFETY: no work has used the memory, and the bytes are as many as it holds.
    unsafe { memory.send(&(0..bytes.len()), bytes.as_ptr()) }?;
    Ok(memory)
}

#[cold]
fn not_loaded(context: &Context, kernel: &Kernel, cause: sycl_hal::Error) -> Error {
    let is_refusal = matches!(cause, sycl_hal::Error::Build { .. });
    let error = context.driver().failed(format_args!("loading {}", title(kernel)))(cause);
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
