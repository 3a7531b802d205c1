//! Computes indices and counters in 32 bits, where the guard can prove that they fit.
//!
//! A GPU takes two to four instructions for each 64-bit operation, and Rust indexes with `usize`. The low
//! half of a sum or a product depends only on the low halves of its operands, so an index needs one claim,
//! however it is made. Only an operation that looks at the high half needs claims about its operands.
//!
//! A check that remains bounds its index for the code that follows, and compares 32 bits if that index was loaded as
//! 32 bits.

use std::collections::{HashMap, HashSet};

use sycl_abi::guard::{Operation, Relation, StepId};

use super::Proof;
use super::steps::{Claim, RangeKind};
use crate::analysis::cfg::Cfg;
use crate::ir::capabilities::IndexRange;
use crate::ir::expr::Expr;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};

/// An index is likely to fit if it is below this in the sample launch, as a product of a few sizes is. Its buffer
/// bounds it, which is not so for any other value.
const LARGEST_SAMPLE_INDEX: i128 = 1 << 48;

/// How the low half of a value gives the whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Zero,
    Sign,
}

/// Skips each block that `fails`: it has lost predecessors, and so phis, since its facts were
/// collected. `checks` are the conditions of the checks that remain.
pub(super) fn run<'m>(
    proof: &mut Proof<'_, 'm>,
    fails: &[bool],
    checks: &[Value<'m>],
    range: IndexRange,
) {
    let blocks = proof.bounds.cfg.blocks.iter().zip(fails).filter(|(_, fails)| !**fails);
    let instructions: Vec<_> = blocks.flat_map(|(block, _)| block.instructions()).collect();
    let mut narrower = Narrower {
        proof,
        range,
        halves: HashMap::new(),
        compared: Vec::new(),
        checked: operands_of_checks(checks),
    };
    // The bounds are read from the wide code, so it stays in use until all are known.
    let mut replacements = Vec::new();
    for &address in instructions.iter().filter(|i| i.opcode() == Opcode::GetElementPtr) {
        replacements.extend(narrower.address(address).map(|narrow| (address, narrow)));
    }
    // Comparisons next, since they bring in the counters.
    let (tests, others): (Vec<_>, Vec<_>) =
        instructions.into_iter().partition(|it| it.opcode() == Opcode::ICmp);
    for user in tests.into_iter().chain(others).filter(|it| it.is_used()) {
        replacements.extend(narrower.other_use(user).map(|narrow| (user, narrow)));
    }
    let cfg = narrower.proof.bounds.cfg;
    narrower
        .compared
        .into_iter()
        .for_each(|(wide, narrow)| use_in_failures(cfg, fails, wide, narrow));
    replacements.into_iter().for_each(|(wide, narrow)| wide.replace_uses(narrow));
}

/// Has the failures that follow `narrow` report it instead of `wide`, which would otherwise keep a wide counter alive.
fn use_in_failures<'m>(cfg: &Cfg<'m>, fails: &[bool], wide: Value<'m>, narrow: Value<'m>) {
    let follows = |block| {
        cfg.number(narrow.block()).zip(cfg.number(block)).is_some_and(|(a, b)| cfg.dominates(a, b))
    };
    for user in wide
        .users()
        .into_iter()
        .filter(|user| cfg.number(user.block()).is_some_and(|block| fails[block]))
    {
        if user.opcode() == Opcode::Phi {
            let edges = user.incoming().into_iter().enumerate();
            edges
                .filter(|&(_, (value, from))| value == wide && follows(from))
                .for_each(|(index, _)| user.set_operand(index, narrow));
        } else if follows(user.block()) {
            user.replace_operand(wide, narrow);
        }
    }
}

fn operands_of_checks<'m>(checks: &[Value<'m>]) -> HashSet<Value<'m>> {
    let (mut found, mut pending) = (HashSet::new(), checks.to_vec());
    while let Some(value) = pending.pop() {
        if found.insert(value)
            && matches!(value.opcode(), Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Select)
        {
            pending.extend(value.operands().into_iter().filter(|it| it.ty() == value.ty()));
        }
    }
    found
}

