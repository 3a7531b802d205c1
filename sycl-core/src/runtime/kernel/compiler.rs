//! Has the driver compile images into executables, and unloads those that are no longer used.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use sycl_abi::table::{Constants, Image, Kernel, KnownBits};
use sycl_hal::{Cache, KernelSource, RESERVED_LOCAL_BYTES};

use super::atomics::AtomicsCheck;
use super::requirements::{check_local_memory, check_needs, check_private_memory, describe_kernel};
use super::run_time::RunTime;
use crate::error::{Error, Result, error};
use crate::runtime::base::VectorClock;
use crate::runtime::device::{Context, DeviceMemory};
use crate::runtime::driver::{Activity, profile};

/// With more dropped kernels than this, they are unloaded even while the device is busy.
const MAX_DROPPED: usize = 64;

/// One variant of a kernel, compiled by the driver for one [`Configuration`] and perhaps for some
/// of its arguments. A command holds it until it is issued, and a recording for as long as that lives.
pub(crate) struct Executable {
    pub(crate) kernel: &'static Kernel,
    pub(crate) image: &'static Image,
    pub(crate) can_fail: bool,
    /// Whether its arguments are passed in device memory, as they do not fit the parameters.
    pub(crate) spills: bool,
    pub(crate) prints: bool,
    pub(crate) atomics: Option<AtomicsCheck>,
    pub(crate) compiled: LoadedKernel,
    /// The address of the image's constants.
    pub(crate) constants: u64,
    pub(crate) run_time: Arc<RunTime>,
    pub(super) configuration: Configuration,
}

/// All that must be known of a launch before its kernel can be compiled.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Configuration {
    pub(super) variant: usize,
    pub(super) group_size: [u32; 3],
    /// What the launch asks for, beyond the variant's own.
    pub(super) local_bytes: u32,
    /// The values of [`Variant::specialised`](sycl_abi::table::Variant::specialised).
    pub(super) values: SmallVec<[u32; 16]>,
}

/// A back end's kernel, which outlives this until the submissions so far are retired.
pub(crate) struct LoadedKernel {
    kernel: Option<Box<dyn sycl_hal::Kernel>>,
    context: &'static Context,
    compiler: &'static Compiler,
}

impl Deref for LoadedKernel {
    type Target = dyn sycl_hal::Kernel;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.kernel.as_deref().expect("only `drop` takes it")
    }
}

impl Drop for LoadedKernel {
    fn drop(&mut self) {
        let last_use = self.context.submitted().get();
        self.compiler.dropped.lock().extend(self.kernel.take().map(|kernel| (last_use, kernel)));
    }
}

/// What one device's compilations share. None of its locks is held while the driver compiles.
#[derive(Default)]
pub(super) struct Compiler {
    cache: OnceLock<Option<Cache>>,
    /// Each distinct block of constants, in device memory.
    constants: Mutex<Vec<(&'static Constants, DeviceMemory)>>,
    /// Each with the submissions that may be running it. Compilations unload them.
    dropped: Mutex<Vec<(VectorClock, Box<dyn sycl_hal::Kernel>)>>,
}

impl Compiler {
    /// Compiles `image` for any arguments that suit the `configuration`.
    pub(super) fn compile(
        &'static self,
        context: &'static Context,
        (kernel, image): (&'static Kernel, &'static Image),
        configuration: Configuration,
    ) -> Result<Executable> {
        let (device, variant) = (context.device(), &kernel.variants[configuration.variant]);
        check_needs(kernel, variant, image, device)?;
        let description = describe_kernel(kernel);
        let local_bytes = configuration.all_local_bytes(kernel).into();
        check_local_memory(device, &description, local_bytes, RESERVED_LOCAL_BYTES)?;
        check_private_memory(
            context,
            &description,
            image.private_bytes(),
            configuration.group_size,
        )?;
        Ok(Executable {
            kernel,
            image,
            can_fail: variant.can_fail,
            spills: image.spills(),
            prints: image.prints(),
            atomics: AtomicsCheck::new(context, kernel, &variant.atomics),
            constants: self.address_of(context, &image.constants)?,
            compiled: self.load(context, (kernel, image), &configuration, &[])?,
            run_time: Arc::new(RunTime::new(image)),
            configuration,
        })
    }

