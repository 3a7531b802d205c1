//! Lets a work-item ask whether its launch has failed, so that it does not wait for ever on another
//! work-group.

use core::mem::offset_of;
use core::sync::atomic::{AtomicU32, Ordering};

use sycl_abi::launch::LaunchHeader;
use sycl_abi::{intrinsics, on_device};

use crate::host::Fiber;
use crate::{Extent, NdItem};

impl<E: Extent> NdItem<'_, E> {
    /// Whether an item of another work-group has panicked. It becomes true some time after that.
    ///
    /// A loop that waits for another group must end when this is true, since that group may never
    /// answer. Such a loop also needs a device with `Aspect::ForwardProgress`.
    #[inline]
    pub fn launch_has_failed(&self) -> bool {
        if !on_device() {
            return has_failed_on_host(self.host);
        }
        // SAFETY: the header names a status word, of slot 0 if the launch cannot fail.
        unsafe {
            let slot = intrinsics::launch_word(offset_of!(LaunchHeader, slot) as u32) as u32;
            let status = intrinsics::launch_word(offset_of!(LaunchHeader, status) as u32);
            let word = intrinsics::global_address(status).cast::<AtomicU32>().add(slot as usize);
            word.as_ref_unchecked().load(Ordering::Relaxed) != 0
        }
    }
}

#[inline(never)]
fn has_failed_on_host(fiber: Option<&Fiber<'_>>) -> bool {
    fiber.is_some_and(|fiber| fiber.runner.launch_has_failed())
}
