//! The order that atomics and fences give to accesses.
//!
//! Vector clocks would cost each atomic operation as much as the launch has items. Here it adds a node
//! to a graph: a release's [`View`], and edges to what its item knew and to the release before it on the
//! same element. The graph is searched only for two accesses that conflict and that no barrier orders.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::clock::{ItemCode, Stamp, Time, View, too_large};

/// Searches may take so many steps in a launch, and [`STEPS_PER_SEARCH`] more for each. One that runs
/// out trusts any release that came early enough, so it can miss a race and never invents one.
const FREE_STEPS: usize = 1 << 20;
const STEPS_PER_SEARCH: usize = 16;

/// A node and all that it leads to. Edges lead to lower numbers, and node 0 is nothing.
type Link = u32;
const NOTHING: Link = 0;

#[derive(Clone, Copy, Default)]
struct Node {
    /// What it releases. A node that only joins two others has the default.
    view: View,
    edges: [Link; 2],
    made: Time,
    /// The first node of its release sequence. It leads to all earlier nodes that have the same.
    sequence: Link,
    /// The last search that came by.
    search: u32,
}

/// One of something for each scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Scoped<T> {
    device: T,
    group: T,
}

/// The latest releases on one element.
pub(super) type Heads = Scoped<Link>;

/// What one work-item has learnt through atomics.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    acquired: Link,
    /// What its relaxed reads have found, for a fence to acquire.
    found: Scoped<Link>,
    /// Its view and what it had acquired at its last release fence, for a relaxed write to release.
    fenced: Scoped<Option<(View, Link)>>,
}

pub(super) struct Releases {
    nodes: Vec<Node>,
    /// For each item of the group that is running.
    items: Vec<Knowledge>,
    /// Whether any of `items` may not be the default.
    is_used: bool,
    /// Whether they may differ in what they have acquired.
    is_uneven: bool,
    /// The first node of the group that is running.
    group_start: Link,
    searches: u32,
    steps_left: usize,
    queue: Vec<Link>,
}

impl Releases {
    pub(super) fn new(items: usize) -> Self {
        Self {
            nodes: vec![Node::default()],
            items: vec![Knowledge::default(); items],
            is_used: false,
            is_uneven: false,
            group_start: 1,
            searches: 0,
            steps_left: FREE_STEPS,
            queue: Vec::new(),
        }
    }

    pub(super) fn start_group(&mut self) {
        self.group_start = self.next();
        self.forget(self.items.len());
    }

    /// Gives the first `count` places, which are all that were used, to new items.
    #[inline]
    pub(super) fn forget(&mut self, count: usize) {
        if self.is_used {
            self.items[..count].fill(Knowledge::default());
            (self.is_used, self.is_uneven) = (false, false);
        }
    }

    /// After a barrier of `items`, or of all, each knows what any did.
    pub(super) fn pool(&mut self, items: Option<Range<usize>>, now: Time) {
        if !self.is_uneven {
            return;
        }
        self.is_uneven = items.is_some();
        let items = items.unwrap_or(0..self.items.len());
        let all = items.clone().fold(NOTHING, |all, i| self.join(all, self.items[i].acquired, now));
        self.items[items].iter_mut().for_each(|item| item.acquired = all);
    }

    /// Empties an element of work-group memory of what earlier groups left there.
    pub(super) fn renew(&self, heads: &mut Heads) {
        heads.device = self.if_of_this_group(heads.device);
    }

    pub(super) fn load(&mut self, item: usize, heads: Heads, order: Ordering, now: Time) {
        let near = self.if_of_this_group(heads.group);
        let all = self.join(heads.device, near, now);
        if all == NOTHING {
            return;
        }
        if acquires(order) {
            return self.acquire(item, all, now);
        }
        let near = self.join(self.if_of_this_group(heads.device), near, now);
        let Scoped { device, group } = self.items[item].found;
        self.items[item].found =
            Scoped { device: self.join(device, all, now), group: self.join(group, near, now) };
        self.is_used = true;
    }