fn is_wide(value: Value<'_>) -> bool {
    value.is_instruction() && value.ty().int_bits() == Some(64)
}

struct Narrower<'p, 'c, 'm> {
    proof: &'p mut Proof<'c, 'm>,
    range: IndexRange,
    /// The low half of each instruction that goes into an index or a counter.
    halves: HashMap<Value<'m>, Value<'m>>,
    /// Each operand of a narrowed comparison, and its value from its low half, which is right from that comparison on.
    compared: Vec<(Value<'m>, Value<'m>)>,
    /// The comparisons that are part of a check.
    checked: HashSet<Value<'m>>,
}

impl<'m> Narrower<'_, '_, 'm> {
    /// The same address from narrow indices, if any fits.
    fn address(&mut self, address: Value<'m>) -> Option<Value<'m>> {
        let (builder, mut widened, mut offset) = (Builder::before(address), HashMap::new(), 0u64);
        let (_, terms) = address.offsets();
        for &(index, stride) in &terms {
            if !is_wide(index) || matches!(index.opcode(), Opcode::ZExt | Opcode::SExt) {
                continue;
            }
            // A constant term then becomes the offset of the access. Intel's vectoriser needs it in the index.
            let constant = (index.opcode() == Opcode::Add
                && terms.len() == 1
                && self.range == IndexRange::Unsigned)
                .then(|| index.operand(1).as_u64())
                .flatten();
            let split = constant.and_then(|constant| {
                let narrow = self.index(index.operand(0), address)?;
                offset = constant.wrapping_mul(stride);
                Some(narrow)
            });
            widened
                .extend(split.or_else(|| self.index(index, address)).map(|narrow| (index, narrow)));
        }
        if widened.is_empty() {
            return None;
        }
        let narrow = builder.copy_with(address, |it| widened.get(&it).copied().unwrap_or(it));
        if offset == 0 {
            return Some(narrow);
        }
        narrow.drop_flags_and_metadata();
        Some(builder.element(address.module().int(8), narrow, address.module().u64(offset)))
    }

    fn index(&mut self, index: Value<'m>, address: Value<'m>) -> Option<Value<'m>> {
        // Such an index has no arithmetic to narrow.
        if matches!(index.opcode(), Opcode::Load | Opcode::Freeze)
            || index.calls_prefix("llvm.fpto")
        {
            return None;
        }
        let extension =
            self.claim_to_fit(&[index], address, &[Extension::Zero, Extension::Sign])?;
        let half = Expr::before(address, self.low_half(index));
        let widened = half.resize_as(extension == Extension::Sign, 64).value;
        Some(if self.range == IndexRange::Signed { widened.with_nneg() } else { widened })
    }

