//! A buffer's memory on the host and on each device, and the state of each of its ranges.

use std::iter;
use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};

use super::borrowed::BorrowedSlice;
use super::epoch::Epoch;
use super::pending::PendingAccesses;
use super::segment::{HostState, ReplicaState, Segment};
use crate::error::{Error, Result, error};
use crate::runtime::base::{Bytes, RangeMap, SubmissionIndex, VectorClock};
use crate::runtime::device::{Context, DeviceMemory};
use crate::runtime::memory::{HostMemory, MIN_ALIGNMENT, Reuse, UsmKind, no_host_memory};

/// The untyped storage that a `Buffer` and its slices share.
pub(crate) struct Storage {
    /// `usize::MAX` if the true size overflows, which no memory can hold.
    pub(crate) bytes: usize,
    /// Of every copy.
    pub(crate) align: usize,
    /// See [`InitialContents::Scratch`].
    pub(crate) is_scratch: bool,
    pub(crate) created: Epoch,
    placement: Placement,
    replicas: Replicas,
    state: Mutex<State>,
}

enum Placement {
    /// The contents move to whichever device needs them.
    Migratable,
    /// Unified shared memory: they stay in the first replica, since the program may hold pointers
    /// to it.
    Fixed,
    /// There is no memory, and each use gives this error.
    Invalid(Error),
}

/// A buffer's *replicas*: its memory on each device that has used it. The list is append-only, so
/// it is read without a lock, and addresses stay valid for the buffer's life.
#[derive(Default)]
struct Replicas {
    first: OnceLock<DeviceMemory>,
    others: OnceLock<Box<Replicas>>,
}

pub(crate) struct State {
    pub(crate) segments: RangeMap<Segment>,
    pub(crate) pending: PendingAccesses,
    pub(crate) host: Option<HostMemory>,
    /// Whether to keep the host's copy allocated while it is stale, because it was downloaded to
    /// before.
    pub(crate) keeps_host: bool,
    /// The fill pattern of [`HostState::Pattern`]. It repeats from the buffer's first byte.
    pattern: Box<[u8]>,
    /// The slice of [`HostState::Borrowed`], until the borrow ends.
    pub(super) borrowed: Option<BorrowedSlice>,
}

impl State {
    /// The pattern as it repeats from `offset`, which after a cast may be within one.
    pub(crate) fn pattern_from(&self, offset: usize) -> Bytes {
        let mut pattern = Bytes::from_slice(&self.pattern);
        pattern.rotate_left(offset.checked_rem(self.pattern.len()).unwrap_or(0));
        pattern
    }
}

/// What a new buffer holds.
pub(crate) enum InitialContents {
    /// Nothing, until a command writes it.
    Nothing,
    /// As `Nothing`, but `write_only` does not clear it. Only for the library's own temporaries, of
    /// which no kernel reads an unset element, whatever other threads do.
    Scratch,
    /// These bytes repeated. The fill is deferred until the contents are needed.
    Pattern(Box<[u8]>),
    Host(HostMemory),
    Borrowed(BorrowedSlice),
}

impl Storage {
    pub(crate) fn new(bytes: usize, align: usize, contents: InitialContents) -> Self {
        let is_scratch = matches!(contents, InitialContents::Scratch);
        let mut borrowed = None;
        let (on_host, host, pattern) = match contents {
            InitialContents::Nothing | InitialContents::Scratch => {
                (HostState::Stale, None, Box::default())
            }
            InitialContents::Pattern(pattern) => (HostState::Pattern, None, pattern),
            InitialContents::Borrowed(slice) => {
                borrowed = Some(slice);
                (HostState::Borrowed, None, Box::default())
            }
            InitialContents::Host(host) => (HostState::Current, Some(host), Box::default()),
        };
        let (segments, pending) =
            (RangeMap::new(bytes, Segment::new(on_host)), PendingAccesses::new(bytes));
        let state =
            Mutex::new(State { segments, pending, host, keeps_host: false, pattern, borrowed });
        let (created, replicas) = (Epoch::now(), Replicas::default());
        Self {
            bytes,
            align: align.max(MIN_ALIGNMENT),
            is_scratch,
            created,
            placement: Placement::Migratable,
            replicas,
            state,
        }
    }

