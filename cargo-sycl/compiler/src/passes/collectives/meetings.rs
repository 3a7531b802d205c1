//! Drops each meeting of a sub-group that no lane can miss, and checks the others at run time.
//!
//! Lanes *part* at a branch if some may meet, wait or fail before they rejoin the rest. Only a meeting
//! that may be the first after a parting needs its check: lanes that pass it are together again.
//!
//! Needs the optimised kernel. Leaves no [`Builtin::SubGroupMeeting`]. A check is a branch on
//! [`Builtin::LanesTogether`] to a [`Builtin::Miss`].

use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};

pub(crate) fn run(module: &Module) {
    let all = Builtin::SubGroupMeeting.calls(module);
    if all.is_empty() {
        return;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    let uniformity = Uniformity::of(&cfg, Scope::SubGroup);
    let mut first_meetings = vec![None; cfg.blocks.len()];
    for &meeting in all.iter().rev() {
        if let Some(block) = cfg.number(meeting.block()) {
            first_meetings[block] = Some(meeting);
        }
    }
    let meetings = || (0..).zip(&first_meetings).filter_map(|(block, &at)| Some((block, at?)));
    // If all lanes take the same way, a lane that is at any meeting is at the right one.
    let same_way = meetings().all(|(block, _)| uniformity.is_reached_by_all(block));
    let apart = entered_apart(&cfg, &uniformity, &first_meetings);
    for (place, (_, meeting)) in (1..).zip(meetings().filter(|&(block, _)| apart[block])) {
        check(meeting, if same_way { 0 } else { place });
    }
    all.into_iter().for_each(Value::erase);
}

/// For each block, whether lanes may have parted since their last meeting when they enter it.
fn entered_apart<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    meetings: &[Option<Value<'m>>],
) -> Vec<bool> {
    let stops = |instruction| {
        Builtin::called_by(instruction)
            .is_some_and(|builtin| builtin.is_convergent() || builtin == Builtin::Fail)
    };
    let stops: Vec<_> =
        cfg.blocks.iter().map(|block| block.instructions().into_iter().any(stops)).collect();
    let joins = cfg.post_dominators();
    let parts = |block: usize| {
        let may_differ = !uniformity.is_reached_by_all(block)
            || uniformity.diverges(cfg.blocks[block].terminator());
        cfg.successors[block].len() > 1 && may_differ && {
            let region = cfg.after(block, |next| joins[block] == PostDominator::Block(next));
            region.iter().zip(&stops).any(|(&inside, &stops)| inside && stops)
        }
    };
    let mut apart = vec![false; cfg.blocks.len()];
    let mut pending: Vec<_> = (0..cfg.blocks.len()).filter(|&block| parts(block)).collect();
    while let Some(block) = pending.pop() {
        for &next in &cfg.successors[block] {
            if !std::mem::replace(&mut apart[next], true) && meetings[next].is_none() {
                pending.push(next);
            }
        }
    }
    apart
}

fn check(meeting: Value<'_>, place: u32) {
    let module = meeting.module();
    let builder = Builder::at_end(meeting.split_before());
    let missed = builtin::kernel(module).append_block();
    let together = Builtin::LanesTogether.call(&builder, &[module.u32(place), meeting.operand(1)]);
    builder.branch(together, meeting.block(), missed);
    let builder = Builder::at_end(missed);
    Builtin::Miss.call(&builder, &[meeting.operand(0)]);
    builder.unreachable();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::parse;

    /// The place of each check, in a kernel where `%few` differs between lanes, `%some` between
    /// sub-groups, and `%voted` is the result of a ballot.
    fn checks(body: &str) -> Vec<u64> {
        let module = parse(&format!(
            "declare i32 @sycl.lane() declare i32 @sycl.sub_group_id() declare void @sycl.fail(i32)
             declare i32 @sycl.ballot(i1, i32) declare void @sycl.sub_group_meeting(i32, i32)
             declare void @sycl.checked_barrier(i32)
             define void @main_kernel() {{
               start: %lane = call i32 @sycl.lane()  %few = icmp eq i32 %lane, 3
               %id = call i32 @sycl.sub_group_id()  %some = icmp eq i32 %id, 3
               %votes = call i32 @sycl.ballot(i1 %few, i32 0)  %voted = icmp eq i32 %votes, 0
               {}  br label %done
               fail: call void @sycl.fail(i32 1) unreachable
               done: ret void
             }}",
            body.replace("MEET", "call void @sycl.sub_group_meeting(i32 0, i32 32)")
        ));
        run(&module);
        module.verify().unwrap();
        let calls = Builtin::LanesTogether.calls(&module);
        calls.into_iter().filter_map(|call| call.operand(0).as_u64()).collect()
    }

    #[test]
    fn lanes_that_stay_together_are_not_checked() {
        for body in [
            "br i1 %some, label %done, label %b  b: MEET",
            "br i1 %some, label %fail, label %b  b: MEET",
            "br i1 %voted, label %done, label %b  b: MEET",
            "br i1 %few, label %a, label %b  a: br label %b  b: MEET",
            "MEET br i1 %few, label %fail, label %b  b:",
        ] {
            assert_eq!(checks(body), [], "{body}");
        }
    }

    #[test]
    fn only_the_first_meeting_after_a_parting_is_checked() {
        assert_eq!(checks("br i1 %few, label %fail, label %b  b: MEET br label %c  c: MEET"), [0]);
        let wait = "call void @sycl.checked_barrier(i32 2)";
        assert_eq!(
            checks(&format!("br i1 %few, label %a, label %b  a: {wait} br label %b  b: MEET")),
            [0]
        );
    }

    #[test]
    fn lanes_that_may_be_at_different_meetings_compare_them() {
        let places = checks("br i1 %few, label %a, label %b  a: MEET br label %b  b: MEET");
        assert_eq!(places, [1, 2]);
    }
}
