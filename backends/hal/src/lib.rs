//! The hardware abstraction layer: the traits that a back end implements, and the code that back ends
//! share.
//!
//! This layer is thin and unsafe. The runtime above it validates every launch, tracks dependences,
//! splits launches and keeps resources alive until their work is done. A back end calls its driver and
//! reports what a caller cannot foresee.
//!
//! Each back-end crate exports one [`Backend`], called `BACKEND`, which lists [`Adapter`]s. An adapter
//! opens a [`Device`], which creates [`Allocation`]s, [`Kernel`]s and [`Stream`]s.

mod cache;
mod closure;
mod device;
mod error;
pub mod exit;
pub mod host_memory;
mod info;
pub mod loader;
mod mask;
mod native;
mod os;
mod recording;
pub mod spin;
pub mod spirv_kernel;
pub mod spirv_words;
mod thread_marker;
pub mod usm;

pub use sycl_abi as abi;

pub use self::cache::{Cache, trim_folder};
pub use self::closure::{BufferUses, ClosureLaunch, LocalMemoryFreeList, Panic, Region, Usage};
pub use self::device::{
    ALLOCATION_ALIGNMENT, Adapter, Adapters, Allocation, Backend, Concurrency, Device, Kernel,
    KernelSource, MAX_PEEKED_WORDS, Marker, Peek, STAGED_ALIGNMENT, Stream, downcast,
};
pub use self::error::{Error, Result};
pub use self::info::{BackendKind, DeviceInfo, DeviceType, PreferredGroups, USUAL_TIME_LIMIT};
pub use self::mask::{Mask, MaskError, RESERVED_LOCAL_BYTES};
pub use self::native::{ImportedMemory, NativeDevice, NativeStream};
pub use self::os::{Advice, SYSTEM_TIME_LIMIT, thread_stack};
pub use self::recording::{Recording, Step};
pub use self::thread_marker::ThreadMarker;
