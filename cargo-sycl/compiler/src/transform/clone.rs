//! Tail duplication: gives some edges their own copy of the blocks that follow them.

use std::collections::HashMap;

use crate::llvm::{Block, Builder, Value};

/// Clones all the blocks that are reachable through `edges`, redirects the edges, and returns the
/// clones.
pub(crate) fn clone_successors<'m>(edges: &[(Value<'m>, Block<'m>)]) -> Vec<Block<'m>> {
    let (mut copies, mut order) = (HashMap::new(), Vec::new());
    let mut pending: Vec<_> = edges.iter().map(|&(branch, to)| (branch.block(), to)).collect();
    while let Some((from, original)) = pending.pop() {
        let copy = *copies.entry(original).or_insert_with(|| {
            let copy = original.function().append_block();
            let (builder, mut known) = (Builder::at_end(copy), Vec::new());
            for instruction in original.instructions() {
                let new = builder.copy(instruction);
                known.iter().for_each(|&(old, copy)| new.replace_operand(old, copy));
                known.push((instruction, new));
            }
            pending.extend(original.successors().into_iter().map(|next| (copy, next)));
            order.push(copy);
            copy
        });
        from.redirect(original, copy);
    }
    order
}
