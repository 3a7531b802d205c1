//! A device that runs no code, but records its launches and keeps the failure protocol.
//!
//! Its work is done as it is enqueued, but a poll never reports that; only a wait does. So the
//! runtime sees everything as pending for as long as possible.

use std::any::Any;
use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use sycl_abi::entry::KernelKey;
use sycl_abi::failure::{FailureRecord, Piece, Primitive, Site, SourceLocation, Style};
use sycl_abi::features::DeviceFeatures;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::{Image, ImageFormat, Kernel, KnownBits, Variant};
use sycl_hal::{
    self as hal, Allocation, BackendKind, DeviceInfo, DeviceType, KernelSource, Marker,
    PreferredGroups,
};

use crate::runtime::ImageRegistry;
use crate::{Device, Queue};

const HEADER_WORDS: usize = LaunchHeader::SIZE as usize / 8;

/// A device, and the one kernel that it has for every key.
pub(crate) struct Setup {
    pub(crate) backend: BackendKind,
    pub(crate) info: DeviceInfo,
    pub(crate) formats: Vec<ImageFormat>,
    pub(super) kernel: Kernel,
    pub(super) concurrency: hal::Concurrency,
    /// Whether it can copy from other mocks.
    pub(super) has_peers: bool,
    pub(super) shares_host_memory: bool,
    /// Whether it can import the host's memory, if it has unified memory.
    pub(super) imports: bool,
}

/// What the device has been asked, and how it is to answer.
#[derive(Default)]
pub(crate) struct Log {
    pub(super) loads: Vec<Load>,
    pub(super) launches: Vec<Launch>,
    /// The known values of each load that has any.
    pub(super) specialisations: Vec<Vec<u64>>,
    pub(super) unloads: usize,
    pub(super) marks: usize,
    pub(super) waits: usize,
    pub(super) allocations: usize,
    pub(super) frees: usize,
    /// How often a stream has waited for another's marker.
    pub(super) stream_waits: usize,
    pub(super) uploaded: usize,
    pub(super) downloaded: usize,
    /// The bytes of device memory that fills and copies have written.
    pub(super) overwritten: u64,
    /// How many imports of the host's memory are alive.
    pub(super) imports: usize,
    /// The time that each work-group takes.
    pub(super) group_time: Duration,
    /// How many work-groups run at once, if more than one.
    pub(super) wave: u32,
    /// Whether it accepts recordings, and how many times one has been replayed. Their steps do not run.
    pub(super) records: bool,
    pub(super) replays: usize,
    /// Whether it lacks something that each kernel needs.
    pub(super) lacks_a_feature: bool,
    /// The time of all work so far, and what it was at the last flush or wait, which ends a driver's submission.
    clock: Duration,
    submitted: Duration,
    /// The time of the longest submission that has ended.
    longest: Duration,
    streams: usize,
    /// How many more bytes can be allocated, if there is a limit.
    pub(super) room: Option<u64>,
    /// From now on nothing can be enqueued, waited for or read.
    pub(super) is_lost: bool,
    /// While this is set, no wait ends.
    pub(super) is_busy: bool,
    /// While this is set, no compilation ends.
    pub(super) is_compiling: bool,
    /// The next launch that runs fails with this value.
    pub(super) panic_with: Option<u64>,
    pub(super) refuses_launches: bool,
    pub(super) refuses_specialisations: bool,
    /// While this is set, no specialisation ends.
    pub(super) is_specialising: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Load {
    pub(super) code: Vec<u8>,
    pub(super) group_size: [u32; 3],
    pub(super) local_bytes: u32,
    pub(super) specialised: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) groups: [u32; 3],
    pub(super) header: LaunchHeader,
    pub(super) first_argument: u64,
    pub(super) ran: bool,
    /// How many known values its kernel was compiled with.
    pub(super) known: usize,
    pub(super) stream: usize,
}

pub(super) fn location(line: u32) -> SourceLocation {
    SourceLocation { file: "app.rs".into(), line, column: 0 }
}

/// A variant whose parameters are the header and one word of arguments.
pub(super) fn variant(code: &[u8]) -> Variant {
    let parameters = (0..=LaunchHeader::SIZE).step_by(8).collect();
    let image = Image::new(ImageFormat::Ptx, code.into(), parameters);
    let mut variant = Variant {
        guard: None,
        can_fail: true,
        local_bytes: 0,
        specialised: vec![],
        atomics: Default::default(),
        images: vec![image],
    };
    // It does not print.
    variant.images[0].parameters[LaunchHeader::OUTPUT as usize / 8] = 0;
    set_spilling(&mut variant, false);
    variant
}

