//! Unified shared memory: allocations that stay at one address.

use std::fmt;
use std::ops::Deref;

use bytemuck::Zeroable;

use crate::error::error;
use crate::runtime::{Storage, UsmKind};
use crate::{Buffer, Device, DevicePtr, Element, Result};

/// Elements at a fixed address of one device, so that [`DevicePtr`]s to them can be stored.
///
/// It dereferences to a [`Buffer`], and so works with every accessor and action, which order commands as
/// usual. But it has no copies elsewhere: a command of another device that uses it is `InvalidAccess`.
/// When it is dropped, its memory outlasts all work that is on the device.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "sycl::bytemuck")]
/// #[repr(C)]
/// struct Node {
///     value: u64,
///     next: DevicePtr<Node>,
/// }
///
/// let list = Usm::<Node>::shared(queue.device(), 3)?;
/// let head = list.as_ptr().at(2);
/// list.host_write()?.copy_from_slice(&[
///     Node { value: 1, next: DevicePtr::NULL },
///     Node { value: 20, next: list.as_ptr() },
///     Node { value: 300, next: list.as_ptr().at(1) },
/// ]);
/// let total = queue.collect(|h| {
///     let nodes = h.read(&list);
///     h.parallel_map(1, move |_| {
///         let (mut total, mut next) = (0, head);
///         while let Some(id) = nodes.id_of(next) {
///             (total, next) = (total + nodes[id].value, nodes[id].next);
///         }
///         total
///     })
/// })?;
/// assert_eq!(total.get(0)?, 321);
/// # sycl::Result::<()>::Ok(())
/// ```
pub struct Usm<T> {
    buffer: Buffer<T>,
    start: DevicePtr<T>,
    kind: UsmKind,
}

impl<T: Element + Zeroable> Usm<T> {
    /// `len` zeros in the memory of `device`. The host copies to and from them.
    ///
    /// # Errors
    /// `OutOfMemory` if they do not fit, as for each kind.
    pub fn device(device: &Device, len: usize) -> Result<Self> {
        Self::zeroed(device, UsmKind::Device, len)
    }

    /// `len` zeros in pinned memory of the host, which it and `device` use in place. A copy between this
    /// and the device runs at the link's full speed, beside kernels.
    ///
    /// Intel's discrete GPUs have no atomic operations on such memory. A launch that would use one is
    /// `Unsupported` there.
    pub fn host(device: &Device, len: usize) -> Result<Self> {
        Self::zeroed(device, UsmKind::Host, len)
    }

    /// `len` zeros that the host and `device` use in place. They lie wherever they were last used if the
    /// driver can move them, and else as those of [`host`](Self::host) do.
    pub fn shared(device: &Device, len: usize) -> Result<Self> {
        Self::zeroed(device, UsmKind::Shared, len)
    }

    fn zeroed(device: &Device, kind: UsmKind, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        Self::new(
            device,
            Storage::fixed(device.context()?, kind, bytes, align_of::<T>())?,
            kind,
            len,
        )
    }
}

impl<T: Element> Usm<T> {
    /// Takes over `len` elements that other code has allocated on `device`. `owner` is dropped some time
    /// after this is, when no command can be using them.
    ///
    /// # Errors
    /// `Unsupported` unless the back end is CUDA, Level Zero or OpenCL. `InvalidAccess` if `start` is
    /// null or not aligned.
    ///
    /// # Safety
    /// The elements are valid, are memory of the context in [`Device::native`], and stay so while `owner`
    /// lives. Other code uses them only in [`Handler::native`](crate::Handler::native), or while no
    /// command does.
    pub unsafe fn from_native(
        device: &Device,
        start: DevicePtr<T>,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let is_aligned = !start.is_null() && start.address().is_multiple_of(align_of::<T>() as u64);
        let Some(bytes) = len.checked_mul(size_of::<T>()).filter(|_| is_aligned) else {
            return Err(error!(
                InvalidAccess,
                "{len} elements of this type cannot start at {start:?}"
            ));
        };
        let layout = (bytes, align_of::<T>());
        let storage =
            Storage::external(device.context()?, start.address(), layout, Box::new(owner))?;
        Self::new(device, storage, UsmKind::Device, len)
    }

    fn new(device: &Device, storage: Storage, kind: UsmKind, len: usize) -> Result<Self> {
        let start = DevicePtr::from_address(storage.address_on(device.context()?)?);
        Ok(Self { buffer: Buffer::over(storage, len), start, kind })
    }

    /// The address of the first element, on the device.
    pub fn as_ptr(&self) -> DevicePtr<T> {
        self.start
    }
}

impl<T> Deref for Usm<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T: Element> fmt::Debug for Usm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { buffer, start, kind } = self;
        f.debug_struct("Usm")
            .field("kind", kind)
            .field("start", start)
            .field("len", &buffer.len())
            .finish()
    }
}
