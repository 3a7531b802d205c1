//! The accesses to a buffer by nodes of the [`graph`](crate::runtime::graph), which later uses must
//! wait for.

use std::collections::BTreeSet;
use std::ops::Range;

use super::access::AccessMode;
use crate::runtime::base::RangeMap;
use crate::runtime::graph::NodeId;

/// The last node that will write a range, and those that will read it after that one. Earlier nodes
/// block the writer, so they need no entry.
#[derive(Clone, Default, PartialEq)]
struct Users {
    writer: Option<NodeId>,
    readers: BTreeSet<NodeId>,
}

/// For each byte range, the graph nodes that have yet to use it.
pub(crate) struct PendingAccesses(RangeMap<Users>);

impl PendingAccesses {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(RangeMap::new(bytes, Users::default()))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.only().is_some_and(|users| users.writer.is_none() && users.readers.is_empty())
    }

    /// Appends the nodes that a new use of `range` must wait for.
    pub(crate) fn find_blockers(
        &self,
        range: &Range<usize>,
        mode: AccessMode,
        blockers: &mut Vec<NodeId>,
    ) {
        self.0.visit(range, |_, users| {
            blockers.extend(users.writer);
            if mode.writes() {
                blockers.extend(&users.readers);
            }
        });
    }

    pub(crate) fn add(&mut self, range: &Range<usize>, mode: AccessMode, id: NodeId) {
        let add = |users: &mut Users| match mode.writes() {
            true => *users = Users { writer: Some(id), readers: BTreeSet::new() },
            false => _ = users.readers.insert(id),
        };
        self.0.update(range, add, Users::eq);
    }

    pub(crate) fn remove(&mut self, range: &Range<usize>, id: NodeId) {
        let remove = |users: &mut Users| {
            users.writer.take_if(|writer| *writer == id);
            users.readers.remove(&id);
        };
        self.0.update(range, remove, Users::eq);
    }
}