/// Asks for the address of spilled arguments, or for some other word in its place.
pub(super) fn set_spilling(variant: &mut Variant, spills: bool) {
    let word =
        if spills { LaunchHeader::ARGUMENTS } else { offset_of!(LaunchHeader, status) as u32 };
    variant.images[0].parameters[LaunchHeader::ARGUMENTS as usize / 8] = word;
}

impl Setup {
    pub(crate) fn new(argument_size: u64) -> Self {
        let info = DeviceInfo {
            name: "Mock".into(),
            driver: "mock".into(),
            device_type: DeviceType::DiscreteGpu,
            uuid: None,
            image_format: Some(ImageFormat::Ptx),
            features: DeviceFeatures::default(),
            f32_subnormals: true,
            f64_subnormals: true,
            compute_units: 2,
            max_group_items: 1024,
            max_group_size: [1024, 1024, 64],
            max_groups: [65_535; 3],
            local_memory: 4096 + hal::RESERVED_LOCAL_BYTES,
            global_memory: 1 << 30,
            max_allocation: 1 << 24,
            has_unified_memory: false,
            time_limit: None,
            min_sub_group_size: 32,
            is_native_cpu: false,
            simd_width: None,
            preferred_groups: PreferredGroups::Usual,
            stops_failed_launches: false,
            sub_group_advice: None,
        };
        let message =
            vec![Piece::Text("bad ".into()), Piece::Value(Primitive::Unsigned(64), Style::Display)];
        let kernel = Kernel {
            key: KernelKey([0; 2]),
            name: "app::kernel".into(),
            location: Some(location(1)),
            argument_size,
            is_thread_free: false,
            sites: vec![Site { location: Some(location(7)), message }],
            causes: Vec::new(),
            variants: vec![variant(b"general")],
        };
        let concurrency = hal::Concurrency { kernels: 4, transfers: true };
        let formats = vec![ImageFormat::Ptx];
        Self {
            backend: BackendKind::Cuda,
            info,
            formats,
            kernel,
            concurrency,
            has_peers: false,
            shares_host_memory: false,
            imports: true,
        }
    }

    pub(super) fn on_one_stream(mut self) -> Self {
        self.concurrency.kernels = 1;
        self
    }

    pub(crate) fn open(self) -> (Queue, &'static Mutex<Log>) {
        let mock = Mock {
            setup: Box::leak(Box::new(self)),
            log: Box::leak(Box::default()),
            stream: 0,
            time: Duration::ZERO,
        };
        let device =
            Device::new(mock.setup.backend, 0, Box::new(mock), &hal::Mask::default(), mock.setup);
        let queue = Queue::on(&device).unwrap();
        *mock.log.lock() = Log::default();
        (queue, mock.log)
    }
}

impl ImageRegistry for Setup {
    fn formats(&self) -> crate::Result<&[ImageFormat]> {
        Ok(&self.formats)
    }

    fn find(&self, _: KernelKey) -> crate::Result<Option<Kernel>> {
        Ok(self.formats.first().map(|_| self.kernel.clone()))
    }
}

/// The adapter, the device, its stream and its markers.
#[derive(Clone, Copy)]
struct Mock {
    setup: &'static Setup,
    log: &'static Mutex<Log>,
    stream: usize,
    /// A marker's timestamp.
    time: Duration,
}

impl Log {
    /// The time of the longest submission so far.
    pub(super) fn longest_submission(&self) -> Duration {
        self.longest.max(self.clock - self.submitted)
    }

    fn end_submission(&mut self) {
        (self.longest, self.submitted) = (self.longest_submission(), self.clock);
    }

    fn check(&self) -> hal::Result<()> {
        let lost =
            || hal::Error::Driver { call: "wait", code: "LOST".into(), advice: "start again" };
        if self.is_lost { Err(lost()) } else { Ok(()) }
    }
}

