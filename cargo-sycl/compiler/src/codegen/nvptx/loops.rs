//! Implements [`REDUCIBLE_BARRIER_LOOPS`](crate::ir::workarounds::Workarounds::REDUCIBLE_BARRIER_LOOPS), for each
//! irreducible loop that contains a barrier or a collective.
//!
//! LLVM can make the two sides of a branch enter a loop at different blocks. The driver then splits nodes until one
//! entry is left, duplicating barriers too, and the lanes of a warp deadlock at different copies.
//!
//! Such a loop gets a new header, which switches to each work-item's destination. The entry edges go through it, and so
//! do the edges after each convergence point. If the edges to the old entries did, as with LLVM's `fix-irreducible`,
//! some work-items would take more iterations than others from one convergence point to the next.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cfg::Cfg;
use crate::analysis::cycles::{convergence_scope, irreducible_convergent_loop};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::llvm::{Builder, Module};
use crate::transform::demote::{self, Slot};
use crate::transform::dispatch::{self, ReroutedEdge};

pub(super) fn make_reducible(module: &mut Module) -> Result<()> {
    loop {
        let cfg = Cfg::of(builtin::kernel(module));
        let Some(blocks) = irreducible_convergent_loop(&cfg) else { return Ok(()) };
        add_header(module, &cfg, &blocks);
        module.run("function(mem2reg)", None)?;
    }
}

/// Leaves no convergence point of the widest scope in an inner loop, so repeating this terminates.
fn add_header(module: &Module, cfg: &Cfg<'_>, blocks: &BTreeSet<usize>) {
    let widest = blocks.iter().filter_map(|&block| convergence_scope(cfg.blocks[block])).max();
    let starts_iteration =
        |from: usize| !blocks.contains(&from) || convergence_scope(cfg.blocks[from]) == widest;
    let mut sources = BTreeMap::<_, BTreeSet<_>>::new();
    for &to in blocks {
        for &from in cfg.predecessors[to].iter().filter(|&&from| starts_iteration(from)) {
            sources.entry(to).or_default().insert(from);
        }
    }

    let kernel = builtin::kernel(module);
    demote::for_dispatch_loop(kernel);
    let (header, destination) = (kernel.append_block(), Slot::new(kernel, module.int(32)));
    let mut detours = Vec::new();
    for (number, (to, sources)) in (0..).zip(sources) {
        let detour = |from: usize| ReroutedEdge {
            from: cfg.blocks[from],
            to: cfg.blocks[to],
            number,
            through: header,
        };
        detours.extend(sources.into_iter().map(detour));
    }
    let landings = dispatch::reroute(kernel, destination, &detours).into_iter();
    let cases: Vec<_> = landings.map(|(number, landing)| (module.u32(number), landing)).collect();
    let builder = Builder::at_end(header);
    builder.switch(destination.load(&builder), cases[0].1, &cases[1..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{definitions, parse};

    /// One work-item reaches `meet` through `lead`, both before the loop and in it.
    fn kernel(barrier: &str) -> Module {
        parse(&format!(
            "declare void @sycl.uniform_barrier() declare void @sycl.sub_group_barrier()
             define void @main_kernel(i1 %leader, ptr %count) {{
               start: br i1 %leader, label %lead, label %meet
               lead: %n = phi i32 [9, %start], [%half, %halve]  store i32 %n, ptr %count  br label %meet
               meet: {barrier}  %left = load i32, ptr %count
                 %more = icmp ugt i32 %left, 1  br i1 %more, label %halve, label %done
               halve: {barrier}  %half = lshr i32 %left, 1  br i1 %leader, label %lead, label %meet
               done: ret void
             }}"
        ))
    }

    const BARRIER: &str = "call void @sycl.uniform_barrier()";

    fn is_irreducible(module: &Module) -> bool {
        irreducible_convergent_loop(&Cfg::of(builtin::kernel(module))).is_some()
    }

    #[test]
    fn each_iteration_ends_at_a_barrier() {
        let mut module = kernel(BARRIER);
        make_reducible(&mut module).unwrap();
        insta::assert_snapshot!(definitions(&module));
    }

    #[test]
    fn a_loop_with_a_sub_group_barrier_gets_one_entry_too() {
        let mut module = kernel("call void @sycl.sub_group_barrier()");
        assert!(is_irreducible(&module));
        make_reducible(&mut module).unwrap();
        module.verify().unwrap();
        assert!(!is_irreducible(&module));
        assert_eq!(builtin::Builtin::SubGroupBarrier.calls(&module).len(), 2);
    }

    #[test]
    fn a_loop_without_barriers_is_left_alone() {
        let mut module = kernel("");
        let before = definitions(&module);
        make_reducible(&mut module).unwrap();
        assert_eq!(definitions(&module), before);
    }
}
