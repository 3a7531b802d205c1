//! The handles that accessors hold on the host. The top bits tell three kinds apart, and from any device
//! address, whose top two bits are equal.
//!
//! | Kind | Top bits | The rest |
//! |---|---|---|
//! | Direct | `01` | The command's tag, a zero, and 48 bits of address or of offset into work-group memory |
//! | Token | `100` | The command's number, and 16 bits of index into its regions |
//! | Variable | `101` | The address of a group-scope variable |
//!
//! A direct handle needs no look-up, so LLVM can keep its address in a register. A token is resolved out
//! of line at each access, where the checker is told of it.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering};

const DIRECT: u64 = 0b01 << 62;
const KIND: u64 = 0b111 << 61;
const TOKEN: u64 = 0b100 << 61;
const VARIABLE: u64 = 0b101 << 61;

/// The bits of a direct handle below its tag.
pub(super) const ADDRESS: u64 = (1 << 48) - 1;

/// How many tags there are.
const TAGS: usize = (1 << 13) - 1;

/// The top bits of no handle.
pub(super) const NO_PREFIX: u64 = DIRECT | (TAGS as u64) << 49;

/// Which tags belong to a live [`Command`].
static TAKEN: [AtomicBool; TAGS] = [const { AtomicBool::new(false) }; TAGS];

/// The memory behind an accessor.
#[derive(Clone, Copy, Debug)]
pub enum Region {
    /// An address in a buffer.
    Global(u64),
    /// An offset into the work-group's memory.
    Local(usize),
}

impl Region {
    /// Its address or offset, if a direct handle has room for that.
    pub(super) fn direct_bits(self) -> Option<u64> {
        let bits = match self {
            Self::Global(address) => address,
            Self::Local(offset) => offset as u64,
        };
        (bits <= ADDRESS).then_some(bits)
    }
}

/// The identity of one command on the host device. It must outlive all of the command's accessors.
#[derive(Debug)]
pub struct Command {
    /// The token of its first region. No other command ever has the same.
    pub(super) first_token: u64,
    /// No other live command has the same. Without one, all its handles are tokens.
    tag: Option<usize>,
}

impl Command {
    /// `is_checked` says that its accesses must be reported to the [`observer`](super::observer).
    pub fn new(is_checked: bool) -> Self {
        static COMMANDS: AtomicU64 = AtomicU64::new(0);
        let number = COMMANDS.fetch_add(1, Ordering::Relaxed);
        let take = |&tag: &usize| {
            !TAKEN[tag].load(Ordering::Relaxed) && !TAKEN[tag].swap(true, Ordering::Acquire)
        };
        let mut tags = (0..TAGS).map(|step| (number as usize + step) % TAGS);
        let tag = if is_checked { None } else { tags.find(take) };
        Self { first_token: TOKEN | (number << u16::BITS) & !KIND, tag }
    }

    /// What an accessor holds for `region`, which is at `index` in the command's list.
    pub fn handle(&self, index: u16, region: Region) -> u64 {
        match self.prefix().zip(region.direct_bits()) {
            Some((prefix, bits)) => prefix | bits,
            None => self.first_token | u64::from(index),
        }
    }

    /// The top bits of its direct handles.
    pub(super) fn prefix(&self) -> Option<u64> {
        self.tag.map(|tag| DIRECT | (tag as u64) << 49)
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        if let Some(tag) = self.tag {
            TAKEN[tag].store(false, Ordering::Release);
        }
    }
}

/// The handle of a variable, for a view that borrows it.
#[inline]
pub(crate) fn handle_of(variable: *mut u8) -> u64 {
    VARIABLE | variable.expose_provenance() as u64
}

/// The reverse of [`handle_of`].
#[inline]
pub(crate) fn variable_of(handle: u64) -> Option<*mut u8> {
    if handle & KIND == VARIABLE { Some((handle & !KIND) as *mut u8) } else { None }
}
