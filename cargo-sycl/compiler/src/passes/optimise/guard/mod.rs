//! Removes the bounds checks that the host can prove will pass, and builds the guard that proves it
//! at each launch.
//!
//! A *check* is a branch with one successor that never returns. It becomes a *claim* of the guard
//! if it compares a value that is bounded by ids, induction variables and arguments with one that
//! is uniform over the launch.
//!
//! Needs the kernel in one function, with its loops not yet rotated: the exit test comes first, so
//! it bounds the induction variable in the whole body. Leaves a kernel that is correct only for
//! launches for which the returned guard holds, with its indices [narrowed](narrow) to 32 bits.

mod bounds;
mod facts;
mod inclusive;
mod loops;
mod narrow;
mod step_by;
mod steps;

use sycl_abi::guard::{Guard, MAX_STEPS, Relation, Step};

use self::bounds::Bounds;
use self::facts::DominatingFacts;
use self::steps::Claim;
use super::hints;
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::group_sizes::GroupSize;
use crate::ir::builtin::{self, Builtin};
use crate::ir::capabilities::IndexRange;
use crate::llvm::{Module, Opcode};
use crate::transform::prune;

/// What a guard may claim.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// The group size to claim.
    pub(crate) group_size: Option<GroupSize>,
    pub(crate) indices: IndexRange,
    /// Whether to make the claims that many correct launches fail: that a buffer is aligned, and that an index with a
    /// loose interval is in bounds.
    pub(crate) is_optimistic: bool,
}

/// The guard for a kernel that [`run`] has changed.
pub(crate) struct Guarded {
    pub(crate) guard: Guard,
    /// Whether it has a claim that only an optimistic guard makes.
    pub(crate) is_optimistic: bool,
}

/// Returns `None` if there is nothing to claim and no loop to unroll. Calls `while_wide` after the
/// checks are removed and before the indices are narrowed.
pub(crate) fn run(
    module: &Module,
    options: Options,
    while_wide: impl FnOnce(&Module),
) -> Option<Guarded> {
    let cfg = Cfg::of(builtin::kernel(module));
    let fails: Vec<_> =
        cfg.post_dominators().iter().map(|&next| next == PostDominator::NeverReturns).collect();
    let none_fails = vec![false; fails.len()];
    let mut proof = Proof { bounds: Bounds::new(&cfg, &fails), claims: Vec::new(), is_full: false };
    inclusive::run(&cfg, &proof.bounds.facts);
    for (dimension, size) in (0..).zip(options.group_size.into_iter().flatten()) {
        let steps = &mut proof.bounds.steps;
        let claim =
            (steps.add(Step::GroupSize(dimension)), Relation::Equal, steps.constant(size.into()));
        proof.add([claim]);
    }
    let (mut proved, mut is_optimistic) = (Builtin::Proved.calls(module), false);
    proved.retain(|call| {
        let claims = |block| proof.bounds.claim(call.operand(0), true, block);
        let block = cfg.number(call.block()).filter(|_| options.is_optimistic);
        call.operand(0).as_u64() == Some(1) || {
            let is_claimed = block.and_then(claims).is_some_and(|claims| proof.add(claims));
            is_optimistic |= is_claimed;
            is_claimed
        }
    });
    // A check that stayed in a loop which the kernel unrolls would multiply its size.
    let unrolls = Builtin::Unroll.is_called_in(module);
    let (mut passes, mut checks) = (Vec::new(), Vec::new());
    for (number, &block) in cfg.blocks.iter().enumerate() {
        let (branch, successors) = (block.terminator(), &cfg.successors[number]);
        let (Opcode::Br, &[yes, no]) = (branch.opcode(), &successors[..]) else { continue };
        if fails[yes] == fails[no] {
            continue;
        }
        let claims = (!proof.is_full)
            .then(|| proof.bounds.claim(branch.operand(0), fails[no], number))
            .flatten();
        let is_doubtful =
            !unrolls && claims.iter().flatten().any(|&claim| proof.bounds.steps.is_doubtful(claim));
        if claims.is_some_and(|claims| (options.is_optimistic || !is_doubtful) && proof.add(claims))
        {
            is_optimistic |= is_doubtful;
            passes.push((block, usize::from(fails[yes])));
        } else {
            checks.push(branch.operand(0));
        }
    }
    passes.into_iter().for_each(|(block, edge)| prune::keep_edge(block, edge));
    proved.into_iter().for_each(|call| call.replace(module.bool(true)));
    hints::run(module, true);
    while_wide(module);
    proof.bounds.facts = DominatingFacts::new(&cfg, &none_fails);
    narrow::run(&mut proof, &fails, &checks, options.indices);
    (unrolls || !proof.claims.is_empty())
        .then(|| Guarded { guard: proof.bounds.steps.guard(&proof.claims), is_optimistic })
}

/// What the guard is to prove.
struct Proof<'c, 'm> {
    bounds: Bounds<'c, 'm>,
    claims: Vec<Claim>,
    is_full: bool,
}

