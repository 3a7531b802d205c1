//! The happens-before order that comes from atomic operations and fences.
//!
//! With vector clocks, each atomic operation would take time in proportion to the launch's items. Here
//! it adds one node to a graph: a release's [`ClockSnapshot`], with edges to what its item had acquired and to
//! the previous release on the same element. The graph is searched only for two accesses that conflict
//! and that no barrier orders.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::clock::{ClockSnapshot, Epoch, LocalItemId, Time, too_large};

/// Searches may take so many steps in a launch, and [`STEPS_PER_SEARCH`] more for each. One that runs
/// out trusts any release that came early enough, so it can miss a race and never invents one.
const FREE_STEPS: usize = 1 << 20;
const STEPS_PER_SEARCH: usize = 16;

/// A node, which stands for all that it reaches. Edges lead to lower numbers, and node 0 is empty.
type NodeId = u32;
const NO_NODE: NodeId = 0;

#[derive(Clone, Copy, Default)]
struct Node {
    /// What it releases. A node that only joins two others has the default.
    view: ClockSnapshot,
    edges: [NodeId; 2],
    created: Time,
    /// The first node of its release sequence. It leads to all earlier nodes that have the same.
    sequence: NodeId,
    /// The last search that visited it.
    search: u32,
}

/// One of something for each scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Scoped<T> {
    device: T,
    group: T,
}

/// The latest releases on one element.
pub(super) type ReleaseHeads = Scoped<NodeId>;

/// What one work-item has synchronised with.
#[derive(Clone, Copy, Default)]
struct ItemState {
    acquired: NodeId,
    /// What its relaxed reads have found, for a fence to acquire.
    found: Scoped<NodeId>,
    /// Its view and what it had acquired at its last release fence, for a relaxed write to release.
    fenced: Scoped<Option<(ClockSnapshot, NodeId)>>,
}

pub(super) struct ReleaseGraph {
    nodes: Vec<Node>,
    /// For each item of the group that is running.
    items: Vec<ItemState>,
    /// Whether any of `items` may not be the default.
    is_used: bool,
    /// Whether they may differ in what they have acquired.
    items_differ: bool,
    /// The first node of the group that is running.
    group_start: NodeId,
    searches: u32,
    steps_left: usize,
    queue: Vec<NodeId>,
}

impl ReleaseGraph {
    pub(super) fn new(items: usize) -> Self {
        Self {
            nodes: vec![Node::default()],
            items: vec![ItemState::default(); items],
            is_used: false,
            items_differ: false,
            group_start: 1,
            searches: 0,
            steps_left: FREE_STEPS,
            queue: Vec::new(),
        }
    }

    pub(super) fn start_group(&mut self) {
        self.group_start = self.next();
        self.reset_items(self.items.len());
    }

    /// Resets the first `count` slots, which are all that were used, for new items.
    #[inline]
    pub(super) fn reset_items(&mut self, count: usize) {
        if self.is_used {
            self.items[..count].fill(ItemState::default());
            (self.is_used, self.items_differ) = (false, false);
        }
    }

    /// After a barrier of `items`, or of all, each has acquired what any had.
    pub(super) fn merge_at_barrier(&mut self, items: Option<Range<usize>>, now: Time) {
        if !self.items_differ {
            return;
        }
        self.items_differ = items.is_some();
        let items = items.unwrap_or(0..self.items.len());
        let all = items.clone().fold(NO_NODE, |all, i| self.join(all, self.items[i].acquired, now));
        self.items[items].iter_mut().for_each(|item| item.acquired = all);
    }

    /// Drops the releases that earlier groups left on an element of work-group memory.
    pub(super) fn clear_stale(&self, heads: &mut ReleaseHeads) {
        heads.device = self.if_of_this_group(heads.device);
    }

    pub(super) fn load(&mut self, item: usize, heads: ReleaseHeads, order: Ordering, now: Time) {
        let same_group = self.if_of_this_group(heads.group);
        let all = self.join(heads.device, same_group, now);
        if all == NO_NODE {
            return;
        }
        if is_acquire(order) {
            return self.acquire(item, all, now);
        }
        let same_group = self.join(self.if_of_this_group(heads.device), same_group, now);
        let Scoped { device, group } = self.items[item].found;
        self.items[item].found = Scoped {
            device: self.join(device, all, now),
            group: self.join(group, same_group, now),
        };
        self.is_used = true;
    }

    /// Adds to the element's release sequence. The clock must tick before the item does more.
    pub(super) fn store(
        &mut self,
        item: usize,
        heads: &mut ReleaseHeads,
        order: Ordering,
        view: &ClockSnapshot,
    ) {
        let (ItemState { acquired, fenced, .. }, now) = (self.items[item], view.own.time);
        let released = if is_release(order) { Some((*view, acquired)) } else { fenced.device };
        if let Some((view, known)) = released {
            let continued = self.nodes[heads.device as usize].sequence;
            heads.device = self.push(view, [heads.device, known], continued, now);
        }
        if let Some((view, known)) = fenced.group {
            heads.group = self.push(view, [self.if_of_this_group(heads.group), known], 0, now);
        }
    }

