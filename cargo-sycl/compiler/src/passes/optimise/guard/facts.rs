//! Collects the comparisons that are known to hold in each block, from the dominating branches.

use sycl_abi::guard::Relation;

use crate::analysis::cfg::Cfg;
use crate::llvm::{IntPredicate, Opcode, Value};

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

/// The facts of every block. Checks contribute none, since their conditions are what is to be
/// proved.
pub(super) struct DominatingFacts<'c, 'm> {
    cfg: &'c Cfg<'m>,
    fails: &'c [bool],
    in_block: Vec<Vec<Fact<'m>>>,
}

impl<'c, 'm> DominatingFacts<'c, 'm> {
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
            && yes != no
            && self.fails[yes] == self.fails[no]
        {
            implied(branch.operand(0), to == yes, &mut facts);
        }
        facts
    }
}