impl Proof<'_, '_> {
    /// Returns whether the guard had room for all of `claims`. If not, none is added.
    fn add(&mut self, claims: impl IntoIterator<Item = Claim>) -> bool {
        if self.is_full {
            return false;
        }
        let before = self.claims.len();
        self.claims.extend(claims);
        self.is_full = self.bounds.steps.guard(&self.claims).steps.len() > MAX_STEPS;
        if self.is_full {
            self.claims.truncate(before);
        }
        !self.is_full
    }
}

#[cfg(test)]
mod tests {
    use sycl_abi::guard::Guard;

    use super::IndexRange;
    use crate::testing::parse;

    /// The guard of a kernel with the arguments `%n` and `%len` whose `body` ends in `%done` or `%fail`.
    fn guard(body: &str) -> Option<Guard> {
        guard_with(IndexRange::Unsigned, body)
    }

    fn guard_with(indices: IndexRange, body: &str) -> Option<Guard> {
        super::run(
            &parse(&format!(
                "declare i64 @sycl.local_id(i32) declare void @sycl.fail(i32)
             define void @main_kernel(ptr %arguments) {{
               start: %n = load i64, ptr %arguments
               %second = getelementptr i8, ptr %arguments, i64 8
               %len = load i64, ptr %second
               %id = call i64 @sycl.local_id(i32 0)
               {body}
               fail: call void @sycl.fail(i32 0) unreachable
               done: ret void
             }}"
            )),
            super::Options { group_size: None, indices, is_optimistic: true },
            |_| {},
        )
        .map(|it| it.guard)
    }

    /// The least `len` for which the guard holds, in a group of 16.
    fn least_len(guard: &Guard, n: u64) -> Option<u64> {
        (0..1000u64).find(|len| {
            guard.holds(&[n.to_le_bytes(), len.to_le_bytes()].concat(), [1; 3], [16, 1, 1])
        })
    }

    const CHECK_INDEX: &str =
        "%ok = icmp ult i64 %index, %len  br i1 %ok, label %next, label %fail";

    #[test]
    fn a_strided_counter_stops_at_its_last_multiple() {
        let guard = guard(&format!(
            "br label %head
             head: %k = phi i64 [0, %start], [%k1, %next]
               %more = icmp ult i64 %k, %n  br i1 %more, label %body, label %done
             body: %index = add i64 %k, %id  {CHECK_INDEX}
             next: %k1 = add i64 %k, 16  br label %head"
        ))
        .unwrap();
        assert_eq!([0, 64, 65].map(|n| least_len(&guard, n)), [Some(0), Some(64), Some(80)]);
        assert_eq!(least_len(&guard, u64::MAX), None);
    }

    #[test]
    fn a_counter_is_bounded_by_another_that_counts_down() {
        let guard = guard(&format!(
            "br label %head
             head: %index = phi i64 [5, %start], [%index1, %next]
               %left = phi i64 [%n, %start], [%left1, %next]
               %over = icmp eq i64 %left, 0  br i1 %over, label %done, label %body
             body: {CHECK_INDEX}
             next: %index1 = add i64 %index, 3  %left1 = add i64 %left, -1  br label %head"
        ));
        assert_eq!(least_len(&guard.unwrap(), 4), Some(15));
    }

    #[test]
    fn a_counter_that_is_tested_for_equality_must_meet_its_limit() {
        let guard = guard(&format!(
            "br label %head
             head: %index = phi i64 [0, %start], [%index1, %next]
               %byte = phi i64 [0, %start], [%byte1, %next]
               %over = icmp eq i64 %byte, %n  br i1 %over, label %done, label %body
             body: {CHECK_INDEX}
             next: %index1 = add i64 %index, 1  %byte1 = add i64 %byte, 4  br label %head"
        ))
        .unwrap();
        assert_eq!([20, 21].map(|n| least_len(&guard, n)), [Some(5), None]);
    }

    #[test]
    fn an_index_is_narrowed_only_for_launches_where_it_fits() {
        let body = format!(
            "%index = add i64 %id, %n  {CHECK_INDEX}
             next: %p = getelementptr i8, ptr null, i64 %index  store i8 0, ptr %p  br label %done"
        );
        for (indices, end) in [(IndexRange::Unsigned, 1 << 32), (IndexRange::Signed, 1 << 31)] {
            let guard = guard_with(indices, &body).unwrap();
            let holds =
                |n: u64| guard.holds(&[n.to_le_bytes(), [0xff; 8]].concat(), [1; 3], [16, 1, 1]);
            assert_eq!([end - 16, end - 15].map(holds), [true, false]);
        }
    }

    #[test]
    fn a_subtraction_is_bounded_only_behind_its_test() {
        let access = format!("body: %index = sub i64 %id, %n  {CHECK_INDEX}  next: br label %done");
        let tested = guard(&format!(
            "%in = icmp uge i64 %id, %n  br i1 %in, label %body, label %done {access}"
        ));
        assert_eq!(least_len(&tested.unwrap(), 3), Some(13));
        assert_eq!(least_len(&guard(&format!("br label %body {access}")).unwrap(), 3), None);
    }

    #[test]
    fn an_index_from_memory_keeps_its_check() {
        let body = format!(
            "%p = inttoptr i64 %n to ptr  %index = load i64, ptr %p  {CHECK_INDEX}  next: br label %done"
        );
        assert_eq!(guard(&body), None);
    }
}
