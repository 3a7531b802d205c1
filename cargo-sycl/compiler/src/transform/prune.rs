//! Removes host-only control flow from a function: unwind edges, and branches on constants. Running
//! it before the function's callees are linked keeps host-only code out of the module.

use std::collections::HashSet;

use crate::analysis::cfg::reverse_post_order;
use crate::llvm::{Block, Builder, Opcode, Value};

/// Turns every `invoke` into a call, since a panic ends the work-item without unwinding.
pub(crate) fn remove_unwinding(function: Value<'_>) {
    for block in function.blocks() {
        let invoke = block.terminator();
        if invoke.opcode() == Opcode::Invoke {
            let [normal, unwind] = block.successors()[..] else {
                unreachable!("an invoke has two edges")
            };
            let builder = Builder::before(invoke);
            let call = builder.call_like(invoke);
            builder.jump(normal);
            invoke.replace(call);
            unwind.remove_predecessor(block);
        }
    }
}

/// Folds branches on constants, such as the result of `on_device`, and empties unreachable blocks.
pub(crate) fn run(function: Value<'_>) {
    for block in function.blocks() {
        let branch = block.terminator();
        let condition =
            branch.condition().filter(|_| branch.opcode() == Opcode::Br).and_then(Value::as_u64);
        if let Some(condition) = condition {
            keep_edge(block, usize::from(condition == 0));
        }
    }
    let reached: HashSet<_> =
        reverse_post_order(function.entry_block(), Block::successors).into_iter().collect();
    for block in function.blocks().into_iter().filter(|block| !reached.contains(block)) {
        block.successors().into_iter().for_each(|successor| successor.remove_predecessor(block));
        block.instructions().into_iter().rev().for_each(Value::erase);
        Builder::at_end(block).unreachable();
    }
    function.remove_personality();
}

/// Makes a block that ends in a conditional branch always take the edge with this index.
pub(crate) fn keep_edge(block: Block<'_>, index: usize) {
    let (branch, successors) = (block.terminator(), block.successors());
    let (kept, dropped) = (successors[index], successors[1 - index]);
    if kept != dropped {
        Builder::before(branch).jump(kept);
        branch.erase();
        dropped.remove_predecessor(block);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{definitions, parse};

    #[test]
    fn landing_pads_and_the_hosts_side_are_gone() {
        let module = parse(
            "declare i32 @device(i32) declare i32 @host() declare i32 @personality(...)
             define i32 @f() personality ptr @personality {
               start: br i1 true, label %device, label %host
               device: %d = invoke i32 @device(i32 1) to label %join unwind label %cleanup
               host: %h = call i32 @host() br label %join
               cleanup: %pad = landingpad { ptr, i32 } cleanup resume { ptr, i32 } %pad
               join: %r = phi i32 [%d, %device], [%h, %host] ret i32 %r
             }",
        );
        let function = module.function("f").unwrap();
        super::remove_unwinding(function);
        super::run(function);
        insta::assert_snapshot!(definitions(&module));
    }
}
