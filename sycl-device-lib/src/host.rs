//! The interface between kernels and the `host` back end, which runs them as rustc compiled them.
//!
//! An accessor holds no host pointer. On the host device its handle is a [`Token`], which only the
//! threads that are running its command can turn into an address.

pub mod failure;
pub mod observer;

use core::alloc::Layout;
use core::any::TypeId;
use core::panic::Location;
use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

use self::observer::{Event, Observer};

/// A kernel as the host device runs it.
pub trait HostKernel: Send + Sync {
    /// Runs every item of one work-group.
    ///
    /// # Safety
    /// The thread resolves the kernel's tokens, and each group of a launch runs once.
    unsafe fn run_group(&self, place: &GroupPosition, fibers: &dyn Fibers);
}

/// A work-group's id, and the shape of its launch. Axis 0 varies fastest.
#[derive(Clone, Copy, Debug)]
pub struct GroupPosition {
    /// The group's id.
    pub group_id: [usize; 3],
    /// How many groups the launch has.
    pub groups: [usize; 3],
    /// The extent of each.
    pub group_size: [usize; 3],
}

/// The size of a full sub-group on the host: that of most GPUs.
pub const SUB_GROUP_WIDTH: usize = 32;

/// Runs a work-group's items as fibers, so that they can wait for each other at barriers.
pub trait Fibers {
    /// Calls `item` with each index below `count`, all on this thread.
    fn run(&self, count: usize, item: &dyn Fn(usize, &dyn GroupSync));

    /// Whether another work-group of the launch has failed.
    fn launch_has_failed(&self) -> bool;
}

/// The items that must reach a convergence point together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutionScope {
    /// All of the work-group.
    WorkGroup,
    /// [`SUB_GROUP_WIDTH`] consecutive items, or fewer at the end of the work-group.
    SubGroup,
}

/// A convergence point: a barrier, or one step of a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvergencePoint {
    /// The user's call.
    pub location: &'static Location<'static>,
    /// The items that must reach it.
    pub execution_scope: ExecutionScope,
    /// The type that a collective passes between items, or `None` for a work-group barrier. One
    /// location may be reached with several types.
    pub value_type: Option<TypeId>,
}

impl ConvergencePoint {
    /// Whether each item then sees what the others wrote. A work-group's collectives contain a
    /// barrier; a sub-group's pass their values in registers, and only its barrier passes none.
    pub fn orders_memory(&self) -> bool {
        self.execution_scope == ExecutionScope::WorkGroup
            || self.value_type == Some(TypeId::of::<()>())
    }
}

/// How a work-item synchronises and exchanges values with the rest of its work-group.
pub trait GroupSync {
    /// Returns when every item in its scope has reached an equal convergence point. Unwinds if one
    /// never will.
    fn converge(&self, point: ConvergencePoint);

    /// Memory that these items share, for each to write before their next convergence point and to read
    /// after it, until its next call.
    fn scratch(&self, execution_scope: ExecutionScope, layout: Layout) -> *mut u8;

    /// Whether another work-group of the launch has failed.
    fn launch_has_failed(&self) -> bool;
}

/// The top two bits of a handle. No device address starts with two bits that differ.
const TAG: u64 = 0b11 << 62;
const TOKEN_TAG: u64 = 0b10 << 62;
const ADDRESS_TAG: u64 = 0b01 << 62;

/// What an accessor holds on the host: it names one region of memory of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// Tells the command from all others; below 2^46.
    pub command: u64,
    /// The region's index in the command's list.
    pub region: u16,
}

impl Token {
    /// The token as an accessor holds it.
    pub fn handle(self) -> u64 {
        TOKEN_TAG | (self.command << u16::BITS) & !TAG | u64::from(self.region)
    }

    #[inline]
    fn from_handle(handle: u64) -> Option<Self> {
        let token = Self { command: (handle & !TAG) >> u16::BITS, region: handle as u16 };
        (handle & TAG == TOKEN_TAG).then_some(token)
    }
}

/// Returns the address of a region of the command that this thread is running. `lender` is the
/// accessor's own address, if the accessor is about to return a reference that borrows it.
pub type Resolver = fn(Token, lender: Option<usize>) -> Result<*mut u8, ResolveError>;

/// Why a [`Resolver`] gives no address.
#[derive(Clone, Copy, Debug)]
pub enum ResolveError {
    /// The token is not of this thread's command.
    Outside,
    /// The references could last until another launch of the kernel.
    MayOutlast,
}

static RESOLVER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has accessors find their memory through `resolver`.
///
/// # Safety
/// An address that it returns is of the token's region, and valid until the token's launch ends. If the
/// kernel may be launched again, it refuses a lender that can be borrowed until then.
pub unsafe fn install(resolver: Resolver) {
    RESOLVER.store(resolver as *mut (), Ordering::Release);
}

/// The handle of a variable, for a view that borrows it.
#[inline(never)]
pub(crate) fn handle_of(variable: *mut u8) -> u64 {
    ADDRESS_TAG | variable.expose_provenance() as u64
}

/// The memory behind an accessor's handle.
#[inline(never)]
#[track_caller]
pub(crate) fn resolve(handle: u64) -> *mut u8 {
    if handle & TAG == ADDRESS_TAG {
        return ptr::with_exposed_provenance_mut((handle & !TAG) as usize);
    }
    resolve_token(handle, None)
}

/// The `bytes` from `offset` of a buffer that nothing writes during the launch, which the item is to read.
#[inline(never)]
#[track_caller]
pub(crate) fn resolve_read(
    handle: u64,
    offset: usize,
    bytes: usize,
    lender: Option<usize>,
) -> *const u8 {
    let start = resolve_token(handle, lender).wrapping_add(offset);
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
fn resolve_token(handle: u64, lender: Option<usize>) -> *mut u8 {
    // SAFETY: the static holds null or the `Resolver` that `install` stored.
    let resolver: Option<Resolver> =
        unsafe { core::mem::transmute(RESOLVER.load(Ordering::Acquire)) };
    let found = resolver.zip(Token::from_handle(handle));
    match found.map_or(Err(ResolveError::Outside), |(resolver, token)| resolver(token, lender)) {
        Ok(address) => address,
        Err(ResolveError::Outside) => panic!(
            "an accessor gives only `len` and `extent` outside its own kernel: \
             to read a buffer on the host, use `Buffer::get` or `Buffer::to_vec`"
        ),
        Err(ResolveError::MayOutlast) => panic!(
            "in a recorded kernel an accessor on the heap gives no references, as they could \
             outlast the replay: use `get`, or copy the accessor to a variable"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_address_or_offset_passes_for_a_token() {
        let token = Token { command: (1 << 46) - 1, region: 9 };
        assert_eq!(Token::from_handle(token.handle()), Some(token));
        for handle in [0, 16, 0x7f00_0000_0000, 0xffff_8000_0000_0000] {
            assert_eq!(Token::from_handle(handle), None);
        }
    }
}