    /// A read and a write in one. The clock must tick before the item does more.
    pub(super) fn update(
        &mut self,
        item: usize,
        heads: &mut ReleaseHeads,
        order: Ordering,
        view: &ClockSnapshot,
    ) {
        if is_acquire(order) && is_release(order) && heads.group == NO_NODE {
            // The commonest case takes one node, which leads to all that the item now knows.
            self.store(item, heads, order, view);
            self.items[item].acquired = heads.device;
            (self.is_used, self.items_differ) = (true, true);
        } else {
            self.load(item, *heads, order, view.own.time);
            self.store(item, heads, order, view);
        }
    }

    /// The clock must tick before the item does more.
    #[inline(never)]
    pub(super) fn fence(
        &mut self,
        item: usize,
        order: Ordering,
        is_device_scope: bool,
        view: &ClockSnapshot,
    ) {
        if is_acquire(order) {
            let Scoped { device, group } = self.items[item].found;
            self.acquire(item, if is_device_scope { device } else { group }, view.own.time);
        }
        if is_release(order) {
            let ItemState { acquired, fenced, .. } = &mut self.items[item];
            *if is_device_scope { &mut fenced.device } else { &mut fenced.group } =
                Some((*view, *acquired));
            self.is_used = true;
        }
    }

    /// Whether `item` has acquired a release that covers `epoch`.
    pub(super) fn precedes(&mut self, epoch: Epoch, item: usize, item_mask: LocalItemId) -> bool {
        let acquired = self.items[item].acquired;
        let Some(first) = self.first_release(epoch, acquired, item_mask) else { return false };
        let sequence = self.nodes[first as usize].sequence;
        self.searches = self.searches.checked_add(1).unwrap_or_else(|| too_large());
        self.steps_left += STEPS_PER_SEARCH;
        self.queue.clear();
        self.queue.push(acquired);
        let mut done = 0;
        while let Some(&link) = self.queue.get(done) {
            let node = self.nodes[link as usize];
            if node.sequence == sequence
                || node.view.covers(epoch, item_mask)
                || self.steps_left == 0
            {
                return true;
            }
            for edge in node.edges.into_iter().filter(|&edge| edge >= first) {
                let visitor = &mut self.nodes[edge as usize].search;
                if std::mem::replace(visitor, self.searches) != self.searches {
                    self.queue.push(edge);
                }
            }
            (done, self.steps_left) = (done + 1, self.steps_left - 1);
        }
        false
    }

    /// The first release, up to `last`, that covers `epoch`. Only the stamp's own group can have made it.
    fn first_release(&self, epoch: Epoch, last: NodeId, item_mask: LocalItemId) -> Option<NodeId> {
        let nodes = &self.nodes[..=last as usize];
        let start = nodes.partition_point(|node| node.created < epoch.time);
        let mut later = nodes[start..].iter().take_while(|it| it.view.group_start <= epoch.time);
        later.position(|node| node.view.covers(epoch, item_mask)).map(|at| (start + at) as NodeId)
    }

    fn acquire(&mut self, item: usize, link: NodeId, now: Time) {
        self.items[item].acquired = self.join(self.items[item].acquired, link, now);
        (self.is_used, self.items_differ) = (true, true);
    }

    fn if_of_this_group(&self, link: NodeId) -> NodeId {
        if link >= self.group_start { link } else { NO_NODE }
    }

    /// A node that reaches both. An item that polls a flag adds no node while the flag stays as it is.
    fn join(&mut self, a: NodeId, b: NodeId, now: Time) -> NodeId {
        let (older, newer) = if a < b { (a, b) } else { (b, a) };
        if older == NO_NODE {
            return newer;
        }
        let Node { edges, sequence, .. } = self.nodes[newer as usize];
        if edges.contains(&older) || sequence == self.nodes[older as usize].sequence {
            return newer;
        }
        self.push(ClockSnapshot::default(), [newer, older], NO_NODE, now)
    }

    /// Adds a node to the sequence that it `continues`, or to a new one.
    fn push(
        &mut self,
        view: ClockSnapshot,
        edges: [NodeId; 2],
        continues: NodeId,
        created: Time,
    ) -> NodeId {
        let link = self.next();
        let sequence = if continues == NO_NODE { link } else { continues };
        self.nodes.push(Node { view, edges, created, sequence, search: 0 });
        link
    }

    fn next(&self) -> NodeId {
        self.nodes.len().try_into().unwrap_or_else(|_| too_large())
    }
}

fn is_acquire(order: Ordering) -> bool {
    matches!(order, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

pub(super) fn is_release(order: Ordering) -> bool {
    matches!(order, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}
