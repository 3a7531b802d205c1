//! A buffer's bytes: its memory on the host and on each device, and the state of each range.

use std::iter;
use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};

use super::epoch::Epoch;
use super::pending::Claims;
use super::segment::{OnDevice, OnHost, Segment};
use crate::error::{Error, Result, error};
use crate::runtime::base::{Frontier, RangeMap, Stamp};
use crate::runtime::device::{Context, Memory};
use crate::runtime::memory::{HostMemory, Reuse, UsmKind, no_host_memory};

/// A buffer without its types.
pub(crate) struct Storage {
    /// `usize::MAX` if the true size overflows, which no memory can hold.
    pub(crate) bytes: usize,
    align: usize,
    pub(crate) is_scratch: bool,
    pub(crate) made: Epoch,
    home: Home,
    replicas: Replicas,
    state: Mutex<State>,
}

enum Home {
    /// The contents follow the commands.
    Anywhere,
    /// They stay in the first replica, to which the program may have pointers.
    Fixed,
    /// There are none, and each use gives this error.
    Nowhere(Error),
}

/// A buffer's memory on each device that has used it. The list only grows, so it needs no lock, and
/// addresses last as long as the buffer.
#[derive(Default)]
struct Replicas {
    first: OnceLock<Memory>,
    others: OnceLock<Box<Replicas>>,
}

pub(crate) struct State {
    pub(crate) segments: RangeMap<Segment>,
    pub(crate) claims: Claims,
    pub(crate) host: Option<HostMemory>,
    /// Whether the host's copy is worth keeping while it is stale, as it has been refreshed before.
    pub(crate) keeps_host: bool,
    /// What [`OnHost::Pattern`] stands for. Its length divides an element's.
    pub(crate) pattern: Box<[u8]>,
}

/// What a new buffer holds.
pub(crate) enum Origin {
    /// Nothing, until a command writes it.
    Nothing,
    /// As `Nothing`, and `write_only` does not clear it. Only for buffers that the program never gets,
    /// and of which no kernel reads an element that none has set, whatever other threads do.
    Scratch,
    /// These bytes, over and over. They are not written out until they are needed.
    Pattern(Box<[u8]>),
    Host(HostMemory),
}

impl Storage {
    pub(crate) fn new(bytes: usize, align: usize, origin: Origin) -> Self {
        let is_scratch = matches!(origin, Origin::Scratch);
        let (on_host, host, pattern) = match origin {
            Origin::Nothing | Origin::Scratch => (OnHost::Stale, None, Box::default()),
            Origin::Pattern(pattern) => (OnHost::Pattern, None, pattern),
            Origin::Host(host) => (OnHost::Current, Some(host), Box::default()),
        };
        let (segments, claims) = (RangeMap::new(bytes, Segment::new(on_host)), Claims::new(bytes));
        let state = Mutex::new(State { segments, claims, host, keeps_host: false, pattern });
        let (made, replicas) = (Epoch::now(), Replicas::default());
        Self { bytes, align, is_scratch, made, home: Home::Anywhere, replicas, state }
    }

    /// One whose every use gives `error`.
    pub(crate) fn invalid(error: Error) -> Self {
        let mut storage = Self::new(0, 1, Origin::Nothing);
        storage.home = Home::Nowhere(error);
        storage
    }

    /// Zeros that stay where they are.
    pub(crate) fn fixed(
        context: &'static Context,
        kind: UsmKind,
        bytes: usize,
        align: usize,
    ) -> Result<Self> {
        let memory = Memory::new(context, kind, (bytes, align), Reuse::OnlyIdle)?;
        // SAFETY: no work is using the memory.
        unsafe { memory.clear() }?;
        Ok(Self::around(memory, align))
    }

    /// Other code's memory on a device, which lives as long as `owner`.
    pub(crate) fn foreign(
        context: &'static Context,
        address: u64,
        (bytes, align): (usize, usize),
        owner: Box<dyn Send + Sync>,
    ) -> Result<Self> {
        context.limit_garbage()?;
        let mut storage = Self::around(Memory::adopt(context, address, bytes, owner)?, align);
        // No recording has made the memory, so none resets it.
        storage.made = Epoch::default();
        Ok(storage)
    }

