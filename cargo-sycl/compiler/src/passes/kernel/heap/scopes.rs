//! Resolves the builtins that mean "the heap of the scope that this runs in".

use sycl_abi::heap::{DEFAULT_GROUP_BYTES, DEFAULT_ITEM_BYTES, Header};

use crate::ir::builtin::{self, Builtin};
use crate::ir::leader_loop;
use crate::llvm::{Builder, Module, Opcode, Value};

/// Needs the calls flattened. Leaves no builtin of the heap but [`Builtin::GroupHeap`] and [`Builtin::ItemHeap`].
pub(crate) fn run(module: &Module) {
    let is_hierarchical = Builtin::EnterGroupScope.is_called_in(module);
    let is_of_group = |call: Value<'_>| {
        let function = call.block().function();
        is_hierarchical && (function == builtin::kernel(module) || leader_loop::is_body(function))
    };
    let calls = |builtin: Builtin, of_group: bool| {
        builtin.calls(module).into_iter().filter(move |&call| is_of_group(call) == of_group)
    };
    let requested = |of_group| {
        calls(Builtin::HeapSize, of_group).filter_map(|call| call.operand(0).as_u64()).max()
    };
    let group_bytes = requested(true).unwrap_or(DEFAULT_GROUP_BYTES as u64);
    let item_bytes = requested(false).or(requested(true)).unwrap_or(DEFAULT_ITEM_BYTES as u64);
    Builtin::HeapSize.calls(module).into_iter().for_each(Value::erase);

    for (of_group, bytes) in [(true, group_bytes), (false, item_bytes)] {
        let bytes = bytes.max(1).next_multiple_of(size_of::<Header>() as u64);
        let has_shadow = calls(Builtin::HeapShadow, of_group).next().is_some();
        let shadow_bytes = if has_shadow { bytes } else { 0 };
        for builtin in [Builtin::HeapBytes, Builtin::HeapShadow] {
            calls(builtin, of_group).for_each(|call| call.replace(module.u64(bytes)));
        }
        for call in calls(Builtin::HeapOwner, of_group) {
            call.replace(if of_group {
                module.u64(0)
            } else {
                item_number(&Builder::before(call))
            });
        }
        let heap = if of_group { Builtin::GroupHeap } else { Builtin::ItemHeap };
        for call in calls(Builtin::HeapMemory, of_group) {
            let sizes = [bytes, shadow_bytes].map(|it| module.u64(it));
            call.replace(heap.call(&Builder::before(call), &sizes));
        }
    }
}

/// One more than the work-item's position in its group.
fn item_number<'m>(builder: &Builder<'m>) -> Value<'m> {
    let module = builder.module();
    let along = |builtin: Builtin, dimension| builtin.call(builder, &[module.u32(dimension)]);
    let position = [1, 0].into_iter().fold(along(Builtin::LocalId, 2), |outer, dimension| {
        let start = builder.binary(Opcode::Mul, outer, along(Builtin::GroupSize, dimension));
        builder.binary(Opcode::Add, start, along(Builtin::LocalId, dimension))
    });
    builder.binary(Opcode::Add, position, module.u64(1))
}
