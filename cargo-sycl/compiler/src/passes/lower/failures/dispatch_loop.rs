//! Turns a kernel into one loop round one meeting place, which every work-item reaches whatever it does.
//!
//! In each round an item runs from where it stopped to its next barrier, its end or its failure. At the
//! meeting the group learns whether all may go on. If not, or if all are done, it leaves together.

use super::Form;
use super::poll::{Flags, Poll};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Value};
use crate::passes::lower::failure_record;
use crate::transform::demote::{self, Slot};

/// The site of an item that has returned or failed. Those at barriers have the barrier's.
const FINISHED: u32 = u32::MAX;

/// What an item brings to the meeting.
#[derive(Clone, Copy)]
struct State<'m> {
    /// Which place it goes on from: 0 for the start, then one for each barrier.
    place: Slot<'m>,
    site: Slot<'m>,
    /// What all items must agree on: the site or, in a collective, the very place.
    key: Slot<'m>,
    failed: Slot<'m>,
    meeting: Block<'m>,
}

impl<'m> State<'m> {
    fn arrive(self, builder: &Builder<'m>, place: u32, [site, key]: [Value<'m>; 2], failed: bool) {
        self.place.store(builder, builder.module().u32(place));
        self.site.store(builder, site);
        self.key.store(builder, key);
        self.failed.store(builder, builder.module().bool(failed));
        builder.jump(self.meeting);
    }
}

/// `native` is whether the target's barrier can take a vote.
pub(super) fn run(module: &Module, form: Form, native: bool) {
    let kernel = builtin::kernel(module);
    let barriers = super::barriers(module);
    let cuts = [
        vec![failure_record::after_variables(module)],
        barriers.iter().filter_map(|barrier| barrier.next()).collect(),
    ];
    let mut stops = Vec::new();
    for &cut in cuts.iter().flatten() {
        let head = cut.split_before();
        Builder::at_end(head).jump(cut.block());
        stops.push(head.terminator());
    }
    let places: Vec<_> = (0..)
        .zip(&stops)
        .map(|(place, stop)| (module.u32(place), stop.block().successors()[0]))
        .collect();
    let edges: Vec<_> =
        stops.iter().zip(&places).map(|(stop, place)| (stop.block(), place.1)).collect();
    demote::for_sharing(kernel);
    demote::share_across(kernel, &edges[1..]);
    let returns: Vec<_> =
        kernel.instructions().into_iter().filter(|end| end.opcode() == Opcode::Ret).collect();

    let [dispatch, meeting, leave] = [(); 3].map(|()| kernel.append_block());
    let [place, site, key, failed] =
        [32, 32, 32, 1].map(|bits| Slot::new(kernel, module.int(bits)));
    let state = State { place, site, key, failed, meeting };
    for (place, (barrier, &stop)) in (1..).zip(barriers.into_iter().zip(&stops[1..])) {
        let site = barrier.arguments().first().copied().unwrap_or(module.u32(0));
        let is_collective = Builtin::called_by(barrier) == Some(Builtin::GroupMeeting);
        let key = if is_collective { module.u32(FINISHED - place) } else { site };
        state.arrive(&Builder::before(stop), place, [site, key], false);
        stop.erase();
        barrier.erase();
    }
    for end in returns {
        state.arrive(&Builder::before(end), 0, [module.u32(FINISHED); 2], false);
        end.erase();
    }
    let builder = Builder::at_end(dispatch);
    builder.switch(place.load(&builder), places[0].1, &places[1..]);

    let start = Builder::before(stops[0]);
    place.store(&start, module.u32(0));
    let (end, stop) = match form {
        Form::Divergent => meet_and_compare(state, &start),
        _ => Poll::new(&start, native).any(meeting, failed.load(&Builder::at_end(meeting))),
    };
    start.jump(dispatch);
    stops[0].erase();
    let finished = end.compare(IntPredicate::Eq, site.load(&end), module.u32(FINISHED));
    end.branch(end.binary(Opcode::Or, stop, finished), leave, dispatch);

    // An item that leaves while it waits at a barrier blames that. If another's panic is the cause, that
    // item has taken the record before the meeting.
    let builder = Builder::at_end(leave);
    if form == Form::Divergent {
        let [blame, done] = [(); 2].map(|()| kernel.append_block());
        builder.branch(finished, done, blame);
        let builder = Builder::at_end(blame);
        Builder::at_end(failure_record::write(&builder, site.load(&builder), &[])).jump(done);
        Builder::at_end(done).ret(None);
    } else {
        builder.ret(None);
    }
    state.arrive(
        &Builder::at_end(failure_record::gather_failures(module, &kernel.blocks())),
        0,
        [module.u32(FINISHED); 2],
        true,
    );
}

/// Two barriers a round. Before the first, each item writes its key to one word, and some item's stays.
/// If any item then finds another there, the group is apart, and the second barrier tells all of them.
fn meet_and_compare<'m>(state: State<'m>, start: &Builder<'m>) -> (Builder<'m>, Value<'m>) {
    let module = start.module();
    let flags = Flags::of(module);
    let [apart, some_key] = [0, 1].map(|index| module.u32(index));
    flags.set(start, apart, module.u32(0));

    let builder = Builder::at_end(state.meeting);
    let key = state.key.load(&builder);
    flags.set(&builder, some_key, key);
    Builtin::Barrier.call(&builder, &[]);
    let differs = builder.compare(IntPredicate::Ne, flags.get(&builder, some_key), key);
    flags.any(state.meeting, apart, differs)
}
