//! Chooses the abstract objects that stand for the heap's blocks.
//!
//! Each allocating call has one of its own if there are few. The time of the analysis grows with the square of their
//! number, so otherwise calls with the same layout share one.

use std::collections::HashMap;

use crate::ir::builtin::Builtin;
use crate::llvm::{Module, Value};

const MOST_DISTINCT: usize = 24;

/// For each allocating call, the call that stands for its blocks. The two are in the same scope of a hierarchical
/// kernel.
pub(super) fn of(module: &Module) -> HashMap<Value<'_>, Value<'_>> {
    let calls = Builtin::HeapAllocate.calls(module);
    if calls.len() <= MOST_DISTINCT {
        return calls.into_iter().map(|call| (call, call)).collect();
    }
    let is_hierarchical = Builtin::EnterGroupScope.is_called_in(module);
    let (mut firsts, mut blocks) = (HashMap::new(), HashMap::new());
    for call in calls {
        let layout = [0, 1].map(|index| call.operand(index).as_u64());
        let function = is_hierarchical.then(|| call.block().function());
        blocks.insert(call, *firsts.entry((layout, function)).or_insert(call));
    }
    blocks
}