    /// Storage whose every use gives `error`.
    pub(crate) fn invalid(error: Error) -> Self {
        let mut storage = Self::new(0, 1, InitialContents::Nothing);
        storage.placement = Placement::Invalid(error);
        storage
    }

    /// Zeroed unified shared memory.
    pub(crate) fn fixed(
        context: &'static Context,
        kind: UsmKind,
        bytes: usize,
        align: usize,
    ) -> Result<Self> {
        let memory = DeviceMemory::new(context, kind, (bytes, align), Reuse::OnlyIdle)?;
        // SAFETY: no work is using the memory.
        unsafe { memory.zero() }?;
        Ok(Self::fixed_in(memory, align))
    }

    /// Wraps device memory that other code has allocated, and that is valid while `owner` lives.
    pub(crate) fn external(
        context: &'static Context,
        address: u64,
        (bytes, align): (usize, usize),
        owner: Box<dyn Send + Sync>,
    ) -> Result<Self> {
        context.limit_garbage()?;
        let mut storage =
            Self::fixed_in(DeviceMemory::import(context, address, bytes, owner)?, align);
        storage.align = storage.align.min(1 << address.trailing_zeros().min(usize::BITS - 1));
        // The memory predates any open recording, so no replay resets it.
        storage.created = Epoch::default();
        Ok(storage)
    }

    fn fixed_in(memory: DeviceMemory, align: usize) -> Self {
        let mut storage = Self::new(memory.bytes, align, InitialContents::Nothing);
        storage.placement = Placement::Fixed;
        storage.lock().add_replica(memory, true);
        storage
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Placement::Invalid(error) = &self.placement { Err(error.clone()) } else { Ok(()) }
    }

    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.placement, Placement::Fixed)
    }

    #[inline]
    pub(crate) fn lock(&self) -> LockedStorage<'_> {
        LockedStorage { storage: self, state: self.state.lock() }
    }

    #[inline]
    pub(crate) fn replicas(&self) -> impl Iterator<Item = &DeviceMemory> {
        let links =
            iter::successors(Some(&self.replicas), |link| link.others.get().map(|it| &**it));
        links.map_while(|link| link.first.get())
    }

    #[inline]
    fn find(&self, context: &Context) -> Option<(usize, &DeviceMemory)> {
        match self.replicas.first.get() {
            Some(first) if first.context.is(context) => Some((0, first)),
            _ => self.replicas().enumerate().find(|(_, memory)| memory.context.is(context)),
        }
    }

    /// The index and memory of the replica on a device. [`address_on`](Self::address_on) has
    /// allocated it.
    #[inline]
    pub(crate) fn replica_on(&self, context: &Context) -> (usize, &DeviceMemory) {
        self.find(context).expect("a command's buffers got their memory as it was built")
    }

    /// The buffer's address on a device. The first call allocates the replica.
    #[inline]
    pub(crate) fn address_on(&self, context: &'static Context) -> Result<u64> {
        self.find(context)
            .map_or_else(|| self.allocate_on(context), |(_, memory)| Ok(memory.address))
    }

    fn allocate_on(&self, context: &'static Context) -> Result<u64> {
        self.check()?;
        if let Some(memory) = self.replicas().next().filter(|_| self.is_fixed()) {
            return Err(error!(
                InvalidAccess,
                "unified shared memory of {} is used on {}: copy it to a `Buffer`, which any device can use",
                memory.context.device(),
                context.device()
            ));
        }
        context.limit_garbage()?;
        if let Some(address) = self.lock().share_host_memory(context) {
            return Ok(address);
        }
        let memory =
            DeviceMemory::new(context, UsmKind::Device, (self.bytes, self.align), Reuse::InUse)?;
        let mut locked = self.lock();
        // Another thread may have been quicker.
        if self.find(context).is_none() {
            let is_current = locked.move_host_copy_to(&memory);
            locked.add_replica(memory, is_current);
        }
        Ok(self.replica_on(context).1.address)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let (is_fixed, segments) = (self.is_fixed(), &mut self.state.get_mut().segments);
        let (mut link, mut replica) = (Some(&mut self.replicas), 0);
        while let Some(Replicas { first, others }) = link
            && let Some(memory) = first.get_mut()
        {
            // Any kernel may hold a pointer to unified shared memory, without an accessor.
            let mut work =
                if is_fixed { memory.context.submitted().get() } else { VectorClock::default() };
            segments.values_mut().for_each(|segment| work.merge(&segment.replicas[replica].used));
            memory.used_by(&work);
            (link, replica) = (others.get_mut().map(|it| &mut **it), replica + 1);
        }
    }
}

