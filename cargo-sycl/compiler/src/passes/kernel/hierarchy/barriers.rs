//! Inserts a barrier wherever there may be a memory dependence between work-items since the
//! previous barrier, by forward data-flow analysis.

use std::collections::{HashMap, HashSet};
use std::ops::{BitOr, BitOrAssign};

use crate::analysis::cfg::Cfg;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};

/// A subset of the two address spaces that work-items share.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Memory(u8);

impl Memory {
    pub(super) const NONE: Self = Self(0);
    pub(super) const LOCAL: Self = Self(1);
    pub(super) const GLOBAL: Self = Self(2);
    pub(super) const ANY: Self = Self(3);

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Memory {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Accesses {
    reads: Memory,
    writes: Memory,
}

impl Accesses {
    fn and(self, other: Self) -> Self {
        Self { reads: self.reads | other.reads, writes: self.writes | other.writes }
    }

    fn conflicts(self, other: Self) -> bool {
        self.writes.intersects(other.reads | other.writes) || self.reads.intersects(other.writes)
    }
}

/// The shared memory that some code reads and writes, in all work-items and in the leader only.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Effects {
    all: Accesses,
    leader: Accesses,
}

impl Effects {
    pub(super) fn by_all(reads: Memory, writes: Memory) -> Self {
        Self { all: Accesses { reads, writes }, ..Self::default() }
    }

    pub(super) fn by_leader(reads: Memory, writes: Memory) -> Self {
        Self { leader: Accesses { reads, writes }, ..Self::default() }
    }

    /// The leader needs no barrier to see what it did itself.
    fn conflicts(self, other: Self) -> bool {
        self.all.conflicts(other.all.and(other.leader)) || self.leader.conflicts(other.all)
    }
}

impl BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        *self = Self { all: self.all.and(other.all), leader: self.leader.and(other.leader) };
    }
}

/// Needs each key of `effects` to be under uniform control flow.
pub(super) fn run<'m>(module: &'m Module, effects: &HashMap<Value<'m>, Effects>) {
    let cfg = Cfg::of(builtin::kernel(module));
    let events: Vec<Vec<_>> = (cfg.blocks.iter())
        .map(|block| {
            block
                .instructions()
                .into_iter()
                .filter_map(|at| Some((at, *effects.get(&at)?)))
                .collect()
        })
        .collect();
    // The accesses that may have happened since the last barrier, on entry to each block.
    let mut pending = vec![Effects::default(); cfg.blocks.len()];
    let mut barriers = HashSet::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, events) in events.iter().enumerate() {
            let mut done = pending[block];
            for &(at, effects) in events {
                if done.conflicts(effects) || barriers.contains(&at) {
                    barriers.insert(at);
                    done = Effects::default();
                }
                done |= effects;
            }
            for &next in &cfg.successors[block] {
                let before = pending[next];
                pending[next] |= done;
                changed |= pending[next] != before;
            }
        }
    }
    for &(at, _) in events.iter().flatten().filter(|(at, _)| barriers.contains(at)) {
        Builtin::Barrier.call(&Builder::before(at), &[]);
    }
}
