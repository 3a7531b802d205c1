//! Sizes the stack of some routines: the deepest chain of frames, with each cycle taken so many times.

use std::collections::HashMap;

use super::routine::Routine;
use crate::analysis::call_graph::CallGraph;
use crate::llvm::Value;

/// How deep a recursion may go unless the kernel asks for more, or its frames are small.
const DEFAULT_DEPTH: u64 = 32;
/// What a recursion with small frames gets by default.
const DEFAULT_BYTES: u64 = 4096;
/// Half of what CUDA allows a thread.
pub(super) const MAX_BYTES: u64 = 256 << 10;

/// What a routine needs of the stack.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) frame: u64,
    /// How many activations there is room for at least, if it is on a cycle.
    pub(super) depth: Option<u64>,
    /// The bytes for the calls that leave its cycle.
    pub(super) below: u64,
    /// More than that of any routine that it leads to outside its cycle.
    pub(super) height: usize,
    /// The bytes from the start of its first frame.
    total: u64,
}

pub(super) struct Stack<'m> {
    /// Every frame is a multiple of this.
    pub(super) alignment: u32,
    pub(super) bytes: u64,
    pub(super) demands: HashMap<Value<'m>, Demand>,
}

impl<'m> Stack<'m> {
    /// `functions` holds all that they call, callers first.
    pub(super) fn of(
        functions: &[Value<'m>],
        graph: &CallGraph<'m>,
        routines: &HashMap<Value<'m>, Routine<'m>>,
        requested_depth: Option<u64>,
    ) -> Self {
        let alignment = functions.iter().map(|f| routines[f].alignment).max().unwrap_or(1);
        let frame = |function| routines[&function].frame.next_multiple_of(alignment.into());
        let mut demands = HashMap::<_, Demand>::new();
        for (position, &first) in functions.iter().enumerate().rev() {
            let together = |other| graph.reaches(first, other) && graph.reaches(other, first);
            // By a cycle's first member, all that the cycle calls has been seen.
            if functions[..position].iter().copied().any(together) {
                continue;
            }
            let mut members = functions[position..].to_vec();
            members.retain(|&other| other == first || together(other));
            let callees = members.iter().flat_map(|&member| graph.targets(member));
            let callees: Vec<_> = callees.filter_map(|callee| demands.get(callee)).collect();
            let below = callees.iter().map(|callee| callee.total).max().unwrap_or(0);
            let height = callees.iter().map(|callee| callee.height + 1).max().unwrap_or(0);
            let largest = members.iter().copied().map(frame).max().unwrap_or(0);
            let depth = together(first)
                .then(|| requested_depth.unwrap_or(DEFAULT_DEPTH.max(DEFAULT_BYTES / largest)));
            let total = largest.saturating_mul(depth.unwrap_or(1)).saturating_add(below);
            for member in members {
                demands
                    .insert(member, Demand { frame: frame(member), depth, below, height, total });
            }
        }
        let bytes = demands.values().map(|demand| demand.total).max().unwrap_or(0);
        Self { alignment, bytes, demands }
    }
}
