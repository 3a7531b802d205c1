//! Places the heaps, and initialises them at the start of the kernel.

use sycl_abi::heap::{self, Header};

use crate::ir::builtin::{self, Builtin};
use crate::ir::local_memory::Layout;
use crate::llvm::{Builder, Module, Value};

const ALIGNMENT: u32 = align_of::<Header>() as u32;

/// Leaves no [`Builtin::GroupHeap`]. Needs group scope not yet lowered, since only the leader may initialise the heap.
pub(crate) fn place_in_group(module: &Module, layout: &mut Layout) {
    place(module, Builtin::GroupHeap, |_, bytes| layout.reserve(module, bytes, ALIGNMENT.into()));
}

/// Leaves no [`Builtin::ItemHeap`]. Needs the kernel in one function that every work-item runs.
pub(crate) fn place_in_item(module: &Module) {
    place(module, Builtin::ItemHeap, |start, bytes| {
        start.alloca(module.int(8).array(bytes), ALIGNMENT)
    });
}

fn place<'m>(
    module: &'m Module,
    heap: Builtin,
    reserve: impl FnOnce(&Builder<'m>, u64) -> Value<'m>,
) {
    let calls = heap.calls(module);
    let Some(first) = calls.first() else { return };
    let [bytes, shadow_bytes] =
        [0, 1].map(|index| first.operand(index).as_u64().expect("the sizes are constants"));
    let start = Builder::at_start(builtin::kernel(module).entry_block());
    let memory = reserve(&start, size_of::<Header>() as u64 + bytes + shadow_bytes);
    for (offset, word) in heap::initial_words(bytes as u32) {
        start.store(module.u32(word), start.offset(memory, offset.into()), 4);
    }
    calls.into_iter().for_each(|call| call.replace(memory));
}
