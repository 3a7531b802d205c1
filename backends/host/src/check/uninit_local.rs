//! Recognises addresses in work-group memory, and detects reads of its uninitialised elements.
//!
//! A group-scope array is a Rust value, which moves without notice, so its state cannot be kept by
//! address. Instead an uninitialised element is poisoned: all its bytes are [`UNWRITTEN`]. A kernel may
//! write that very value too, so such writes are remembered.

use std::collections::HashSet;
use std::{ptr, slice};

use sycl_device_lib::host::observer::{Access, Operation, UNWRITTEN};

/// The kind of memory behind an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    /// The work-group memory that the launch asked for.
    Local,
    /// A variable of group scope.
    Variable,
}

pub(super) struct LocalMemory {
    block: *mut u8,
    bytes: usize,
    /// Group scope's variables lie on this thread's stack, below this address.
    stack_top: usize,
    /// The addresses in the block to which this group wrote the poison value.
    poison_writes: HashSet<usize>,
    /// The size of the widest element of a variable to which it did.
    widest_poison_write: usize,
}

impl LocalMemory {
    /// # Safety
    /// `block` is valid for `bytes` as long as the result is used, and only this thread uses it.
    pub(super) unsafe fn new(block: *mut u8, bytes: usize) -> Self {
        Self { block, bytes, stack_top: 0, poison_writes: HashSet::new(), widest_poison_write: 0 }
    }

    pub(super) fn set_stack_top(&mut self, address: usize) {
        self.stack_top = address;
    }

    pub(super) fn start_group(&mut self) {
        // SAFETY: the promise of `new`; no item is running.
        unsafe { self.block.write_bytes(UNWRITTEN, self.bytes) };
        self.poison_writes.clear();
        self.widest_poison_write = 0;
    }

    /// Only a kernel that `has_variables` is sure to run on this thread's own stack, and not a fiber's.
    #[inline(always)]
    pub(super) fn space_of(&self, access: &Access, has_variables: bool) -> Space {
        let (address, stack_bottom) = (access.address as usize, ptr::from_ref(access) as usize);
        if address.wrapping_sub(self.block as usize) < self.bytes {
            Space::Local
        } else if has_variables && stack_bottom < address && address < self.stack_top {
            Space::Variable
        } else {
            Space::Global
        }
    }

    /// Whether `access` read an element that nothing has written. The item then gets zeros, as it would
    /// without the checker, so that it goes on the same way.
    ///
    /// # Safety
    /// The pointers of `access` are valid, and it read something.
    #[inline(always)]
    pub(super) unsafe fn reads_uninit(&self, access: &Access, space: Space) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            let is_uninit =
                is_poison(access.found, access.bytes) && !self.may_have_written(access, space);
            if is_uninit {
                access.found.write_bytes(0, access.bytes);
            }
            is_uninit
        }
    }

    /// # Safety
    /// The pointers of `access` are valid, and it is to this thread's work-group memory.
    #[inline(always)]
    pub(super) unsafe fn note_write(&mut self, access: &Access, space: Space) {
        // SAFETY: the caller's promise.
        if unsafe { is_poison(access.address, access.bytes) } {
            self.note_poison_write(access, space);
        }
    }

    #[cold]
    fn note_poison_write(&mut self, access: &Access, space: Space) {
        match space {
            _ if access.operation == Operation::Invalidate => {}
            Space::Local => _ = self.poison_writes.insert(access.address.addr()),
            _ => self.widest_poison_write = self.widest_poison_write.max(access.bytes),
        }
    }

    /// Whether the group may itself have written the poison value that `access` found.
    #[cold]
    fn may_have_written(&self, access: &Access, space: Space) -> bool {
        match space {
            Space::Local => self.poison_writes.contains(&access.address.addr()),
            _ => access.bytes <= self.widest_poison_write,
        }
    }
}

/// # Safety
/// `element` is valid for `bytes`, which is not zero.
#[inline(always)]
unsafe fn is_poison(element: *const u8, bytes: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        *element == UNWRITTEN
            && slice::from_raw_parts(element, bytes).iter().all(|&b| b == UNWRITTEN)
    }
}
