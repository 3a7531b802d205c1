//! What waits on the host: host tasks, host accessors, and the commands that are held back by those or
//! by another device. The usual command never comes here.
//!
//! A node leaves the graph when later commands may go ahead: a command once it is on its device, a task
//! once it has run, an accessor once it is dropped. Edges lead only to older nodes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{mem, ptr};

use parking_lot::{Condvar, Mutex};

use crate::error::{Result, error};
use crate::runtime::base::{ISSUERS, Workers, shield, workers};
use crate::runtime::device::{Ticket, callbacks};
use crate::runtime::driver::{Activity, profile};

/// With so many nodes, `submit` lets the workers catch up.
const BACKLOG: usize = 4096;

/// If no node leaves for so long, they may be waiting for the submitter, which then goes on.
const PATIENCE: Duration = Duration::from_millis(100);

static GRAPH: LazyLock<Mutex<Graph>> = LazyLock::new(Mutex::default);
static NODE_LEFT: Condvar = Condvar::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u64);

impl NodeId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

type Job = Box<dyn FnOnce() -> Option<Pause> + Send>;

/// The rest of a job, which has given up its thread until this work is done.
pub(crate) struct Pause(pub(crate) Ticket, pub(crate) Job);

#[derive(Default)]
struct Node {
    blockers: Vec<NodeId>,
    /// How many of them are still in the graph.
    blocked_by: usize,
    successors: Vec<NodeId>,
    /// What runs, and so removes the node, once nothing blocks it.
    job: Option<(&'static Workers, Job)>,
    /// The thread that must act before the node can leave.
    holder: Option<ThreadId>,
    wakers: Vec<Waker>,
}

#[derive(Default)]
struct Graph {
    nodes: BTreeMap<NodeId, Node>,
    /// How many nodes each thread holds, if any.
    holdings: HashMap<ThreadId, usize>,
    /// What each waiting thread waits for, if it holds a node.
    sleepers: HashMap<ThreadId, Vec<NodeId>>,
    /// By how many nodes the backlog has been let grow.
    overdraft: usize,
}

impl Graph {
    fn insert(&mut self, id: NodeId, mut blockers: Vec<NodeId>) -> &mut Node {
        blockers.sort_unstable();
        blockers.dedup();
        blockers.retain(|it| self.nodes.get_mut(it).map(|node| node.successors.push(id)).is_some());
        let node = Node { blocked_by: blockers.len(), blockers, ..Node::default() };
        self.nodes.entry(id).or_insert(node)
    }

    fn set_holder(&mut self, id: NodeId, holder: Option<ThreadId>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        if let Some(old) = mem::replace(&mut node.holder, holder)
            && let Some(count) = self.holdings.remove(&old).filter(|&count| count > 1)
        {
            self.holdings.insert(old, count - 1);
        }
        holder.into_iter().for_each(|new| *self.holdings.entry(new).or_default() += 1);
    }