    fn around(memory: Memory, align: usize) -> Self {
        let mut storage = Self::new(memory.bytes, align, Origin::Nothing);
        storage.home = Home::Fixed;
        storage.lock().add_replica(memory, true);
        storage
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Home::Nowhere(error) = &self.home { Err(error.clone()) } else { Ok(()) }
    }

    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.home, Home::Fixed)
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_> {
        Locked { storage: self, state: self.state.lock() }
    }

    #[inline]
    pub(crate) fn replicas(&self) -> impl Iterator<Item = &Memory> {
        let links =
            iter::successors(Some(&self.replicas), |link| link.others.get().map(|it| &**it));
        links.map_while(|link| link.first.get())
    }

    #[inline]
    fn find(&self, context: &Context) -> Option<(usize, &Memory)> {
        match self.replicas.first.get() {
            Some(first) if first.context.is(context) => Some((0, first)),
            _ => self.replicas().enumerate().find(|(_, memory)| memory.context.is(context)),
        }
    }

    /// The replica of a device on which the buffer has an address, and its index.
    #[inline]
    pub(crate) fn replica_on(&self, context: &Context) -> (usize, &Memory) {
        self.find(context).expect("a command's buffers got their memory as it was recorded")
    }

    /// The buffer's address on a device, where it gets memory the first time.
    #[inline]
    pub(crate) fn address_on(&self, context: &'static Context) -> Result<u64> {
        self.find(context).map_or_else(|| self.place_on(context), |(_, memory)| Ok(memory.address))
    }

    fn place_on(&self, context: &'static Context) -> Result<u64> {
        self.check()?;
        if let Some(home) = self.replicas().next().filter(|_| self.is_fixed()) {
            return Err(error!(
                InvalidAccess,
                "unified shared memory of {} is used on {}: copy it to a `Buffer`, which any device can use",
                home.context.device(),
                context.device()
            ));
        }
        context.limit_garbage()?;
        if let Some(address) = self.lock().share_with(context) {
            return Ok(address);
        }
        let memory = Memory::new(context, UsmKind::Device, (self.bytes, self.align), Reuse::InUse)?;
        let mut locked = self.lock();
        // Another thread may have been quicker.
        if self.find(context).is_none() {
            locked.add_replica(memory, false);
        }
        Ok(self.replica_on(context).1.address)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let (is_fixed, segments) = (self.is_fixed(), &mut self.state.get_mut().segments);
        let (mut link, mut index) = (Some(&mut self.replicas), 0);
        while let Some(Replicas { first, others }) = link
            && let Some(memory) = first.get_mut()
        {
            // Any kernel may be following a pointer to memory that stays in place.
            let mut work =
                if is_fixed { memory.context.begun().get() } else { Frontier::default() };
            segments.values_mut().for_each(|segment| work.merge(&segment.on_devices[index].used));
            memory.used_by(&work);
            (link, index) = (others.get_mut().map(|it| &mut **it), index + 1);
        }
    }
}

/// A buffer, locked. Whoever holds the lock first has their command run first.
pub(crate) struct Locked<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) state: MutexGuard<'a, State>,
}

impl Locked<'_> {
    /// Makes the host's copy the first replica, if it is whole and the device can use it where it is.
    fn share_with(&mut self, context: &'static Context) -> Option<u64> {
        let State { segments, host, .. } = &mut *self.state;
        let is_whole = segments.only().is_some_and(|segment| segment.on_host == OnHost::Current);
        let is_first = self.storage.replicas.first.get().is_none();
        let host =
            host.take_if(|_| is_whole && is_first && context.driver().shares_host_memory())?;
        segments.values_mut().for_each(|segment| segment.on_host = OnHost::Stale);
        let memory = Memory::in_place(context, host, self.storage.bytes);
        let address = memory.address;
        self.add_replica(memory, true);
        Some(address)
    }

    fn add_replica(&mut self, memory: Memory, is_current: bool) {
        let (written, used) = (Stamp::default(), memory.last_use());
        let new = OnDevice { is_current, is_initialised: is_current, written, used };
        self.state.segments.values_mut().for_each(|segment| segment.on_devices.push(new));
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
        self.state.segments.update(range, change, |a, b| a.is_like(b, retired()));
    }

    /// The start of the host's copy, which gets its memory the first time.
    pub(crate) fn host_start(&mut self) -> Result<*mut u8> {
        let &Storage { bytes, align, .. } = self.storage;
        let host = self.state.host.take().or_else(|| HostMemory::uninitialised(bytes, align));
        Ok(self.state.host.insert(host.ok_or_else(|| no_host_memory(bytes))?).start.as_ptr())
    }
}
