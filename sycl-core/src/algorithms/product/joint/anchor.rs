//! Keeps a step's loads behind the stores of the step before.
//!
//! NVIDIA's Vulkan driver moves loads of buffers to the top of a loop, across barriers. Both steps then take registers,
//! and the copies from one set to the other wait for the loads. It cannot move a load whose condition is read from
//! work-group memory. Under CUDA that read would only cost time.

use crate::{BackendKind, Device, Handler, Local, Specialised};

#[derive(Clone, Copy)]
pub(super) struct Anchor<'h> {
    word: Local<'h, u32>,
    is_needed: Specialised<bool>,
}

impl<'h> Anchor<'h> {
    /// The work-group memory that it takes.
    pub(super) const BYTES: usize = 16;

    pub(super) fn new(h: &Handler<'h>, device: &Device) -> Self {
        Self {
            word: h.local(1),
            is_needed: Specialised::new(device.backend() != BackendKind::Cuda),
        }
    }

    /// All items call this, and wait at a barrier, before they use it.
    #[inline]
    pub(super) fn set(self, id: usize) {
        if id == 0 {
            self.word.set(0, 1);
        }
    }

    /// Returns `condition`.
    #[inline]
    pub(super) fn hold(self, condition: bool) -> bool {
        condition & (!self.is_needed.get() || self.word.get(0) != 0)
    }
}