/// A locked buffer. Conflicting commands run in the order in which they took this lock.
pub(crate) struct LockedStorage<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) state: MutexGuard<'a, State>,
}

impl LockedStorage<'_> {
    /// Whether all of the host's copy is current, and no device has one.
    fn is_only_on_host(&self) -> bool {
        let is_current = |segment: &Segment| segment.on_host == HostState::Current;
        self.storage.replicas.first.get().is_none()
            && self.state.segments.only().is_some_and(is_current)
    }

    /// Takes the host's copy away, if it is [the only one](Self::is_only_on_host) and `replace` makes use of it.
    fn replace_host_copy<T>(
        &mut self,
        replace: impl FnOnce(HostMemory) -> Result<T, HostMemory>,
    ) -> Option<T> {
        let is_only_on_host = self.is_only_on_host();
        let host = self.state.host.take_if(|_| is_only_on_host)?;
        let replacement = replace(host).map_err(|host| self.state.host = Some(host)).ok()?;
        self.state.segments.values_mut().for_each(|segment| segment.on_host = HostState::Stale);
        Some(replacement)
    }

    /// Turns the host's copy into the first replica, if the device can use it in place.
    fn share_host_memory(&mut self, context: &'static Context) -> Option<u64> {
        let layout = (self.storage.bytes, self.storage.align);
        let memory =
            self.replace_host_copy(|host| DeviceMemory::in_place(context, host, layout))?;
        let address = memory.address;
        self.add_replica(memory, true);
        Some(address)
    }

    /// Moves the host's copy into what is to be the first replica, if that is unified memory, so that the contents
    /// are held once. Returns whether it did.
    fn move_host_copy_to(&mut self, memory: &DeviceMemory) -> bool {
        let context = memory.context;
        // A node of the graph may be an accessor, which points into the host's copy.
        let can_move = context.info().has_unified_memory
            && self.state.pending.is_empty()
            && context.retired().contains_all(&memory.last_use());
        let Some(to) = memory.on_host().filter(|_| can_move) else { return false };
        let copy = |host: HostMemory| {
            // SAFETY: both have the buffer's size, and no work is using either.
            unsafe { to.copy_from_nonoverlapping(host.start.as_ptr(), memory.bytes) };
            Ok(())
        };
        self.replace_host_copy(copy).is_some()
    }

    fn add_replica(&mut self, memory: DeviceMemory, is_current: bool) {
        let (written, used) = (SubmissionIndex::default(), memory.last_use());
        let new = ReplicaState { is_current, is_initialised: is_current, written, used };
        self.state.segments.values_mut().for_each(|segment| segment.replicas.push(new));
        let mut link = &self.storage.replicas;
        while link.first.get().is_some() {
            link = link.others.get_or_init(Box::default);
        }
        link.first.get_or_init(|| memory);
    }

    #[inline]
    pub(crate) fn update(&mut self, range: &Range<usize>, change: impl FnMut(&mut Segment)) {
        let storage = self.storage;
        let retired = || storage.replicas().map(|memory| memory.context.retired());
        self.state.segments.update(range, change, |a, b| a.can_merge(b, retired()));
    }

    /// The start of the host's copy. The first call allocates it.
    pub(super) fn host_start(&mut self) -> Result<*mut u8> {
        let &Storage { bytes, align, .. } = self.storage;
        let host = self.state.host.take().or_else(|| HostMemory::uninitialised(bytes, align));
        Ok(self.state.host.insert(host.ok_or_else(|| no_host_memory(bytes))?).start.as_ptr())
    }
}