    /// Fails if one of `ids` cannot leave until this thread acts, directly or through other waiting threads.
    fn check_wait(&self, ids: &[NodeId]) -> Result<()> {
        let me = thread::current().id();
        if !self.holdings.contains_key(&me) {
            return Ok(());
        }
        let (mut open, mut seen) = (ids.to_vec(), HashSet::new());
        while let Some(id) = open.pop() {
            let Some(node) = self.nodes.get(&id).filter(|_| seen.insert(id)) else { continue };
            if node.holder == Some(me) {
                return Err(error!(
                    Deadlock,
                    "this wait would never end: what it waits for is blocked by a host accessor or a \
                     host task of the waiting thread. Drop the accessor first, or wait outside the task"
                ));
            }
            open.extend(&node.blockers);
            open.extend(
                node.holder.and_then(|holder| self.sleepers.get(&holder)).into_iter().flatten(),
            );
        }
        Ok(())
    }
}

/// Adds a node that leaves when `job` has run, which is after all of `blockers` have left.
pub(crate) fn add_job(id: NodeId, blockers: Vec<NodeId>, workers: &'static Workers, job: Job) {
    let mut graph = GRAPH.lock();
    match graph.insert(id, blockers) {
        Node { blocked_by: 0, .. } => start(id, workers, job),
        node => node.job = Some((workers, job)),
    }
}

/// Adds a node that this thread holds until it calls [`release`], unless it would never be unblocked.
pub(crate) fn add_held(id: NodeId, blockers: Vec<NodeId>) -> Result<()> {
    let mut graph = GRAPH.lock();
    graph.check_wait(&blockers)?;
    graph.insert(id, blockers);
    graph.set_holder(id, Some(thread::current().id()));
    Ok(())
}

/// Notes that this thread is running a node's job, which is the user's code.
pub(crate) fn hold(id: NodeId) {
    GRAPH.lock().set_holder(id, Some(thread::current().id()));
}

/// Runs `last` and removes a held node. If the node is still blocked, that happens later, since its
/// successors rely on it to outlast its blockers.
pub(crate) fn release(id: NodeId, last: impl FnOnce() + Send + 'static) {
    let mut graph = GRAPH.lock();
    graph.set_holder(id, None);
    if let Some(node) = graph.nodes.get_mut(&id).filter(|node| node.blocked_by != 0) {
        let job = move || {
            last();
            None
        };
        node.job = Some((&ISSUERS, Box::new(job)));
        return;
    }
    drop(graph);
    last();
    remove(id, None);
}

fn start(id: NodeId, workers: &'static Workers, job: Job) {
    workers.run(Box::new(move || {
        let mut next = Some((id, job));
        while let Some((id, job)) = next {
            if let Some(Pause(ticket, rest)) = job() {
                return callbacks::after(ticket, Box::new(move || start(id, workers, rest)));
            }
            next = remove(id, Some(workers));
        }
    }));
}

/// Starts the jobs that only `id` blocked. One that is for `own` workers is returned instead, so that a
/// chain stays on one thread.
fn remove(id: NodeId, own: Option<&'static Workers>) -> Option<(NodeId, Job)> {
    let mut graph = GRAPH.lock();
    graph.set_holder(id, None);
    let (gone, mut kept) = (graph.nodes.remove(&id)?, None);
    for successor in gone.successors {
        let Some(node) = graph.nodes.get_mut(&successor) else { continue };
        node.blocked_by -= 1;
        match node.job.take_if(|_| node.blocked_by == 0) {
            Some((workers, job))
                if kept.is_none() && own.is_some_and(|own| ptr::eq(own, workers)) =>
            {
                kept = Some((successor, job));
            }
            Some((workers, job)) => start(successor, workers, job),
            None => {}
        }
    }
    if graph.nodes.is_empty() {
        graph.overdraft = 0;
    }
    drop(graph);
    NODE_LEFT.notify_all();
    gone.wakers.into_iter().for_each(|waker| shield(|| waker.wake()));
    kept
}

/// Waits until all of `ids` have left.
pub(crate) fn wait_for(ids: &[NodeId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let (_span, _timer) =
        (tracing::trace_span!("wait").entered(), profile::on_host(Activity::Wait));
    let (mut graph, me) = (GRAPH.lock(), thread::current().id());
    graph.check_wait(ids)?;
    if graph.holdings.contains_key(&me) {
        graph.sleepers.insert(me, ids.to_vec());
    }
    let _absence = workers::step_aside();
    for id in ids.iter().rev() {
        NODE_LEFT.wait_while(&mut graph, |graph| graph.nodes.contains_key(id));
    }
    graph.sleepers.remove(&me);
    Ok(())
}

/// Has `waker` woken when `id` leaves, and says whether it is still there.
pub(crate) fn wake_after(id: NodeId, waker: &Waker) -> Result<bool> {
    let mut graph = GRAPH.lock();
    graph.check_wait(&[id])?;
    let Some(node) = graph.nodes.get_mut(&id) else { return Ok(false) };
    if !node.wakers.iter().any(|known| known.will_wake(waker)) {
        node.wakers.push(waker.clone());
    }
    Ok(true)
}

/// Keeps a thread from submitting much faster than held commands leave.
pub(crate) fn throttle() {
    let mut graph = GRAPH.lock();
    if graph.nodes.len() < BACKLOG + graph.overdraft
        || graph.holdings.contains_key(&thread::current().id())
    {
        return;
    }
    while graph.nodes.len() >= BACKLOG + graph.overdraft {
        if NODE_LEFT.wait_for(&mut graph, PATIENCE).timed_out() {
            graph.overdraft += BACKLOG;
        }
    }
}
