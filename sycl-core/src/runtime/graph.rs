//! The host-side dependency graph. Its nodes are host tasks, host accessors, and commands that are
//! deferred by those or by another device. A command that can be issued at once never enters it.
//!
//! A node is removed when later commands may proceed: a command once it is issued, a task once it
//! has run, an accessor once it is dropped. Edges lead only to older nodes, so there is no cycle.
//! But a thread can wait for a node that it *owns*, such as its own accessor, and that is a
//! `Deadlock` error.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{mem, ptr};

use parking_lot::{Condvar, Mutex};

use crate::error::{Result, error};
use crate::runtime::base::{ISSUE_THREADS, ThreadPool, ignore_panic, thread_pool};
use crate::runtime::device::{SyncPoint, callbacks};
use crate::runtime::driver::{Activity, profile};

/// With this many nodes, `submit` waits for some to be removed.
const MAX_BACKLOG: usize = 4096;

/// If no node is removed for this long, they may be waiting for the submitting thread, so it goes
/// on.
const THROTTLE_TIMEOUT: Duration = Duration::from_millis(100);

static GRAPH: LazyLock<Mutex<Graph>> = LazyLock::new(Mutex::default);
static NODE_REMOVED: Condvar = Condvar::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u64);

impl NodeId {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

type NodeJob = Box<dyn FnOnce() -> Option<Suspended> + Send>;

/// The rest of a job, to be resumed on its pool when the submission is complete.
pub(super) struct Suspended(pub(super) SyncPoint, pub(super) NodeJob);

#[derive(Default)]
struct Node {
    blockers: Vec<NodeId>,
    /// How many of them are still in the graph.
    blocked_by: usize,
    successors: Vec<NodeId>,
    /// The job to run once nothing blocks the node, and its pool. The node is removed afterwards.
    job: Option<(&'static ThreadPool, NodeJob)>,
    /// The thread that must act before the node can be removed.
    owner: Option<ThreadId>,
    wakers: Vec<Waker>,
}

#[derive(Default)]
struct Graph {
    nodes: BTreeMap<NodeId, Node>,
    /// How many nodes each thread owns, if any.
    owned_nodes: HashMap<ThreadId, usize>,
    /// The nodes that each blocked thread waits for, if it owns one.
    waiting_threads: HashMap<ThreadId, Vec<NodeId>>,
    /// How far the limit on nodes has been raised after timeouts.
    extra_backlog: usize,
}

impl Graph {
    fn insert(&mut self, id: NodeId, mut blockers: Vec<NodeId>) -> &mut Node {
        blockers.sort_unstable();
        blockers.dedup();
        blockers.retain(|it| self.nodes.get_mut(it).map(|node| node.successors.push(id)).is_some());
        let node = Node { blocked_by: blockers.len(), blockers, ..Node::default() };
        self.nodes.entry(id).or_insert(node)
    }

    fn set_owner(&mut self, id: NodeId, owner: Option<ThreadId>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        if let Some(old) = mem::replace(&mut node.owner, owner)
            && let Some(count) = self.owned_nodes.remove(&old).filter(|&count| count > 1)
        {
            self.owned_nodes.insert(old, count - 1);
        }
        owner.into_iter().for_each(|new| *self.owned_nodes.entry(new).or_default() += 1);
    }

