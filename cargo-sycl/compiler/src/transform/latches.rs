//! Gives a loop with several back edges one latch.
//!
//! A `continue` is a second back edge, and LLVM's `loop-simplify` often makes a nested loop of it. The lanes of a sub-group
//! then run different iterations, and no pass recognises the loop's counter.

use crate::analysis::cfg::Cfg;
use crate::analysis::cycles::convergence_scope;
use crate::llvm::{Block, Builder, Value};

/// Leaves alone a loop in which work-items may wait for each other, since its back edges decide where they reconverge.
pub(crate) fn merge(function: Value<'_>) {
    let cfg = Cfg::of(function);
    let synchronises = |block: Block<'_>| {
        convergence_scope(block).is_some()
            || block.instructions().iter().any(|it| it.ordering().is_some())
    };
    for (number, &header) in cfg.blocks.iter().enumerate() {
        let back_edges =
            cfg.predecessors[number].iter().filter(|&&from| cfg.dominates(number, from));
        let latches: Vec<_> = back_edges.map(|&from| cfg.blocks[from]).collect();
        if latches.len() < 2
            || cfg
                .natural_loop(number)
                .into_iter()
                .zip(&cfg.blocks)
                .any(|(inside, &it)| inside && synchronises(it))
        {
            continue;
        }
        let latch = function.append_block();
        let builder = Builder::at_end(latch);
        for phi in header.phis() {
            let (back, mut others): (Vec<_>, Vec<_>) =
                phi.incoming().into_iter().partition(|(_, from)| latches.contains(from));
            others.push((builder.phi(phi.ty(), &back), latch));
            phi.with_incoming(&others);
        }
        builder.jump(header);
        latches.into_iter().for_each(|from| from.redirect(header, latch));
    }
}
