//! Computes the stack size that routines need: the deepest chain of frames in the call graph, with
//! each strongly connected component (SCC) counted up to the recursion depth.

use std::collections::HashMap;

use super::routine::Routine;
use crate::analysis::call_graph::CallGraph;
use crate::ir::builtin::Builtin;
use crate::llvm::Value;
use crate::symbol;

/// How deep a recursion may go unless the kernel asks for more, or its frames are small.
const DEFAULT_DEPTH: u64 = 32;
/// What a recursion with small frames gets by default.
const DEFAULT_BYTES: u64 = 4096;
/// What the destructor of a recursive type gets by default. It is as deep as a list is long, and has small frames.
const DESTRUCTOR_BYTES: u64 = sycl_abi::heap::DEFAULT_ITEM_BYTES as u64;
/// The most that a recursion gets by default in a kernel with a heap, unless that is too little for [`LEAST_DEPTH`].
/// Libraries that allocate have frames of kilobytes, and their data is too small to go deep.
const MOST_BYTES_BESIDE_HEAP: u64 = 32 << 10;
const LEAST_DEPTH: u64 = 4;
/// Half of what CUDA allows a thread.
pub(super) const MAX_BYTES: u64 = 256 << 10;

/// The stack usage of a routine.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) frame: u64,
    /// If it is recursive, the least number of activations that there is room for.
    pub(super) depth: Option<u64>,
    /// The bytes for the calls that leave its SCC.
    pub(super) below: u64,
    /// The height of its SCC in the call graph: greater than that of any callee outside the SCC.
    pub(super) height: usize,
    /// The bytes from the start of its first frame.
    total: u64,
}

pub(super) struct Stack<'m> {
    /// Every frame is a multiple of this.
    pub(super) alignment: u32,
    pub(super) bytes: u64,
    pub(super) usages: HashMap<Value<'m>, Usage>,
}

impl<'m> Stack<'m> {
    /// `functions` includes all their transitive callees, callers first.
    pub(super) fn of(
        functions: &[Value<'m>],
        graph: &CallGraph<'m>,
        routines: &HashMap<Value<'m>, Routine<'m>>,
        requested_depth: Option<u64>,
    ) -> Self {
        let alignment = functions.iter().map(|f| routines[f].alignment).max().unwrap_or(1);
        let frame = |function| routines[&function].frame.next_multiple_of(alignment.into());
        let mut usages = HashMap::<_, Usage>::new();
        for (position, &first) in functions.iter().enumerate().rev() {
            let in_same_scc = |other| graph.reaches(first, other) && graph.reaches(other, first);
            // Handle an SCC at its first member, by when all its callees are done.
            if functions[..position].iter().copied().any(in_same_scc) {
                continue;
            }
            let mut members = functions[position..].to_vec();
            members.retain(|&other| other == first || in_same_scc(other));
            let callees = members.iter().flat_map(|&member| graph.targets(member));
            let callees: Vec<_> = callees.filter_map(|callee| usages.get(callee)).collect();
            let below = callees.iter().map(|callee| callee.total).max().unwrap_or(0);
            let height = callees.iter().map(|callee| callee.height + 1).max().unwrap_or(0);
            let largest = members.iter().copied().map(frame).max().unwrap_or(0);
            let depth = in_same_scc(first)
                .then(|| requested_depth.unwrap_or_else(|| default_depth(&members, largest)));
            let total = largest.saturating_mul(depth.unwrap_or(1)).saturating_add(below);
            for member in members {
                usages.insert(member, Usage { frame: frame(member), depth, below, height, total });
            }
        }
        let bytes = usages.values().map(|usage| usage.total).max().unwrap_or(0);
        Self { alignment, bytes, usages }
    }
}

/// The depth of a recursion among `members`, whose largest frame has `frame` bytes.
fn default_depth(members: &[Value<'_>], frame: u64) -> u64 {
    if !Builtin::HeapMemory.is_called_in(members[0].module()) {
        return DEFAULT_DEPTH.max(DEFAULT_BYTES / frame);
    }
    let bytes =
        if members.iter().copied().any(is_destructor) { DESTRUCTOR_BYTES } else { DEFAULT_BYTES };
    (MOST_BYTES_BESIDE_HEAP / frame).clamp(LEAST_DEPTH, DEFAULT_DEPTH).max(bytes / frame)
}

fn is_destructor(function: Value<'_>) -> bool {
    let path = symbol::demangle(&function.name());
    matches!(symbol::function_name(&path), "drop_in_place" | "drop" | "drop_slow")
}