    /// Detects deadlock: fails if one of `ids` cannot be removed until this thread acts, directly
    /// or through other waiting threads.
    fn check_wait(&self, ids: &[NodeId]) -> Result<()> {
        let me = thread::current().id();
        if !self.owned_nodes.contains_key(&me) {
            return Ok(());
        }
        let (mut open, mut seen) = (ids.to_vec(), HashSet::new());
        while let Some(id) = open.pop() {
            let Some(node) = self.nodes.get(&id).filter(|_| seen.insert(id)) else { continue };
            if node.owner == Some(me) {
                return Err(error!(
                    Deadlock,
                    "this wait would never end: what it waits for is blocked by a host accessor or a \
                     host task of the waiting thread. Drop the accessor first, or wait outside the task"
                ));
            }
            open.extend(&node.blockers);
            open.extend(
                node.owner.and_then(|owner| self.waiting_threads.get(&owner)).into_iter().flatten(),
            );
        }
        Ok(())
    }
}

/// Adds a node that runs `job` on `pool` once all of `blockers` are removed, and is then removed
/// itself.
pub(super) fn add_job(id: NodeId, blockers: Vec<NodeId>, pool: &'static ThreadPool, job: NodeJob) {
    let mut graph = GRAPH.lock();
    match graph.insert(id, blockers) {
        Node { blocked_by: 0, .. } => start(id, pool, job),
        node => node.job = Some((pool, job)),
    }
}

/// Adds a node that this thread owns until it calls [`release`]. Fails if waiting for `blockers`
/// would deadlock.
pub(super) fn add_owned(id: NodeId, blockers: Vec<NodeId>) -> Result<()> {
    let mut graph = GRAPH.lock();
    graph.check_wait(&blockers)?;
    graph.insert(id, blockers);
    graph.set_owner(id, Some(thread::current().id()));
    Ok(())
}

/// Makes this thread the owner of a node, before its job runs user code that might wait for it.
pub(super) fn take_ownership(id: NodeId) {
    GRAPH.lock().set_owner(id, Some(thread::current().id()));
}

/// Runs `last` and removes an owned node. If the node is still blocked, both are deferred, since
/// its successors rely on it to outlast its blockers.
pub(super) fn release(id: NodeId, last: impl FnOnce() + Send + 'static) {
    let mut graph = GRAPH.lock();
    graph.set_owner(id, None);
    if let Some(node) = graph.nodes.get_mut(&id).filter(|node| node.blocked_by != 0) {
        let job = move || {
            last();
            None
        };
        node.job = Some((&ISSUE_THREADS, Box::new(job)));
        return;
    }
    drop(graph);
    last();
    remove(id, None);
}

fn start(id: NodeId, pool: &'static ThreadPool, job: NodeJob) {
    pool.run(Box::new(move || {
        let mut next = Some((id, job));
        while let Some((id, job)) = next {
            if let Some(Suspended(sync_point, rest)) = job() {
                return callbacks::add(sync_point, Box::new(move || start(id, pool, rest)));
            }
            next = remove(id, Some(pool));
        }
    }));
}

/// Removes a node, and starts the jobs that it alone blocked. One job for the caller's `own` pool
/// is returned instead, so that a chain stays on one thread.
fn remove(id: NodeId, own: Option<&'static ThreadPool>) -> Option<(NodeId, NodeJob)> {
    let mut graph = GRAPH.lock();
    graph.set_owner(id, None);
    let (gone, mut kept) = (graph.nodes.remove(&id)?, None);
    for successor in gone.successors {
        let Some(node) = graph.nodes.get_mut(&successor) else { continue };
        node.blocked_by -= 1;
        match node.job.take_if(|_| node.blocked_by == 0) {
            Some((pool, job)) if kept.is_none() && own.is_some_and(|own| ptr::eq(own, pool)) => {
                kept = Some((successor, job));
            }
            Some((pool, job)) => start(successor, pool, job),
            None => {}
        }
    }
    if graph.nodes.is_empty() {
        graph.extra_backlog = 0;
    }
    drop(graph);
    NODE_REMOVED.notify_all();
    gone.wakers.into_iter().for_each(|waker| ignore_panic(|| waker.wake()));
    kept
}

/// Waits until all of `ids` are removed.
pub(super) fn wait_for(ids: &[NodeId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let (_span, _timer) =
        (tracing::trace_span!("wait").entered(), profile::on_host(Activity::Wait));
    let (mut graph, me) = (GRAPH.lock(), thread::current().id());
    graph.check_wait(ids)?;
    if graph.owned_nodes.contains_key(&me) {
        graph.waiting_threads.insert(me, ids.to_vec());
    }
    let _blocked = thread_pool::enter_blocking_wait();
    for id in ids.iter().rev() {
        NODE_REMOVED.wait_while(&mut graph, |graph| graph.nodes.contains_key(id));
    }
    graph.waiting_threads.remove(&me);
    Ok(())
}

/// Registers `waker` for the removal of `id`. Returns false if it is removed already.
pub(super) fn wake_after(id: NodeId, waker: &Waker) -> Result<bool> {
    let mut graph = GRAPH.lock();
    graph.check_wait(&[id])?;
    let Some(node) = graph.nodes.get_mut(&id) else { return Ok(false) };
    if !node.wakers.iter().any(|known| known.will_wake(waker)) {
        node.wakers.push(waker.clone());
    }
    Ok(true)
}

/// Back-pressure: keeps a thread from submitting much faster than deferred commands are issued.
pub(super) fn throttle() {
    let mut graph = GRAPH.lock();
    if graph.nodes.len() < MAX_BACKLOG + graph.extra_backlog
        || graph.owned_nodes.contains_key(&thread::current().id())
    {
        return;
    }
    while graph.nodes.len() >= MAX_BACKLOG + graph.extra_backlog {
        if NODE_REMOVED.wait_for(&mut graph, THROTTLE_TIMEOUT).timed_out() {
            graph.extra_backlog += MAX_BACKLOG;
        }
    }
}