    /// Adds to the element's release sequence. The clock must tick before the item does more.
    pub(super) fn store(&mut self, item: usize, heads: &mut Heads, order: Ordering, view: &View) {
        let (Knowledge { acquired, fenced, .. }, now) = (self.items[item], view.own.time);
        let released = if releases(order) { Some((*view, acquired)) } else { fenced.device };
        if let Some((view, known)) = released {
            let continued = self.nodes[heads.device as usize].sequence;
            heads.device = self.push(view, [heads.device, known], continued, now);
        }
        if let Some((view, known)) = fenced.group {
            heads.group = self.push(view, [self.if_of_this_group(heads.group), known], 0, now);
        }
    }

    /// A read and a write in one. The clock must tick before the item does more.
    pub(super) fn update(&mut self, item: usize, heads: &mut Heads, order: Ordering, view: &View) {
        if acquires(order) && releases(order) && heads.group == NOTHING {
            // The commonest case takes one node, which leads to all that the item now knows.
            self.store(item, heads, order, view);
            self.items[item].acquired = heads.device;
            (self.is_used, self.is_uneven) = (true, true);
        } else {
            self.load(item, *heads, order, view.own.time);
            self.store(item, heads, order, view);
        }
    }

    /// The clock must tick before the item does more.
    #[inline(never)]
    pub(super) fn fence(&mut self, item: usize, order: Ordering, is_wide: bool, view: &View) {
        if acquires(order) {
            let Scoped { device, group } = self.items[item].found;
            self.acquire(item, if is_wide { device } else { group }, view.own.time);
        }
        if releases(order) {
            let Knowledge { acquired, fenced, .. } = &mut self.items[item];
            *if is_wide { &mut fenced.device } else { &mut fenced.group } =
                Some((*view, *acquired));
            self.is_used = true;
        }
    }

    /// Whether `item` has acquired a release that covers `stamp`.
    pub(super) fn precedes(&mut self, stamp: Stamp, item: usize, identity: ItemCode) -> bool {
        let acquired = self.items[item].acquired;
        let Some(first) = self.first_release(stamp, acquired, identity) else { return false };
        let sequence = self.nodes[first as usize].sequence;
        self.searches = self.searches.checked_add(1).unwrap_or_else(|| too_large());
        self.steps_left += STEPS_PER_SEARCH;
        self.queue.clear();
        self.queue.push(acquired);
        let mut done = 0;
        while let Some(&link) = self.queue.get(done) {
            let node = self.nodes[link as usize];
            if node.sequence == sequence
                || node.view.covers(stamp, identity)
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

    /// The first release, up to `last`, that covers `stamp`. Only the stamp's own group can have made it.
    fn first_release(&self, stamp: Stamp, last: Link, identity: ItemCode) -> Option<Link> {
        let nodes = &self.nodes[..=last as usize];
        let start = nodes.partition_point(|node| node.made < stamp.time);
        let mut later = nodes[start..].iter().take_while(|it| it.view.group_start <= stamp.time);
        later.position(|node| node.view.covers(stamp, identity)).map(|at| (start + at) as Link)
    }

    fn acquire(&mut self, item: usize, link: Link, now: Time) {
        self.items[item].acquired = self.join(self.items[item].acquired, link, now);
        (self.is_used, self.is_uneven) = (true, true);
    }

    fn if_of_this_group(&self, link: Link) -> Link {
        if link >= self.group_start { link } else { NOTHING }
    }

    /// A link that leads to both. An item that polls a flag adds no node while the flag stays as it is.
    fn join(&mut self, a: Link, b: Link, now: Time) -> Link {
        let (older, newer) = if a < b { (a, b) } else { (b, a) };
        if older == NOTHING {
            return newer;
        }
        let Node { edges, sequence, .. } = self.nodes[newer as usize];
        if edges.contains(&older) || sequence == self.nodes[older as usize].sequence {
            return newer;
        }
        self.push(View::default(), [newer, older], NOTHING, now)
    }

    /// Adds a node to the sequence that it `continues`, or to a new one.
    fn push(&mut self, view: View, edges: [Link; 2], continues: Link, made: Time) -> Link {
        let link = self.next();
        let sequence = if continues == NOTHING { link } else { continues };
        self.nodes.push(Node { view, edges, made, sequence, search: 0 });
        link
    }

    fn next(&self) -> Link {
        self.nodes.len().try_into().unwrap_or_else(|_| too_large())
    }
}

fn acquires(order: Ordering) -> bool {
    matches!(order, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

pub(super) fn releases(order: Ordering) -> bool {
    matches!(order, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}
