//! Turns handles into addresses, for the command that this thread is running.
//!
//! The thread's *key* has the top bits of that command's direct handles, and two flags. An inlined
//! access reads nothing else. Where LLVM knows that both flags are clear, it has no path that calls out of
//! line and returns, so a loop of such accesses is optimised like one over slices.

use core::cell::Cell;
use core::panic::Location;
use core::{hint, ptr};

use super::command::{ADDRESS, Command, NO_PREFIX, Region};
use super::observer::{Event, Observer};
use super::variable_of;
use crate::{Dense, Extent, Layout};

/// A flag of the key: the command may have tokens.
const HAS_TOKENS: u64 = 1;
/// A flag of the key: the command has a [`Memory::may_lend`]. With it, the key matches no handle.
const CHECKS_LENDERS: u64 = 1 << 48;

std::thread_local! {
    static KEY: Cell<u64> = const { Cell::new(NO_PREFIX | HAS_TOKENS) };
    static LOCAL: Cell<u64> = const { Cell::new(0) };
    static MEMORY: Cell<*const Memory<'static>> = const { Cell::new(ptr::null()) };
}

/// The memory of a launch, as one thread sees it.
pub struct Memory<'a> {
    /// The command whose accessors the kernel holds.
    pub command: &'a Command,
    /// What they name.
    pub regions: &'a [Region],
    /// The address of the work-group's memory.
    pub local: u64,
    /// Whether the accessor at an address may return references that borrow it. `None` allows all.
    pub may_lend: Option<&'a dyn Fn(usize) -> bool>,
}

/// Runs `work` with the accessors of a command usable on this thread.
///
/// # Safety
/// The regions are those that the command's handles were made for, and are valid during the call. If the
/// kernel may be launched again, `may_lend` refuses an accessor that can be borrowed until then. The
/// thread is not already in such a call.
pub unsafe fn enter<R>(memory: &Memory<'_>, work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            KEY.set(NO_PREFIX | HAS_TOKENS);
            MEMORY.set(ptr::null());
        }
    }
    let all_fit = memory.regions.iter().all(|region| region.direct_bits().is_some());
    let key = match memory.command.prefix() {
        Some(prefix) if all_fit => prefix,
        prefix => prefix.unwrap_or(NO_PREFIX) | HAS_TOKENS,
    };
    KEY.set(if memory.may_lend.is_some() { key | CHECKS_LENDERS } else { key });
    LOCAL.set(memory.local);
    MEMORY.set(ptr::from_ref(memory).cast());
    let _leave = Leave;
    work()
}

/// The key, which a kernel sees as a constant.
#[derive(Clone, Copy)]
pub(crate) struct Key(u64);

impl Key {
    #[inline]
    pub(super) fn current() -> Self {
        Self(read(&KEY))
    }

    /// The key, if [`assume_current`](Self::assume_current) has a use for it.
    #[inline(always)]
    pub(crate) fn remember() -> Self {
        if cfg!(debug_assertions) { Self(0) } else { Self::current() }
    }

    #[inline]
    pub(super) fn has_flags(self) -> bool {
        self.0 & (HAS_TOKENS | CHECKS_LENDERS) != 0
    }

    /// Tells LLVM that the key still has this value. It would assume that any store to a buffer, and any
    /// atomic operation, changes it.
    ///
    /// # Safety
    /// It was read on this thread, in the current call of [`enter`] if there is one.
    #[inline(always)]
    pub(crate) unsafe fn assume_current(self) {
        if !cfg!(debug_assertions) {
            // SAFETY: only `enter` changes the key, and calls of it do not nest.
            unsafe { hint::assert_unchecked(read(&KEY) == self.0) }
        }
    }
}

/// As `LocalKey::get`, with fewer calls in a debug build.
#[inline(always)]
fn read<T: Copy>(variable: &'static std::thread::LocalKey<Cell<T>>) -> T {
    match variable.try_with(Cell::get) {
        Ok(value) => value,
        Err(_) => unreachable!("it has no destructor"),
    }
}

/// The element at `id` of a buffer, or `None` if the access must go through [`resolve`] or
/// [`resolve_read`]. `lends` says that the caller makes a reference of it.
///
/// # Panics
/// May, if the access would panic there.
#[inline]
#[track_caller]
pub(crate) fn direct_element<T, E: Extent>(
    handle: u64,
    extent: E,
    layout: impl Layout,
    id: E,
    lends: bool,
) -> Option<*mut T> {
    let key = read(&KEY);
    if size_of::<T>() == 0 || (cfg!(debug_assertions) && key == NO_PREFIX | HAS_TOKENS) {
        return None;
    }
    let ignored = if lends { 0 } else { CHECKS_LENDERS };
    // Zero, or else at least 2^48, which is more than any row has. So the bounds check tests the handle
    // too, and the difference is loop-invariant.
    let mismatch = (handle ^ key) & !(ADDRESS | ignored);
    let [width, height, depth] = extent.to_axes(1);
    let width = (width & ADDRESS as usize).saturating_sub(mismatch as usize);
    if E::from_axes([width, height, depth]).has_id(id) {
        Some(((handle & ADDRESS) as *mut T).wrapping_add(layout.offset_of(extent, id)))
    } else if key & (HAS_TOKENS | CHECKS_LENDERS) & !ignored == 0 {
        let ([width, height, depth], [x, y, z]) = (extent.to_axes(0), id.to_axes(0));
        refuse::<E>(width, height, depth, x, y, z)
    } else {
        None
    }
}

