//! Windows, where a stack grows as its guard page is touched, and its overflow raises an exception on that
//! same stack, in room that is kept for the handlers.

use std::ops::Range;
use std::ptr;
use std::sync::Once;

use windows_sys::Win32::Foundation::EXCEPTION_STACK_OVERFLOW;
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, CONTEXT, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
    RtlCaptureContext, RtlLookupFunctionEntry, RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};
use windows_sys::Win32::System::Memory::{MEM_RELEASE, VirtualFree};

use crate::stack_overflow;

macro_rules! forward_stack_methods {
    ($field:ident) => {
        #[inline]
        fn teb_fields(&self) -> corosensei::stack::StackTebFields {
            self.$field.teb_fields()
        }

        #[inline]
        fn update_teb_fields(&mut self, limit: usize, guaranteed_bytes: usize) {
            self.$field.update_teb_fields(limit, guaranteed_bytes);
        }
    };
}
pub(crate) use forward_stack_methods;

/// # Safety
/// Nothing uses the stack after this.
pub(crate) unsafe fn unmap(stack: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(ptr::without_provenance_mut(stack.start), 0, MEM_RELEASE) };
}

pub(crate) fn write_to_stderr(text: &[u8]) {
    // SAFETY: the slice has so many bytes, and a write to a handle that is not valid only fails.
    unsafe {
        let stderr = GetStdHandle(STD_ERROR_HANDLE);
        WriteFile(stderr, text.as_ptr().cast(), text.len() as u32, &mut 0, ptr::null_mut());
    }
}

pub(crate) fn watch_stack_faults() {
    unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes a valid record.
        if unsafe { (*(*exception).ExceptionRecord).ExceptionCode } == EXCEPTION_STACK_OVERFLOW {
            stack_overflow::on_fault((&raw const exception).addr());
        }
        EXCEPTION_CONTINUE_SEARCH
    }
    /// Rust's own handler would blame the thread's stack.
    const FIRST: u32 = 1;
    static HANDLER: Once = Once::new();
    // SAFETY: the handler may run on any thread, and its code is pinned once a device is open.
    HANDLER.call_once(|| _ = unsafe { AddVectoredExceptionHandler(FIRST, Some(on_exception)) });
}

/// The registers of a thread. The binding lacks their alignment.
#[derive(Default)]
#[repr(align(16))]
struct Context(CONTEXT);

/// A frame of the calling thread.
pub(super) struct Frame {
    #[cfg_attr(not(target_env = "msvc"), expect(dead_code))]
    pub(super) stack_pointer: usize,
    /// What the system's unwinder knows it by.
    pub(super) establisher: usize,
}

impl Frame {
    /// The caller of the frame that holds `address`.
    pub(super) fn above(address: usize) -> Option<Self> {
        let Context(registers) = &mut Context::default();
        // SAFETY: the registers are aligned.
        unsafe { RtlCaptureContext(registers) };
        loop {
            let (stack_pointer, place) = (registers.Rsp as usize, registers.Rip);
            let (mut image, mut establisher) = (0, 0);
            // SAFETY: the registers are those of a live frame, and the entry is its function's.
            unsafe {
                let function =
                    RtlLookupFunctionEntry(place, &mut image, ptr::null_mut()).as_ref()?;
                RtlVirtualUnwind(
                    UNW_FLAG_NHANDLER,
                    image,
                    place,
                    function,
                    registers,
                    &mut ptr::null_mut(),
                    &mut establisher,
                    ptr::null_mut(),
                );
            }
            if stack_pointer > address {
                return Some(Self { stack_pointer, establisher: establisher as usize });
            }
        }
    }
}
