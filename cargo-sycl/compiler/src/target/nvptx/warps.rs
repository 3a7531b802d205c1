//! Sub-group operations, as a warp's.
//!
//! Each names the whole warp: the hardware does not wait for a lane that has exited or never existed.
//! Lanes run apart freely, and a vote pairs with any other vote, wherever that is written. So a meeting
//! is checked by a vote that each lane comes to, unless it exits: at a meeting it votes yes, and before a
//! barrier, where it would otherwise wait for ever, no.

use crate::builtin::{self, Builtin};
use crate::llvm::{Builder, IntPredicate, Module, Value};

/// The last lane that a shuffle may read; for one that reads downwards, the first.
const LAST_LANE: u32 = 31;
const FIRST_LANE: u32 = 0;

pub(super) fn lower(module: &Module) {
    let meetings = Builtin::LanesTogether.calls(module);
    if !meetings.is_empty() {
        let barriers = [Builtin::Barrier.calls(module), Builtin::VotingBarrier.calls(module)];
        barriers.concat().into_iter().for_each(refuse_meetings);
        meetings.into_iter().for_each(check_meeting);
    }
    for call in builtin::kernel(module).instructions() {
        let Some(builtin) = Builtin::called_by(call) else { continue };
        let builder = Builder::before(call);
        let shuffle = |name, limit| {
            in_warp(&builder, name, &[call.operand(0), call.operand(1), module.u32(limit)])
        };
        call.replace(match builtin {
            Builtin::Lane => {
                builder.call(module.intrinsic("llvm.nvvm.read.ptx.sreg.laneid", &[]), &[])
            }
            Builtin::Shuffle => shuffle("shfl.sync.idx.i32", LAST_LANE),
            Builtin::ShuffleXor => shuffle("shfl.sync.bfly.i32", LAST_LANE),
            Builtin::ShuffleUp => shuffle("shfl.sync.up.i32", FIRST_LANE),
            Builtin::Ballot if call.operand(1).as_u64() == Some(0) => {
                ballot(&builder, call.operand(0))
            }
            Builtin::Ballot => module.u32(0),
            // A lane need not run together with any other.
            Builtin::CountLanes => builder.resize(call.operand(0), call.ty()),
            Builtin::SubGroupBarrier => in_warp(&builder, "bar.warp.sync", &[]),
            _ => continue,
        });
    }
}

fn in_warp<'m>(builder: &Builder<'m>, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
    let module = builder.module();
    let intrinsic = module.intrinsic(&format!("llvm.nvvm.{name}"), &[]);
    builder.call(intrinsic, &[&[module.u32(u32::MAX)], arguments].concat())
}

fn ballot<'m>(builder: &Builder<'m>, vote: Value<'m>) -> Value<'m> {
    in_warp(builder, "vote.ballot.sync", &[vote])
}

/// Votes no until no lane of the warp is at a meeting. One that was has failed, and comes to a barrier.
fn refuse_meetings(barrier: Value<'_>) {
    let module = barrier.module();
    let head = barrier.split_before();
    let vote = barrier.block().insert_before();
    Builder::at_end(head).jump(vote);
    let builder = Builder::at_end(vote);
    let meeting = ballot(&builder, module.bool(false));
    builder.branch(
        builder.compare(IntPredicate::Ne, meeting, module.u32(0)),
        vote,
        barrier.block(),
    );
}

fn check_meeting(call: Value<'_>) {
    let (module, place) = (call.module(), call.operand(0));
    let builder = Builder::before(call);
    let votes = ballot(&builder, module.bool(true));
    let count = builder.call(module.intrinsic("llvm.ctpop", &[votes.ty()]), &[votes]);
    let all_came = builder.compare(IntPredicate::Eq, count, call.operand(1));
    if place.as_u64() == Some(0) {
        return call.replace(all_came);
    }
    // Only if all are at some meeting can they compare which.
    let head = call.split_before();
    let compare = call.block().insert_before();
    Builder::at_end(head).branch(all_came, compare, call.block());
    let builder = Builder::at_end(compare);
    let same = builder.extract(in_warp(&builder, "match.all.sync.i32p", &[place]), 1);
    builder.jump(call.block());
    let ways = [(module.bool(false), head), (same, compare)];
    call.replace(Builder::before(call).phi(call.ty(), &ways));
}