/// As [`direct_element`], for work-group memory that is not a variable.
#[inline]
#[track_caller]
pub(crate) fn direct_local_element<T, E: Extent>(handle: u64, extent: E, id: E) -> Option<*mut T> {
    let offset = direct_element::<T, E>(handle, extent, Dense, id, false)?;
    Some((offset.addr() + read(&LOCAL) as usize) as *mut T)
}

/// It takes scalars, since an array would have to be in memory at each access.
#[cold]
#[inline(never)]
#[track_caller]
fn refuse<E: Extent>(width: usize, height: usize, depth: usize, x: usize, y: usize, z: usize) -> ! {
    E::from_axes([width, height, depth]).check_id(E::from_axes([x, y, z]));
    outside()
}

/// The memory behind a buffer's handle.
#[inline(never)]
#[track_caller]
pub(crate) fn resolve(handle: u64) -> *mut u8 {
    match variable_of(handle) {
        Some(variable) => variable,
        None => find(handle, false, None),
    }
}

/// The memory behind a handle of work-group memory.
#[inline(never)]
#[track_caller]
pub(crate) fn resolve_local(handle: u64) -> *mut u8 {
    match variable_of(handle) {
        Some(variable) => variable,
        None => find(handle, true, None),
    }
}

/// As [`resolve`], but only for a handle of the command that this thread is running.
#[inline]
pub(crate) fn resolve_own(handle: u64) -> *mut u8 {
    own_address(handle).unwrap_or_else(|| resolve(handle))
}

/// The address in a handle of the command that this thread is running, unless that may be a token.
#[inline]
pub(crate) fn own_address(handle: u64) -> Option<*mut u8> {
    (read(&KEY) & HAS_TOKENS == 0).then_some((handle & ADDRESS) as *mut u8)
}

/// The `bytes` from `offset` of a buffer that nothing writes during the launch, which the item is to read.
/// `lender` is the accessor's own address, if it is about to return a reference that borrows it.
#[inline]
#[track_caller]
pub(crate) fn resolve_read(
    handle: u64,
    offset: usize,
    bytes: usize,
    lender: Option<usize>,
) -> *const u8 {
    if cfg!(debug_assertions) || Key::current().has_flags() {
        resolve_read_indirect(handle, offset, bytes, lender)
    } else if (handle ^ read(&KEY)) & !ADDRESS == 0 {
        ((handle & ADDRESS) as *const u8).wrapping_add(offset)
    } else {
        outside()
    }
}

/// [`resolve_read`] for any key.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn resolve_read_indirect(
    handle: u64,
    offset: usize,
    bytes: usize,
    lender: Option<usize>,
) -> *const u8 {
    let start = find(handle, false, lender).wrapping_add(offset);
    if let Some(observer) = Observer::installed() {
        observer.notify(Event::ReadOnly {
            address: start.addr(),
            bytes,
            location: Location::caller(),
        });
    }
    start
}

#[inline(always)]
#[track_caller]
fn find(handle: u64, is_local: bool, lender: Option<usize>) -> *mut u8 {
    // SAFETY: `enter` borrows the value for as long as it is current.
    let Some(memory) = (unsafe { read(&MEMORY).as_ref() }) else { outside() };
    let address = match handle ^ memory.command.first_token {
        index if index < memory.regions.len() as u64 => match memory.regions[index as usize] {
            Region::Global(address) => address,
            Region::Local(offset) => memory.local + offset as u64,
        },
        _ if memory.command.prefix() != Some(handle & !ADDRESS) => outside(),
        _ if is_local => memory.local + (handle & ADDRESS),
        _ => handle & ADDRESS,
    };
    if let (Some(lender), Some(may_lend)) = (lender, memory.may_lend)
        && !may_lend(lender)
    {
        panic!(
            "in a recorded kernel an accessor on the heap gives no references, as they could \
             outlast the replay: use `get`, or copy the accessor to a variable"
        );
    }
    address as *mut u8
}

#[cold]
#[inline(never)]
#[track_caller]
fn outside() -> ! {
    panic!(
        "an accessor gives only `len` and `extent` outside its own kernel: \
         to read a buffer on the host, use `Buffer::get` or `Buffer::to_vec`"
    )
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;
    use std::panic::catch_unwind;

    use super::*;
    use crate::accessor::write;

    #[test]
    fn only_the_running_commands_handles_resolve_though_the_tags_run_out() {
        let mut cells = [7u32, 8];
        let regions = &[Region::Global(cells.as_mut_ptr().expose_provenance() as u64)];
        let commands: Vec<_> = (0..(1 << 13) + 1).map(|_| Command::new(false)).collect();
        let ([a, b, ..], [.., c, d]) = (&commands[..], &commands[..]) else { unreachable!() };
        assert!(b.prefix().is_some() && c.prefix().is_none());
        let addresses = [0, 16, 0x7f00_0000_0000, 0xffff_8000_0000_0000];
        for command in [a, b, c, d] {
            let own = command.handle(0, regions[0]);
            let handles = [a, b, c, d].map(|other| other.handle(0, regions[0]));
            for (handle, len) in handles.into_iter().chain(addresses).zip([2, usize::MAX].repeat(4))
            {
                let len = if handle == own { 2 } else { len };
                let get = || {
                    // SAFETY: the one handle that resolves names the two cells.
                    catch_unwind(|| unsafe { write::<u32, _, _>(handle, len, Dense) }.get(1)).ok()
                };
                let memory = Memory { command, regions, local: 0, may_lend: None };
                // SAFETY: the region is valid, and is the one that the handles were made for.
                assert_eq!(unsafe { enter(&memory, get) }, (handle == own).then_some(8));
                assert_eq!(get(), None);
            }
        }
    }
}
