//! The traits of a back end: adapters, devices, their resources and their streams.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use sycl_abi::table::{Image, KnownBits};

use crate::{
    BackendKind, Cache, ClosureLaunch, DeviceInfo, Error, NativeDevice, NativeStream, Recording,
    Result, Step,
};

/// The alignment of every [`Allocation`], in bytes.
pub const ALLOCATION_ALIGNMENT: usize = 256;

/// The most words that one [`Stream::peek`] reads.
pub const MAX_PEEKED_WORDS: usize = 12;

/// A back end's descriptor. Its driver is not loaded until it is asked for its devices.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    /// Which back end this is.
    pub kind: BackendKind,
    /// Whether listing its devices loads a driver, which may be slow and may start threads.
    pub loads_driver: bool,
    /// Whether its devices can run kernels under the checker that `SYCL_CHECK` turns on.
    pub supports_checker: bool,
    /// Loads the driver and lists its devices, with the reason for each that cannot be used.
    pub adapters: fn() -> Result<Adapters>,
}

/// The devices of one driver.
pub type Adapters = Vec<Result<Box<dyn Adapter>>>;

/// A device that has not been opened.
pub trait Adapter: Send + Sync {
    /// Its identity and limits.
    fn info(&self) -> &DeviceInfo;
    /// Opens it. The runtime does so once, and any thread may then use the device.
    fn open(&self) -> Result<Box<dyn Device>>;
}

/// An open device. What it makes keeps it alive and is freed by `Drop`, which the runtime runs only
/// when no unfinished work uses the resource.
pub trait Device: Any + Send + Sync {
    /// Uninitialised device memory, aligned to [`ALLOCATION_ALIGNMENT`]. `bytes` is not zero.
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>>;
    /// Zeroed memory that kernels write and the host reads, without a copy, after a [`Marker`].
    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>>;
    /// Like mapped memory, but it migrates to whichever side uses it, where the driver can do that.
    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        self.allocate_mapped(bytes)
    }
    /// As [`allocate`](Self::allocate), but mapped, cached and coherent if the device has such memory with atomics.
    /// Only for a device with [unified memory](DeviceInfo::has_unified_memory).
    fn allocate_unified(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        self.allocate(bytes)
    }
    /// Lets kernels use ordinary memory of the host in place, with atomics; `None` if the driver cannot. The result
    /// need not be aligned as others are. Only for a device with [unified memory](DeviceInfo::has_unified_memory).
    ///
    /// # Safety
    /// So many bytes from `_start` are writable, and stay so until the result is dropped. They are not none, and
    /// no more than the [largest allocation](DeviceInfo::max_allocation).
    unsafe fn import_host(
        &self,
        _start: NonNull<u8>,
        _bytes: usize,
    ) -> Option<Box<dyn Allocation>> {
        None
    }
    /// Whether kernels can use atomic operations on mapped memory.
    fn has_mapped_atomics(&self) -> bool {
        true
    }
    /// Whether kernels can use atomic operations on shared memory.
    fn has_shared_atomics(&self) -> bool {
        self.has_mapped_atomics()
    }
    /// The most [private bytes](Image::private_bytes) for each item of a work-group of this extent;
    /// `None` if only the driver can tell, or memory is the only limit.
    fn private_memory(&self, _group_size: [u32; 3]) -> Option<u64> {
        None
    }
    /// Has the driver compile an image for one work-group size and set of constants. Several threads
    /// may do so at once.
    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>>;
    /// A new stream.
    fn stream(&self) -> Result<Box<dyn Stream>>;
    /// A new stream that will only move memory, and should not queue behind the others' kernels.
    fn transfer_stream(&self) -> Result<Box<dyn Stream>> {
        self.stream()
    }
    /// How much of its streams' work can overlap.
    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: 1, transfers: false }
    }
    /// Whether its addresses are the host's, and its streams take any [`Allocation`] that has one.
    fn shares_host_memory(&self) -> bool {
        false
    }
    /// Tells the device's checker, if it has one, that the host has written this range in place.
    fn note_host_write(&self, _address: u64, _bytes: u64) {}
    /// The checker's finding, if there is one, for a read of this range by the host.
    fn check_host_read(&self, _address: u64, _bytes: u64) -> Option<String> {
        None
    }
    /// Whether [`Stream::copy`] can read the memory of `_other` directly, peer to peer.
    fn can_access_peer(&self, _other: &dyn Device) -> bool {
        false
    }
    /// Has the driver prepare steps for [`Stream::replay`]; `None` if it has no way to.
    ///
    /// # Safety
    /// There is a step, and each is valid for a stream of this device whenever it is replayed.
    unsafe fn record(&self, _steps: &[Step<'_>]) -> Result<Option<Box<dyn Recording>>> {
        Ok(None)
    }
    /// The driver's handles, if there is a driver.
    fn native(&self) -> Option<NativeDevice> {
        None
    }
    /// Wraps memory that other code has allocated, if its device address is all that the back end
    /// needs.
    fn import(&self, _address: u64) -> Option<Box<dyn Allocation>> {
        None
    }
}

/// The alignment of what [`Stream::stage_arguments`] gives.
pub const STAGED_ALIGNMENT: usize = 64;

/// What a device can do at the same time.
#[derive(Clone, Copy, Debug)]
pub struct Concurrency {
    /// On how many streams kernels can overlap; at least one.
    pub kernels: usize,
    /// Whether copies from and to mapped memory can overlap with kernels, and with each other.
    pub transfers: bool,
}

