//! Builds dispatch loops: `loop { switch resume_point { .. } }`, as in a coroutine's state machine.
//!
//! Instead of blocking, a work-item stores a resume point and jumps to the loop's single latch. So
//! all work-items reconverge in each iteration, wherever they came from. Needs the function [out of
//! SSA form](super::demote).

use std::collections::BTreeMap;

use super::demote::{self, Slot};
use crate::llvm::{Block, Builder, Value};

/// A dispatch loop over a kernel's convergence points. The caller fills in the latch, which checks
/// that the work-items have come from the same point, and then exits or [resumes](Self::resume).
pub(crate) struct DispatchLoop<'m> {
    pub(crate) latch: Block<'m>,
    /// 0 for the kernel's start and end, and otherwise the number of a case.
    resume_point: Slot<'m>,
    /// What the work-items must agree on.
    pub(crate) key: Slot<'m>,
    /// The failure site to report if they do not.
    pub(crate) site: Slot<'m>,
    cases: Vec<(Value<'m>, Block<'m>)>,
}

impl<'m> DispatchLoop<'m> {
    pub(crate) fn new(kernel: Value<'m>) -> Self {
        let [resume_point, key, site] =
            [(); 3].map(|()| Slot::new(kernel, kernel.module().int(32)));
        Self { latch: kernel.append_block(), resume_point, key, site, cases: Vec::new() }
    }

    /// The number that the next [`suspend`](Self::suspend) gets.
    pub(crate) fn next_point(&self) -> u32 {
        self.cases.len() as u32 + 1
    }

    /// Replaces an unconditional `jump` with one to the latch, and makes its target a resume point.
    pub(crate) fn suspend(&mut self, jump: Value<'m>, key: Value<'m>, site: Value<'m>) {
        let point = jump.module().u32(self.next_point());
        self.cases.push((point, jump.block().successors()[0]));
        self.jump_to_latch(jump, [point, key, site]);
    }

    /// Replaces `end`, where a work-item returns or fails, and the rest of its block with a jump to the latch.
    pub(crate) fn finish(&self, end: Value<'m>, key: Value<'m>, site: Value<'m>) {
        self.jump_to_latch(end, [end.module().u32(0), key, site]);
    }

    fn jump_to_latch(&self, from: Value<'m>, state: [Value<'m>; 3]) {
        let (builder, slots) = (Builder::before(from), [self.resume_point, self.key, self.site]);
        slots.into_iter().zip(state).for_each(|(slot, value)| slot.store(&builder, value));
        builder.jump(self.latch);
        let rest: Vec<_> = std::iter::successors(Some(from), |it| it.next()).collect();
        rest.into_iter().rev().for_each(Value::erase);
    }

    /// Ends the builder's block with the switch to `point`, or to `otherwise` for point 0.
    pub(crate) fn resume(&self, builder: &Builder<'m>, point: Value<'m>, otherwise: Block<'m>) {
        builder.switch(point, otherwise, &self.cases);
    }

    /// Routes the kernel's entry through the loop. `jump` leads to its first code. Returns the
    /// loop's header.
    pub(crate) fn enter(&self, jump: Value<'m>) -> Block<'m> {
        let (entry, start) = (jump.block(), jump.block().successors()[0]);
        let header = entry.function().append_block();
        self.resume_point.store(&Builder::before(jump), jump.module().u32(0));
        entry.redirect(start, header);
        let builder = Builder::at_end(header);
        self.resume(&builder, self.resume_point.load(&builder), start);
        header
    }
}

/// An edge of the control-flow graph that is to go through a dispatch loop.
pub(crate) struct ReroutedEdge<'m> {
    pub(crate) from: Block<'m>,
    pub(crate) to: Block<'m>,
    /// Edges with the same number have the same target.
    pub(crate) number: u32,
    /// The block of the loop that it goes to instead.
    pub(crate) through: Block<'m>,
}

/// Makes each edge store its number in `destination` and go through the loop. Returns the block to
/// dispatch each number to. Needs [`demote::for_dispatch_loop`].
pub(crate) fn reroute<'m>(
    kernel: Value<'m>,
    destination: Slot<'m>,
    rerouted: &[ReroutedEdge<'m>],
) -> BTreeMap<u32, Block<'m>> {
    let (mut landings, mut edges) = (BTreeMap::new(), Vec::new());
    for &ReroutedEdge { from, to, number, .. } in rerouted {
        let landing = *landings.entry(number).or_insert_with(|| {
            let landing = kernel.append_block();
            Builder::at_end(landing).jump(to);
            landing
        });
        let edge = kernel.append_block();
        from.redirect(to, edge);
        let builder = Builder::at_end(edge);
        destination.store(&builder, kernel.module().u32(number));
        builder.jump(landing);
        edges.push((edge, landing));
    }
    demote::pool_across(kernel, &edges);
    for ((edge, landing), route) in edges.into_iter().zip(rerouted) {
        edge.redirect(landing, route.through);
    }
    landings
}
