//! What `alloc` calls on a device in place of the program's global allocator.
//!
//! Each has the signature of the function that it replaces.

use core::alloc::Layout;

use sycl_abi::intrinsics;

/// Replaces `__rust_alloc`.
///
/// # Safety
/// Only on a device, and as for `GlobalAlloc`'s method.
#[inline(never)]
pub unsafe fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { intrinsics::heap_allocate(size, align) }
}

/// Replaces `__rust_alloc_zeroed`.
///
/// # Safety
/// Only on a device, and as for `GlobalAlloc`'s method.
#[inline(never)]
pub unsafe fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller's promise, and a block has the size that was asked for.
    unsafe {
        let block = intrinsics::heap_allocate(size, align);
        if !block.is_null() {
            block.write_bytes(0, size);
        }
        block
    }
}

/// Replaces `__rust_realloc`.
///
/// # Safety
/// Only on a device, and as for `GlobalAlloc`'s method.
#[inline(never)]
pub unsafe fn realloc(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { intrinsics::heap_resize(block, size, align, new_size) }
}

/// Replaces `__rust_dealloc`.
///
/// # Safety
/// Only on a device, and as for `GlobalAlloc`'s method.
#[inline(never)]
pub unsafe fn dealloc(block: *mut u8, size: usize, _align: usize) {
    // SAFETY: the caller's promise.
    unsafe { intrinsics::heap_release(block, size) }
}

/// Replaces `alloc::alloc::handle_alloc_error`.
///
/// # Safety
/// Only on a device.
#[inline(never)]
pub unsafe fn handle_alloc_error(layout: Layout) -> ! {
    // SAFETY: this is a device.
    unsafe { intrinsics::heap_exhausted(layout.size()) }
}