/// Memory that kernels can address.
pub trait Allocation: Any + Send + Sync {
    /// Its address on the device.
    fn address(&self) -> u64;
    /// Its address on the host, if it is mapped.
    fn host_pointer(&self) -> Option<NonNull<u8>>;
}

/// An image and the constants to compile it with.
#[derive(Clone, Copy, Debug)]
pub struct KernelSource<'a> {
    /// The kernel's name, for profilers and debuggers.
    pub name: &'a str,
    /// An image of the device's format, whose needs the device meets.
    pub image: &'a Image,
    /// The work-group's extent.
    pub group_size: [u32; 3],
    /// All the work-group memory of a launch, in bytes.
    pub local_bytes: u32,
    /// The values of [`Variant::specialised`](sycl_abi::table::Variant::specialised).
    pub specialised: &'a [u32],
    /// What all launches will have in their parameters, for [`Image::code_with`].
    pub known: &'a [KnownBits],
    /// Where a driver that can give binaries finds and keeps them.
    pub cache: Option<&'a Cache>,
}

/// An image that the driver has compiled.
pub trait Kernel: Any + Send + Sync {}

/// Work that runs in order, each operation seeing all that the earlier ones wrote. Every operation
/// starts without a further call, and none but [`download`](Self::download) waits for earlier work,
/// unless the driver's own queue is full.
///
/// # Safety
/// For every method: resources come from this stream's device and live until a later [`Marker`] is
/// reached, and ranges are not empty and lie within their allocations. Ranges need no alignment.
#[expect(clippy::missing_safety_doc, reason = "stated once, for the trait")]
pub trait Stream: Send {
    /// Copies `bytes` from the host, which may be uninitialised and may change once this returns.
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()>;
    /// Waits for earlier work, then copies `bytes` to the host.
    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()>;
    /// Starts to read the 32-bit words at these aligned device addresses, as earlier work leaves them.
    /// Only for a back end that can do so sooner than by a copy and a [`Marker`]; others give `None`.
    /// There are at most [`MAX_PEEKED_WORDS`].
    unsafe fn peek(&mut self, _addresses: &[u64]) -> Result<Option<Box<dyn Peek>>> {
        Ok(None)
    }
    /// Copies between ranges that do not overlap, each an allocation and an offset.
    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()>;
    /// Repeats `word` over a range whose `offset` and `bytes` are multiples of 4.
    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()>;
    /// Puts a copy of the `bytes` at `_from`, which may be uninitialised, where the launches up to the next call
    /// can read it and one more word. Gives its address, which is aligned to [`STAGED_ALIGNMENT`]. Only for a back
    /// end that can do so sooner than by an [`upload`](Self::upload); others give `None`.
    unsafe fn stage_arguments(&mut self, _from: *const u8, _bytes: usize) -> Result<Option<u64>> {
        Ok(None)
    }
    /// Runs `kernel`. `groups` has no zero and is within the device's limits; `parameters` are those that
    /// the image lists, and all addresses in them are of live allocations. Takes no heap allocation.
    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()>;
    /// Runs a kernel as rustc compiled it. Only for a device with no
    /// [`image_format`](DeviceInfo::image_format), which has this in place of `launch`.
    unsafe fn call(&mut self, _launch: ClosureLaunch) -> Result<()> {
        Err(Error::Unavailable("this device runs only images".into()))
    }
    /// Runs the steps of a recording, which other streams may be running too.
    unsafe fn replay(&mut self, _recording: &dyn Recording) -> Result<()> {
        Err(Error::Unavailable("this device has no recordings".into()))
    }
    /// Moves a range of shared memory to the device, where the driver can be asked to.
    unsafe fn prefetch(&mut self, _of: &dyn Allocation, _offset: u64, _bytes: u64) -> Result<()> {
        Ok(())
    }
    /// Calls `_user` once with the driver's own stream, so that it can add operations. Only for a
    /// device that has [`native`](Device::native) handles.
    fn with_native(&mut self, _user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        Err(Error::Unavailable("this device has no driver to call".into()))
    }
    /// Holds later operations back until `marker`, of another stream of this device, is reached. A
    /// device with more than one stream in its [`Concurrency`] does so without blocking.
    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        marker.wait()
    }
    /// Keeps later operations out of the driver's submission that has the earlier ones, so that they do not count
    /// against one [time limit](DeviceInfo::time_limit).
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
    /// Records a marker after all work so far. If `timed`, it also takes a device timestamp.
    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>>;
}

/// A point in a stream, like a CUDA event. Any thread may wait for it without holding the stream.
pub trait Marker: Any + Send + Sync {
    /// Whether the work before it is done.
    fn is_reached(&self) -> Result<bool>;
    /// Blocks until the work before it is done.
    fn wait(&self) -> Result<()>;
    /// The device's time since `start`. Both are timed, reached and of one stream.
    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration>;
}

/// A [`Stream::peek`] that has started. Any thread may wait for it without holding the stream.
pub trait Peek: Send {
    /// A marker behind the peek, which costs the device nothing until it is used. It may also cover
    /// later operations, but no long one.
    fn marker(&self) -> Arc<dyn Marker>;
    /// Blocks until the words have arrived, and returns them, followed by unspecified ones. Earlier work
    /// has then run, but unlike a [`Marker`] this frees no resource and publishes no mapped memory.
    fn wait(self: Box<Self>) -> Result<[u32; MAX_PEEKED_WORDS]>;
}

/// The back end's own type behind a resource that the runtime passes back to it.
///
/// # Panics
/// If the resource is another back end's, which the contract of [`Stream`] rules out.
#[inline]
pub fn downcast<T: Any>(resource: &dyn Any) -> &T {
    resource.downcast_ref().expect("a resource belongs to another back end")
}