/// The host device's memory, counted, and kept from the host.
struct Counted(Box<dyn Allocation>, &'static Mutex<Log>, u64);

impl Allocation for Counted {
    fn address(&self) -> u64 {
        self.0.address()
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let log = &mut *self.1.lock();
        log.frees += 1;
        log.room = log.room.map(|room| room + self.2);
    }
}

/// The host's memory, imported and counted.
struct Imported(NonNull<u8>, &'static Mutex<Log>);

// SAFETY: it only hands out the address.
unsafe impl Send for Imported {}
// SAFETY: as above.
unsafe impl Sync for Imported {}

impl Allocation for Imported {
    fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        Some(self.0)
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        self.1.lock().imports -= 1;
    }
}

/// Waits for another thread to bring something about.
pub(super) fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        thread::sleep(Duration::from_millis(1));
    }
}

/// The mock's memory at a device address.
pub(super) fn at<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl hal::Adapter for Mock {
    fn info(&self) -> &DeviceInfo {
        &self.setup.info
    }

    fn open(&self) -> hal::Result<Box<dyn hal::Device>> {
        Ok(Box::new(*self))
    }
}

impl hal::Device for Mock {
    fn allocate(&self, bytes: u64) -> hal::Result<Box<dyn Allocation>> {
        let log = &mut *self.log.lock();
        let full = || hal::Error::OutOfMemory { call: "allocate", code: "FULL".into() };
        log.room = log.room.map(|room| room.checked_sub(bytes).ok_or_else(full)).transpose()?;
        log.allocations += 1;
        let memory = self.allocate_mapped(bytes)?;
        // SAFETY: the range is the new allocation.
        unsafe { at::<u8>(memory.address()).write_bytes(0xdd, bytes as usize) };
        Ok(Box::new(Counted(memory, self.log, bytes)))
    }

    fn allocate_mapped(&self, bytes: u64) -> hal::Result<Box<dyn Allocation>> {
        static HOST: LazyLock<Box<dyn hal::Device>> = LazyLock::new(|| {
            (sycl_backends::host::BACKEND.adapters)().unwrap().remove(0).unwrap().open().unwrap()
        });
        HOST.allocate_mapped(bytes)
    }

    fn allocate_unified(&self, bytes: u64) -> hal::Result<Box<dyn Allocation>> {
        self.log.lock().allocations += 1;
        self.allocate_mapped(bytes)
    }

    unsafe fn import_host(&self, start: NonNull<u8>, _: usize) -> Option<Box<dyn Allocation>> {
        self.setup.imports.then(|| {
            self.log.lock().imports += 1;
            Box::new(Imported(start, self.log)) as _
        })
    }

    fn load(&self, source: &KernelSource<'_>) -> hal::Result<Box<dyn hal::Kernel>> {
        let &KernelSource { image, group_size, local_bytes, specialised, known, .. } = source;
        if self.log.lock().lacks_a_feature {
            return Err(hal::Error::Unavailable("it has no fences".into()));
        }
        let (code, specialised) = (image.code.clone(), specialised.into());
        self.log.lock().loads.push(Load { code, group_size, local_bytes, specialised });
        until(|| !self.log.lock().is_compiling);
        if !known.is_empty() {
            self.log.lock().specialisations.push(known.iter().map(|it| it.value).collect());
            until(|| !self.log.lock().is_specialising);
            if self.log.lock().refuses_specialisations {
                return Err(hal::Error::Build { code: "NO".into(), log: String::new() });
            }
        }
        Ok(Box::new(MockKernel(self.log, known.into())))
    }

    fn stream(&self) -> hal::Result<Box<dyn hal::Stream>> {
        let log = &mut *self.log.lock();
        log.streams += 1;
        Ok(Box::new(Self { stream: log.streams, ..*self }))
    }

    fn concurrency(&self) -> hal::Concurrency {
        self.setup.concurrency
    }

    fn shares_host_memory(&self) -> bool {
        self.setup.shares_host_memory
    }

    fn can_access_peer(&self, _: &dyn hal::Device) -> bool {
        self.setup.has_peers
    }

