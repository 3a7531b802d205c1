//! Copies blocks: a whole acyclic region, or the tails that follow some edges.

use std::collections::HashMap;

use crate::llvm::{Block, Builder, Opcode, Value};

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

/// Copies `blocks`, which have no cycle and no edge to any other, and are in reverse post-order. Nothing enters the copies.
pub(crate) fn clone_acyclic<'m>(blocks: &[Block<'m>]) -> Vec<Block<'m>> {
    let copies: HashMap<_, _> =
        blocks.iter().map(|&block| (block, block.function().append_block())).collect();
    let mut values = HashMap::new();
    for block in blocks {
        let builder = Builder::at_end(copies[block]);
        for instruction in block.instructions() {
            let copy_of = |value| values.get(&value).copied().unwrap_or(value);
            let copy = if instruction.opcode() == Opcode::Phi {
                let edges = instruction
                    .incoming()
                    .into_iter()
                    .filter_map(|(value, from)| Some((copy_of(value), *copies.get(&from)?)));
                builder.phi(instruction.ty(), &edges.collect::<Vec<_>>())
            } else {
                builder.copy_with(instruction, copy_of)
            };
            values.insert(instruction, copy);
        }
        block
            .successors()
            .iter()
            .enumerate()
            .for_each(|(index, to)| copies[block].set_successor(index, copies[to]));
    }
    blocks.iter().map(|block| copies[block]).collect()
}