    fn load(
        &'static self,
        context: &'static Context,
        (kernel, image): (&Kernel, &Image),
        configuration: &Configuration,
        known: &[KnownBits],
    ) -> Result<LoadedKernel> {
        self.unload_dropped(context);

        let (device, name) = (context.device(), &kernel.name);
        let &Configuration { variant, group_size, .. } = configuration;
        let specialised = &configuration.values[..];
        let _span =
            tracing::debug_span!("compile", %device, name, variant, ?group_size, ?specialised, ?known)
                .entered();
        let _timer = profile::on_host(Activity::Compile(name));
        let cache = self.cache.get_or_init(|| Cache::of(&device.info)).as_ref();
        let local_bytes = configuration.all_local_bytes(kernel);
        let source =
            KernelSource { name, image, group_size, local_bytes, specialised, known, cache };
        let loaded = context.driver().load(&source);
        let loaded = loaded.map_err(|cause| not_loaded(context, kernel, cause))?;
        Ok(LoadedKernel { kernel: Some(loaded), context, compiler: self })
    }

    /// Unloads dropped kernels that are not running. CUDA first waits for all of the device's work, so
    /// this is put off while there is any.
    fn unload_dropped(&self, context: &Context) {
        let is_done = |work: &VectorClock| context.retired().contains_all(work);
        let mut dropped = self.dropped.lock();
        if dropped.len() > MAX_DROPPED || is_done(&context.submitted().get()) {
            let idle: Vec<_> = dropped.extract_if(.., |(last_use, _)| is_done(last_use)).collect();
            // The driver is called without the lock.
            drop((dropped, idle));
        }
    }

    /// Uploads `constants`, unless an equal block is on the device.
    fn address_of(&self, context: &'static Context, constants: &'static Constants) -> Result<u64> {
        if constants.is_empty() {
            return Ok(0);
        }
        let mut uploaded = self.constants.lock();
        if let Some((_, memory)) = uploaded.iter().find(|(other, _)| *other == constants) {
            return Ok(memory.address);
        }
        let memory = DeviceMemory::fresh(context, constants.len(), 1)?;
        let address = memory.address;
        let bytes = constants.at(address).map_err(|cause| error!(NoImage, "{cause}"))?;
        // SAFETY: no work has used the memory, and the bytes are as many as it holds.
        unsafe { memory.upload_blocking(&(0..bytes.len()), bytes.as_ptr()) }?;
        uploaded.push((constants, memory));
        Ok(address)
    }
}

impl Configuration {
    fn all_local_bytes(&self, kernel: &Kernel) -> u32 {
        kernel.variants[self.variant].local_bytes.saturating_add(self.local_bytes)
    }
}

impl Executable {
    /// Compiles it again, for only those launches whose parameters have the `known` bits.
    pub(super) fn specialise(&self, known: &[KnownBits]) -> Result<Arc<Self>> {
        let LoadedKernel { context, compiler, .. } = self.compiled;
        let compiled =
            compiler.load(context, (self.kernel, self.image), &self.configuration, known)?;
        let (atomics, configuration) = (self.atomics.clone(), self.configuration.clone());
        Ok(Arc::new(Self {
            compiled,
            atomics,
            run_time: Arc::clone(&self.run_time),
            configuration,
            ..*self
        }))
    }
}

#[cold]
fn not_loaded(context: &Context, kernel: &Kernel, cause: sycl_hal::Error) -> Error {
    let failed = context.driver().error_during(format_args!("loading {}", describe_kernel(kernel)))(
        cause.clone(),
    );
    match cause {
        sycl_hal::Error::Unavailable(_) => error!(Unsupported, "{failed}"),
        sycl_hal::Error::Build { .. } => error!(
            Driver,
            "{failed}\nThe fault is in the driver or in cargo-sycl, not in the program. Update the \
             driver, or report it with the bundle that `cargo sycl repro` writes."
        ),
        _ => failed,
    }
}