    unsafe fn record(&self, _: &[hal::Step<'_>]) -> hal::Result<Option<Box<dyn hal::Recording>>> {
        Ok(self.log.lock().records.then(|| Box::new(*self) as _))
    }
}

impl hal::Recording for Mock {}

struct MockKernel(&'static Mutex<Log>, Vec<KnownBits>);

impl hal::Kernel for MockKernel {}

impl Drop for MockKernel {
    fn drop(&mut self) {
        self.0.lock().unloads += 1;
    }
}

fn transfer_time(bytes: u64) -> Duration {
    Duration::from_nanos(bytes / 4)
}

impl hal::Stream for Mock {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> hal::Result<()> {
        self.log.lock().check()?;
        self.log.lock().uploaded += bytes;
        // SAFETY: the trait's promise.
        unsafe { ptr::copy_nonoverlapping(from, at(to.address() + offset), bytes) };
        Ok(())
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> hal::Result<()> {
        self.log.lock().check()?;
        self.log.lock().downloaded += bytes;
        // SAFETY: the trait's promise.
        unsafe { ptr::copy_nonoverlapping(at(from.address() + offset), to, bytes) };
        Ok(())
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> hal::Result<()> {
        self.log.lock().check()?;
        if let Some(Counted(_, source, _)) = (from.0 as &dyn Any).downcast_ref() {
            source.lock().check()?;
        }
        self.log.lock().clock += transfer_time(bytes);
        if to.0.host_pointer().is_none() {
            self.log.lock().overwritten += bytes;
        }
        // SAFETY: the trait's promise.
        unsafe {
            at::<u8>(to.0.address() + to.1).copy_from(at(from.0.address() + from.1), bytes as usize)
        };
        Ok(())
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> hal::Result<()> {
        self.log.lock().check()?;
        self.log.lock().overwritten += bytes;
        self.log.lock().clock += transfer_time(bytes);
        assert_eq!((offset % 4, bytes % 4), (0, 0));
        for offset in (offset..offset + bytes).step_by(4) {
            // SAFETY: the trait's promise.
            unsafe { at::<u32>(to.address() + offset).write(word) };
        }
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn hal::Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> hal::Result<()> {
        let log = &mut *self.log.lock();
        log.check()?;
        if log.refuses_launches {
            return Err(hal::Error::Driver { call: "launch", code: "NO".into(), advice: "do not" });
        }
        assert!(
            groups.iter().zip(self.setup.info.max_groups).all(|(n, most)| (1..=most).contains(n))
        );
        let MockKernel(_, known) = hal::downcast(kernel);
        for KnownBits { bits, value } in known {
            assert_eq!(parameters[bits.parameter as usize] & bits.mask, *value);
        }
        let first_argument = parameters[HEADER_WORDS];
        // SAFETY: the parameters start with a header, whose addresses are of live allocations.
        unsafe {
            let header = parameters.as_ptr().cast::<LaunchHeader>().read();
            let word = |slot: u32| at::<u32>(header.status).add(slot as usize);
            assert!(header.relay != 0 || *word(header.slot) == 0, "the slot is not clean");
            let inherits = header.watched.iter().any(|&slot| *word(slot.into()) != 0);
            let ran = !inherits && (header.relay == 0 || header.watched[0] == 0);
            if inherits {
                *word(header.slot) = 1;
            } else if let Some(value) = log.panic_with.take_if(|_| ran) {
                *word(header.slot) = 1;
                let record = &mut *at::<FailureRecord>(header.record);
                (record.site, record.values[0]) = (1, value);
            }
            assert_eq!(*word(0), 0);
            let count = groups.into_iter().fold(u32::from(ran), u32::saturating_mul);
            log.clock += log.group_time * count.div_ceil(log.wave.max(1));
            let (known, stream) = (known.len(), self.stream);
            log.launches.push(Launch { groups, header, first_argument, ran, known, stream });
        }
        Ok(())
    }

    unsafe fn replay(&mut self, _: &dyn hal::Recording) -> hal::Result<()> {
        self.log.lock().replays += 1;
        Ok(())
    }

    fn wait_for(&mut self, _: &Arc<dyn Marker>) -> hal::Result<()> {
        self.log.lock().stream_waits += 1;
        Ok(())
    }

    fn flush(&mut self) -> hal::Result<()> {
        self.log.lock().end_submission();
        Ok(())
    }

    fn mark(&mut self, _: bool) -> hal::Result<Arc<dyn Marker>> {
        let log = &mut *self.log.lock();
        log.marks += 1;
        Ok(Arc::new(Self { time: log.clock, ..*self }))
    }
}

impl Marker for Mock {
    fn is_reached(&self) -> hal::Result<bool> {
        self.log.lock().check().map(|()| false)
    }

    fn wait(&self) -> hal::Result<()> {
        self.log.lock().waits += 1;
        self.log.lock().end_submission();
        until(|| !self.log.lock().is_busy);
        self.log.lock().check()
    }

    fn elapsed_since(&self, start: &dyn Marker) -> hal::Result<Duration> {
        Ok(self.time - hal::downcast::<Self>(start).time)
    }
}
