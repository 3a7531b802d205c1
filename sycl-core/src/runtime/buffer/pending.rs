//! Which nodes of the [`graph`](super::graph) will use which ranges of a buffer.

use std::collections::BTreeSet;
use std::ops::Range;

use super::access::Mode;
use crate::runtime::base::RangeMap;
use crate::runtime::graph::NodeId;

/// The last node that will write a range, and those that will read it after that one. Earlier nodes
/// block the writer, so they need no entry.
#[derive(Clone, Default, PartialEq)]
struct Claim {
    writer: Option<NodeId>,
    readers: BTreeSet<NodeId>,
}

pub(crate) struct Claims(RangeMap<Claim>);

impl Claims {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(RangeMap::new(bytes, Claim::default()))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.only().is_some_and(|claim| claim.writer.is_none() && claim.readers.is_empty())
    }

    /// Adds the nodes that a new use of `range` must follow.
    pub(crate) fn find_blockers(
        &self,
        range: &Range<usize>,
        mode: Mode,
        blockers: &mut Vec<NodeId>,
    ) {
        self.0.visit(range, |_, claim| {
            blockers.extend(claim.writer);
            if mode.writes() {
                blockers.extend(&claim.readers);
            }
        });
    }

    pub(crate) fn add(&mut self, range: &Range<usize>, mode: Mode, id: NodeId) {
        let add = |claim: &mut Claim| match mode.writes() {
            true => *claim = Claim { writer: Some(id), readers: BTreeSet::new() },
            false => _ = claim.readers.insert(id),
        };
        self.0.update(range, add, Claim::eq);
    }

    pub(crate) fn remove(&mut self, range: &Range<usize>, id: NodeId) {
        let remove = |claim: &mut Claim| {
            claim.writer.take_if(|writer| *writer == id);
            claim.readers.remove(&id);
        };
        self.0.update(range, remove, Claim::eq);
    }
}
