//! Collects the comparisons that are known to hold in each block, from the dominating branches.

use sycl_abi::guard::Relation;

use crate::analysis::cfg::Cfg;
use crate::llvm::{IntPredicate, Opcode, Value};

/// How many phis, selects and casts deep a value is split into cases.
const CASE_DEPTH: u32 = 5;

/// A phi with more edges is not split, since the cases multiply with each level.
const CASE_WIDTH: usize = 4;

/// A comparison of two integers of at most 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Fact<'m> {
    pub(super) left: Value<'m>,
    pub(super) relation: Relation,
    pub(super) right: Value<'m>,
    pub(super) signed: bool,
}

impl<'m> Fact<'m> {
    /// The same fact with `value` on the left, if it is about that.
    pub(super) fn about(self, value: Value<'m>) -> Option<Self> {
        use Relation::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let mirrored = match self.relation {
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            Greater => Less,
            GreaterOrEqual => LessOrEqual,
            symmetric => symmetric,
        };
        let mirror = Self { left: self.right, relation: mirrored, right: self.left, ..self };
        [self, mirror].into_iter().find(|fact| fact.left == value)
    }

    pub(super) fn is_lower_bound(self) -> bool {
        matches!(self.relation, Relation::Greater | Relation::GreaterOrEqual)
    }
}

/// Adds to `facts` what `condition == truth` implies. Returns whether they are equivalent to it.
pub(super) fn implied<'m>(condition: Value<'m>, truth: bool, facts: &mut Vec<Fact<'m>>) -> bool {
    let operands = if condition.is_instruction() { condition.operands() } else { Vec::new() };
    let is = |value: Value<'_>, truth: bool| value.as_u64() == Some(truth.into());
    let mut both = |a, b| implied(a, truth, facts) & implied(b, truth, facts);
    match (condition.opcode(), &operands[..]) {
        (Opcode::And, &[a, b]) if truth => both(a, b),
        (Opcode::Or, &[a, b]) if !truth => both(a, b),
        (Opcode::Select, &[a, b, otherwise]) if truth && is(otherwise, false) => both(a, b),
        (Opcode::Select, &[a, then, b]) if !truth && is(then, true) => both(a, b),
        (Opcode::Xor, &[a, one]) if is(one, true) => implied(a, !truth, facts),
        (Opcode::ICmp, &[left, right]) if left.ty().int_bits().is_some_and(|bits| bits <= 64) => {
            use IntPredicate::*;
            use Relation::*;
            let predicate = condition.int_predicate();
            let (if_true, if_false) = match predicate {
                Eq => (Equal, NotEqual),
                Ne => (NotEqual, Equal),
                Ult | Slt => (Less, GreaterOrEqual),
                Ule | Sle => (LessOrEqual, Greater),
                Ugt | Sgt => (Greater, LessOrEqual),
                Uge | Sge => (GreaterOrEqual, Less),
            };
            let signed = matches!(predicate, Slt | Sle | Sgt | Sge);
            facts.push(Fact {
                left,
                relation: if truth { if_true } else { if_false },
                right,
                signed,
            });
            true
        }
        _ => false,
    }
}

/// If `condition` is Rust's test for `MIN / -1`, the half that is about the divisor.
pub(super) fn divisor_is_minus_one(condition: Value<'_>) -> Option<Value<'_>> {
    let is_test = |it: &Value<'_>| {
        it.opcode() == Opcode::ICmp
            && it.int_predicate() == IntPredicate::Eq
            && it.operand(1).as_i64() == Some(-1)
    };
    (condition.opcode() == Opcode::And).then(|| condition.operands().into_iter().find(is_test))?
}

/// The facts of every block.
pub(super) struct DominatingFacts<'c, 'm> {
    cfg: &'c Cfg<'m>,
    fails: &'c [bool],
    in_block: Vec<Vec<Fact<'m>>>,
}

impl<'c, 'm> DominatingFacts<'c, 'm> {
    /// A branch gives no facts if just one of its successors `fails`.
    pub(super) fn new(cfg: &'c Cfg<'m>, fails: &'c [bool]) -> Self {
        let mut facts = Self { cfg, fails, in_block: Vec::new() };
        for block in 0..cfg.blocks.len() {
            facts.in_block.push(match (cfg.dominator(block), &cfg.predecessors[block][..]) {
                (_, &[only]) => facts.on_edge(only, block),
                (Some(dominator), _) => facts.in_block[dominator].clone(),
                (None, _) => Vec::new(),
            });
        }
        facts
    }

    pub(super) fn in_block(&self, block: usize) -> Vec<Fact<'m>> {
        self.in_block[block].clone()
    }

    pub(super) fn on_edge(&self, from: usize, to: usize) -> Vec<Fact<'m>> {
        let (mut facts, branch) = (self.in_block(from), self.cfg.blocks[from].terminator());
        if let (Opcode::Br, &[yes, no]) = (branch.opcode(), &self.cfg.successors[from][..])
            && let Some(condition) = branch.condition()
            && yes != no
            && self.fails[yes] == self.fails[no]
        {
            implied(condition, to == yes, &mut facts);
        }
        facts
    }

    /// The values that `value` may be a copy of, each with what is known when it is.
    pub(super) fn cases(
        &self,
        value: Value<'m>,
        known: &[Fact<'m>],
    ) -> Vec<(Value<'m>, Vec<Fact<'m>>)> {
        self.cases_within(value, known, CASE_DEPTH)
    }

    fn cases_within(
        &self,
        value: Value<'m>,
        known: &[Fact<'m>],
        depth: u32,
    ) -> Vec<(Value<'m>, Vec<Fact<'m>>)> {
        let block = value.is_instruction().then(|| self.cfg.number(value.block())).flatten();
        let Some((block, depth)) = block.zip(depth.checked_sub(1)) else {
            return vec![(value, known.to_vec())];
        };
        match value.opcode() {
            Opcode::ZExt => self.cases_within(value.operand(0), known, depth),
            Opcode::Select => {
                let arm = |(truth, index)| {
                    let mut known = known.to_vec();
                    implied(value.operand(0), truth, &mut known);
                    self.cases_within(value.operand(index), &known, depth)
                };
                [(true, 1), (false, 2)].into_iter().flat_map(arm).collect()
            }
            // On a back edge, a name would stand for its value in an earlier iteration.
            Opcode::Phi
                if self.cfg.predecessors[block].iter().all(|&from| from < block)
                    && self.cfg.predecessors[block].len() <= CASE_WIDTH =>
            {
                let edges = value
                    .incoming()
                    .into_iter()
                    .filter_map(|(it, from)| Some((it, self.cfg.number(from)?)));
                edges
                    .flat_map(|(it, from)| self.cases_within(it, &self.on_edge(from, block), depth))
                    .collect()
            }
            _ => vec![(value, known.to_vec())],
        }
    }
}
