//! Shadow memory: the earlier accesses to each byte.
//!
//! Memory is divided into pages, and a page into *cells* as large as its accesses allow, which is
//! mostly one for each element. For each kind of access that a page has seen, it has *planes*: arrays
//! with a record for each cell.
//!
//! A cell keeps its last plain write, and two accesses of each other kind since then: the oldest that no
//! barrier has ordered, and the newest. Groups, and between barriers sub-groups, run one after another,
//! so where only barriers order them, a write that races with any reader races with one of those two.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::panic::Location;

use super::clock::{Epoch, Time};
use super::release_graph::ReleaseHeads;

/// Small, since a lone access to a page pays for a whole plane.
const PAGE_BYTES: usize = 256;
const MAX_CELL_BYTES: usize = 64;
const PLANES: usize = 7;
const CACHED_PAGES: usize = 4096;

/// The kind of an access. Its number is that of its first plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Write = 0,
    Read = 1,
    AtomicWrite = 3,
    AtomicRead = 5,
}

impl Kind {
    /// A bit for each plane with whose accesses this kind conflicts.
    #[inline(always)]
    fn conflicts(self) -> u8 {
        match self {
            Self::Write => 0b111_1111,
            Self::Read => 0b001_1001,
            Self::AtomicWrite => 0b000_0111,
            Self::AtomicRead => 0b000_0001,
        }
    }

    fn of_plane(plane: usize) -> Self {
        [Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead][plane.div_ceil(2)]
    }
}

/// An access. The default is none, and is older than any.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    pub(super) epoch: Epoch,
    pub(super) location: Option<&'static Location<'static>>,
}

/// Whether earlier accesses happen before the one that is being made.
pub(super) trait HappensBefore {
    /// Whether program order or a barrier puts `epoch` first.
    fn is_covered(&self, epoch: Epoch) -> bool;
    /// Whether atomics do.
    fn is_acquired(&mut self, epoch: Epoch) -> bool;
}

struct Page {
    /// The binary logarithm of the size of a cell.
    shift: u32,
    /// A bit for each plane that is not empty.
    present: u8,
    planes: [Box<[Record]>; PLANES],
    /// Empty until an atomic operation comes.
    heads: Box<[ReleaseHeads]>,
}

impl Page {
    #[inline(always)]
    fn access(
        &mut self,
        cell: usize,
        (kind, record): (Kind, Record),
        valid_from: Time,
        order: &mut impl HappensBefore,
    ) -> Result<(), (Kind, Record)> {
        let mut planes = self.present & kind.conflicts();
        while planes != 0 {
            let plane = planes.trailing_zeros() as usize;
            planes &= planes - 1;
            let earlier = &mut self.planes[plane][cell];
            let epoch = earlier.epoch;
            if epoch.time >= valid_from && !order.is_covered(epoch) && !order.is_acquired(epoch) {
                return Err((Kind::of_plane(plane), *earlier));
            }
            if matches!(kind, Kind::Write) {
                earlier.epoch.time = 0;
            }
        }
        let oldest = self.record(kind as usize, cell);
        if oldest.epoch.time < valid_from || order.is_covered(oldest.epoch) {
            *oldest = record;
        } else {
            *self.record(kind as usize + 1, cell) = record;
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, plane: usize, cell: usize) -> &mut Record {
        if self.present & 1 << plane == 0 {
            self.add_plane(plane);
        }
        &mut self.planes[plane][cell]
    }

    #[cold]
    fn add_plane(&mut self, plane: usize) {
        self.planes[plane] = vec![Record::default(); PAGE_BYTES >> self.shift].into();
        self.present |= 1 << plane;
    }

    /// Splits each cell into smaller ones with the same records.
    #[cold]
    fn refine(&mut self, shift: u32) {
        fn repeat<T: Copy>(cells: &mut Box<[T]>, times: usize) {
            *cells = cells.iter().flat_map(|&cell| iter::repeat_n(cell, times)).collect();
        }
        let times = 1 << (self.shift - shift);
        self.planes.iter_mut().for_each(|plane| repeat(plane, times));
        repeat(&mut self.heads, times);
        self.shift = shift;
    }
}

pub(super) struct Shadow {
    pages: Vec<Page>,
    /// The index in `pages` of each page, by its address divided by [`PAGE_BYTES`].
    indices: HashMap<usize, usize>,
    /// Some entries of `indices`. In a debug build, hashing would be most of the checker's time.
    cache: Box<[(usize, usize)]>,
}

impl Shadow {
    pub(super) fn new() -> Self {
        let cache = vec![(usize::MAX, 0); CACHED_PAGES].into();
        Self { pages: Vec::new(), indices: HashMap::new(), cache }
    }

    /// Records an access to `bytes` at `address`, or gives one that it races with. Records from before
    /// `valid_from` are of memory that no longer exists.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        (address, bytes): (usize, usize),
        access: (Kind, Record),
        valid_from: Time,
        order: &mut impl HappensBefore,
    ) -> Result<(), (Kind, Record)> {
        let page = self.page(address);
        if bytes == 1 << page.shift && address & (bytes - 1) == 0 {
            page.access((address % PAGE_BYTES) >> page.shift, access, valid_from, order)
        } else {
            self.access_in_pieces(address..address + bytes, access, valid_from, order)
        }
    }

    #[inline(never)]
    fn access_in_pieces(
        &mut self,
        Range { mut start, end }: Range<usize>,
        access: (Kind, Record),
        valid_from: Time,
        order: &mut impl HappensBefore,
    ) -> Result<(), (Kind, Record)> {
        let shift = (start | end).trailing_zeros();
        while start < end {
            let page = self.page(start);
            if shift < page.shift {
                page.refine(shift);
            }
            page.access((start % PAGE_BYTES) >> page.shift, access, valid_from, order)?;
            start += 1 << page.shift;
        }
        Ok(())
    }

    /// The releases on the element at `address`, to which an access has just been recorded.
    pub(super) fn heads(&mut self, address: usize) -> &mut ReleaseHeads {
        let page = self.page(address);
        if page.heads.is_empty() {
            page.heads = vec![ReleaseHeads::default(); PAGE_BYTES >> page.shift].into();
        }
        &mut page.heads[(address % PAGE_BYTES) >> page.shift]
    }

    /// The page that holds `address`.
    #[inline(always)]
    fn page(&mut self, address: usize) -> &mut Page {
        let number = address / PAGE_BYTES;
        // Buffers of one size lie a power of two apart, so the high bits count too.
        let line = (number ^ number >> 12 ^ number >> 24) % CACHED_PAGES;
        if self.cache[line].0 != number {
            self.cache[line] = (number, self.index_of(number));
        }
        &mut self.pages[self.cache[line].1]
    }

    #[inline(never)]
    fn index_of(&mut self, number: usize) -> usize {
        *self.indices.entry(number).or_insert_with(|| {
            let (planes, heads) = Default::default();
            self.pages.push(Page { shift: MAX_CELL_BYTES.ilog2(), present: 0, planes, heads });
            self.pages.len() - 1
        })
    }
}
