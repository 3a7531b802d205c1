//! Decides which accessors may return references while a recorded kernel is replayed.
//!
//! A buffer can change between two replays, so no such reference may last from one to the next. A
//! reference borrows its accessor, and only leaked memory can be borrowed for that long. So in a
//! recorded kernel an accessor gives references only if it lies in the kernel's closure or on a stack.

use std::ops::Range;
use std::ptr;

use sycl_device_lib::host::HostKernel;

use crate::stack_overflow;

/// The address ranges in which an accessor may be borrowed, for one thread of a launch.
pub(crate) struct BorrowableRanges {
    kernel: Range<usize>,
    thread: Range<usize>,
}

impl BorrowableRanges {
    pub(crate) fn new(kernel: &dyn HostKernel) -> Self {
        thread_local! {
            static STACK: Range<usize> = sycl_hal::thread_stack().unwrap_or_default();
        }
        let start = ptr::from_ref(kernel).addr();
        let (kernel, thread) = (start..start + size_of_val(kernel), STACK.with(Range::clone));
        Self { kernel, thread }
    }

    pub(crate) fn contains(&self, accessor: usize) -> bool {
        self.kernel.contains(&accessor)
            || self.thread.contains(&accessor)
            || stack_overflow::fiber_stack().contains(&accessor)
    }
}
