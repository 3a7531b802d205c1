//! How the compiler finds a kernel, and how the runtime finds its images.

use core::any::TypeId;

use serde::{Deserialize, Serialize};

use crate::{intrinsics, on_device};

/// A user's closure, wrapped in the code for its kind of launch: range, nd-range, reduction or
/// hierarchical.
pub trait DeviceKernel: Copy {
    /// The code of one work-item, which learns its ids from [`intrinsics`].
    ///
    /// # Safety
    /// Only a compiled image may run this: the intrinsics have no meaning on the host.
    unsafe fn run(&self);
}

/// Identifies a kernel within one binary. Names and addresses are not unique; types are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KernelKey(pub [u64; 2]);

impl KernelKey {
    /// The key of `K`. Calling this is also what makes rustc emit the kernel's [`entry`].
    #[inline]
    pub fn of<K: DeviceKernel>() -> Self {
        core::hint::black_box(entry::<K> as unsafe extern "C" fn(*const K));
        Self::of_type::<K>()
    }

    #[inline]
    fn of_type<K>() -> Self {
        // SAFETY: a `TypeId` is a 128-bit hash with no padding, and `transmute` checks the size.
        // The bits are only compared with the same bits, folded by the compiler.
        Self(unsafe { core::mem::transmute::<TypeId, [u64; 2]>(typeid::of::<K>()) })
    }
}

/// Tells the compiler a launch's work-group size, and does nothing at run time. If the size is
/// constant, the compiler makes a variant of the kernel for it. Only `#[inline(always)]` functions may
/// lie between the constants and the call.
#[inline(never)]
pub extern "C" fn expect_group_size<K: DeviceKernel>(_kernel: &K, _x: usize, _y: usize, _z: usize) {
}

/// A kernel's entry point. The compiler looks for instances of this function by name.
///
/// # Safety
/// As for [`DeviceKernel::run`]; `kernel` points to the launch's arguments.
#[inline(never)]
pub unsafe extern "C" fn entry<K: DeviceKernel>(kernel: *const K) {
    // The host then has no copy of the kernel here, which would keep LLVM from inlining its closure.
    if !on_device() {
        unreachable!("a kernel's entry was compiled as host code");
    }
    let KernelKey([low, high]) = KernelKey::of_type::<K>();
    // SAFETY: the caller is an image, which passes the arguments that the runtime copied.
    unsafe {
        intrinsics::declare_kernel(low, high, size_of::<K>(), align_of::<K>());
        (*kernel).run();
    }
}