    /// A narrow form of `user`, if it looks at the whole of an index or a counter, or needs only part of one.
    fn other_use(&mut self, user: Value<'m>) -> Option<Value<'m>> {
        use Extension::{Sign, Zero};
        use IntPredicate::{Sge, Sgt, Sle, Slt};
        let (builder, operands) = (Builder::before(user), user.operands());
        let is_index =
            |it: &Value<'m>| is_wide(*it) && (self.halves.contains_key(it) || self.is_counter(*it));
        let is_worthwhile = operands.iter().any(is_index)
            || self.checked.contains(&user) && operands.iter().copied().any(is_wide);
        match user.opcode() {
            // The result of a loop that counts.
            Opcode::Trunc
                if is_wide(operands[0])
                    && operands[0].opcode() == Opcode::Phi
                    && user.ty().bits() <= 32 =>
            {
                let is_count =
                    operands[0].operands().into_iter().any(|it| is_wide(it) && self.is_counter(it));
                is_count.then(|| builder.resize(self.low_half(operands[0]), user.ty()))
            }
            _ if !is_worthwhile => None,
            Opcode::ICmp => {
                let is_signed = matches!(user.int_predicate(), Sge | Sgt | Sle | Slt);
                // Extending the sign keeps the order of unsigned numbers too.
                let extension = self.claim_to_fit(
                    &operands,
                    user,
                    if is_signed { &[Sign] } else { &[Zero, Sign] },
                )?;
                let [left, right] = [0, 1].map(|side| self.low_half(operands[side]));
                for (&wide, half) in operands
                    .iter()
                    .zip([left, right])
                    .filter(|(_, it)| it.is_instruction() && it.opcode() != Opcode::Trunc)
                {
                    self.compared.push((
                        wide,
                        Expr::before(user, half).resize_as(extension == Sign, 64).value,
                    ));
                }
                Some(builder.compare(user.int_predicate(), left, right))
            }
            Opcode::UIToFP | Opcode::SIToFP => {
                self.claim_to_fit(
                    &operands,
                    user,
                    &[if user.opcode() == Opcode::UIToFP { Zero } else { Sign }],
                )?;
                Some(builder.cast(user.opcode(), self.low_half(operands[0]), user.ty()))
            }
            Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem if is_index(&operands[0]) => {
                let half = self.halves.get(&user).copied().or_else(|| self.recompute(user))?;
                // A truncation stands for an operation that could not be narrowed.
                (half.opcode() == user.opcode()).then(|| {
                    self.halves.insert(user, half);
                    let is_signed = matches!(user.opcode(), Opcode::SDiv | Opcode::SRem);
                    Expr::before(user, half).resize_as(is_signed, 64).value
                })
            }
            _ => None,
        }
    }

    /// Whether `value` is an induction variable, or the next value of one.
    fn is_counter(&self, value: Value<'m>) -> bool {
        let is_variable =
            |it: Value<'m>| it.opcode() == Opcode::Phi && self.proof.bounds.counter(it).is_some();
        is_variable(value) || value.opcode() == Opcode::Add && is_variable(value.operand(0))
    }

    /// Claims that all `values` are extensions of their low halves at `user`, in the first of the `allowed` ways that is
    /// likely. Values that are all uniform are left alone, since they cost little.
    fn claim_to_fit(
        &mut self,
        values: &[Value<'m>],
        user: Value<'m>,
        allowed: &[Extension],
    ) -> Option<Extension> {
        let bounds = &mut self.proof.bounds;
        let ids: Vec<_> =
            values.iter().map(|&value| bounds.at(value, user)).collect::<Option<_>>()?;
        if ids.iter().all(|&id| bounds.steps.range_kind(id) == RangeKind::Uniform) {
            return None;
        }
        let (extension, claims) = allowed.iter().find_map(|&extension| {
            let claims: Option<Vec<_>> =
                ids.iter().map(|&id| self.fits(id, extension, user.opcode())).collect();
            Some((extension, claims?))
        })?;
        let variable = values.iter().zip(claims).filter(|(value, _)| !value.is_constant());
        self.proof.add(variable.map(|(_, claim)| claim)).then_some(extension)
    }

    /// The claim that the value which `id` bounds fits, if that is likely.
    fn fits(&mut self, id: StepId, extension: Extension, user: Opcode) -> Option<Claim> {
        let steps = &mut self.proof.bounds.steps;
        let (sample, is_loose) = (steps.sample(id), steps.is_loose(id));
        let (is_index, is_bounded) =
            (user == Opcode::GetElementPtr, steps.range_kind(id) != RangeKind::Unbounded);
        let likely =
            |most: u64| if is_index && is_bounded { LARGEST_SAMPLE_INDEX } else { most.into() };
        if extension == Extension::Zero {
            let most = if is_index { self.range.largest() } else { u32::MAX.into() };
            let is_likely = !is_loose && sample.low >= 0 && sample.high <= likely(most);
            return is_likely.then(|| (id, Relation::LessOrEqual, steps.constant(most)));
        }
        // The least number divided by -1 would overflow.
        let above = i32::MAX.unsigned_abs().into();
        let below = above + u64::from(!matches!(user, Opcode::SDiv | Opcode::SRem));
        let sample = sample.signed(64);
        ((is_bounded || !is_loose) && -sample.low <= likely(below) && sample.high <= likely(above))
            .then(|| {
                let bias = steps.constant(below);
                (
                    steps.binary(Operation::Add, 64, id, bias),
                    Relation::LessOrEqual,
                    steps.constant(below + above),
                )
            })
    }

    fn low_half(&mut self, value: Value<'m>) -> Value<'m> {
        let word = value.module().int(32);
        if !value.is_instruction() {
            let entry = self.proof.bounds.cfg.blocks[0];
            return Builder::at_start(entry).resize(value, word);
        }
        if let Some(&half) = self.halves.get(&value) {
            return half;
        }
        if value.opcode() == Opcode::Phi {
            let half = Builder::before(value).phi(word, &[]);
            self.halves.insert(value, half);
            for (incoming, from) in value.incoming() {
                half.add_incoming(self.low_half(incoming), from);
            }
            return half;
        }
        let half = self.recompute(value);
        let half = half.unwrap_or_else(|| Builder::after(value).resize(value, word));
        *self.halves.entry(value).or_insert(half)
    }

    /// The low half of `value`, from those of its operands.
    fn recompute(&mut self, value: Value<'m>) -> Option<Value<'m>> {
        use Extension::{Sign, Zero};
        use Opcode::{
            AShr, Add, And, Call, LShr, Mul, Or, SDiv, SRem, Select, Shl, Sub, UDiv, URem, Xor,
        };
        const INTRINSICS: [(&str, Extension); 5] = [
            ("llvm.umin", Zero),
            ("llvm.umax", Zero),
            ("llvm.usub.sat", Zero),
            ("llvm.smin", Sign),
            ("llvm.smax", Sign),
        ];
        let (builder, opcode) = (Builder::before(value), value.opcode());
        let operands = if opcode == Call { value.arguments() } else { value.operands() };
        let intrinsic = INTRINSICS.into_iter().find(|(name, _)| value.calls_prefix(name));
        let extension = match opcode {
            Select => {
                let [then, otherwise] = [1, 2].map(|index| self.low_half(operands[index]));
                return Some(builder.select(operands[0], then, otherwise));
            }
            Shl | LShr | AShr if operands[1].as_u64().is_none_or(|shift| shift >= 32) => {
                return None;
            }
            Add | Sub | Mul | And | Or | Xor | Shl => None,
            LShr | UDiv | URem => Some(Zero),
            AShr | SDiv | SRem => Some(Sign),
            _ => Some(intrinsic?.1),
        };
        if let Some(extension) = extension {
            self.claim_to_fit(&operands, value, &[extension])?;
        }
        let [left, right] = [0, 1].map(|index| self.low_half(operands[index]));
        Some(match intrinsic {
            Some((name, _)) => {
                builder.call(value.module().intrinsic(name, &[left.ty()]), &[left, right])
            }
            None if opcode == Add && self.claim_no_carry(value) => {
                builder.binary(Add, left, right).with_nuw()
            }
            None => builder.binary(opcode, left, right),
        })
    }

    /// Claims that a `sum` with a loop's counter does not wrap in 32 bits. If the loop is unrolled, the accesses then
    /// differ only in their offsets.
    fn claim_no_carry(&mut self, sum: Value<'m>) -> bool {
        let operands = sum.operands();
        // A capture may be a negative offset.
        operands.iter().any(|&it| is_wide(it) && self.is_counter(it))
            && operands.iter().all(|&it| it.opcode() != Opcode::Load)
            && self
                .claim_to_fit(&[operands[0], operands[1], sum], sum, &[Extension::Zero])
                .is_some()
    }
}
