//! Computes indices in 32 bits, where the guard can prove that they fit.
//!
//! A GPU takes two to four instructions for each 64-bit operation, and Rust indexes with `usize`. The low
//! half of a sum or a product depends only on the low halves of its operands, so an index needs one claim,
//! however it is made. Only an operation that looks at the high half needs claims about its operands.

use std::collections::HashMap;

use sycl_abi::guard::Relation;

use super::Proof;
use super::steps::RangeKind;
use crate::ir::capabilities::IndexRange;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};

/// An index that results from a longer shift is probably the top bits of a hash, whose operand does
/// not fit.
const LONGEST_SHIFT: u64 = 16;

/// Skips each block that `fails`: it has lost predecessors, and so phis, since its facts were
/// collected.
pub(super) fn run<'m>(proof: &mut Proof<'_, 'm>, fails: &[bool], kind: IndexRange) {
    let blocks = proof.bounds.cfg.blocks.iter().zip(fails).filter(|(_, fails)| !**fails);
    let instructions: Vec<_> = blocks.flat_map(|(block, _)| block.instructions()).collect();
    let mut narrower = Narrower { proof, halves: HashMap::new() };
    // The bounds are read from the wide code, so it stays in use until all are known.
    let mut indices = Vec::new();
    for &address in instructions.iter().filter(|i| i.opcode() == Opcode::GetElementPtr) {
        for index in address.operands().into_iter().filter(|&operand| is_wide(operand)) {
            if narrower.claim_at_most(kind.largest(), &[index], address) {
                indices.push((address, index, narrower.low_half(index)));
            }
        }
    }
    let mut comparisons = Vec::new();
    for &test in instructions.iter().filter(|i| i.opcode() == Opcode::ICmp && i.is_used()) {
        use IntPredicate::{Sge, Sgt, Sle, Slt};
        let sides = test.operands();
        if !matches!(test.int_predicate(), Sge | Sgt | Sle | Slt)
            && sides.iter().any(|side| narrower.halves.contains_key(side))
            && narrower.claim_to_fit(&sides, test)
        {
            comparisons.push((test, [0, 1].map(|side| narrower.low_half(sides[side]))));
        }
    }

    for (address, index, half) in indices {
        let widened = Builder::before(address).resize(half, index.ty());
        let widened = if kind == IndexRange::Signed { widened.with_nneg() } else { widened };
        address.replace_operand(index, widened);
    }
    for (test, [left, right]) in comparisons {
        test.replace_uses(Builder::before(test).compare(test.int_predicate(), left, right));
    }
}

fn is_wide(value: Value<'_>) -> bool {
    value.is_instruction() && value.ty().int_bits() == Some(64)
}

struct Narrower<'p, 'c, 'm> {
    proof: &'p mut Proof<'c, 'm>,
    /// The low half of each instruction that goes into an index.
    halves: HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Narrower<'_, '_, 'm> {
    fn claim_to_fit(&mut self, values: &[Value<'m>], user: Value<'m>) -> bool {
        self.claim_at_most(u32::MAX.into(), values, user)
    }

    /// Claims that no value exceeds `limit` at `user`, if that is likely to hold and they are not
    /// all uniform.
    fn claim_at_most(&mut self, limit: u64, values: &[Value<'m>], user: Value<'m>) -> bool {
        let bounds = &mut self.proof.bounds;
        let too_large = |value: &Value<'_>| value.as_u64().is_some_and(|n| n > limit);
        let ids: Option<Vec<_>> = values.iter().map(|&value| bounds.at(value, user)).collect();
        let Some(ids) = ids.filter(|_| !values.iter().any(too_large)) else { return false };
        let steps = &mut bounds.steps;
        if ids.iter().map(|&id| steps.range_kind(id)).max() != Some(RangeKind::Bounded)
            || !ids.iter().all(|&id| steps.is_positive(id))
        {
            return false;
        }
        let limit = steps.constant(limit);
        let variable = values.iter().zip(ids).filter(|(value, _)| !value.is_constant());
        self.proof.add(variable.map(|(_, id)| (id, Relation::LessOrEqual, limit)))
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
        use Opcode::{Add, And, Call, LShr, Mul, Or, Select, Shl, Sub, UDiv, Xor};
        let (builder, opcode) = (Builder::before(value), value.opcode());
        let operands = if opcode == Call { value.arguments() } else { value.operands() };
        let shifts_below = |limit| operands[1].as_u64().is_some_and(|shift| shift < limit);
        let mut intrinsic = None;
        let exact = match opcode {
            Select => {
                let [then, otherwise] = [1, 2].map(|index| self.low_half(operands[index]));
                return Some(builder.select(operands[0], then, otherwise));
            }
            Add | Sub | Mul | And | Or | Xor => true,
            Shl => shifts_below(32),
            LShr => shifts_below(LONGEST_SHIFT) && self.claim_to_fit(&operands, value),
            UDiv => self.claim_to_fit(&operands, value),
            Call => {
                let names = ["llvm.umin", "llvm.umax", "llvm.usub.sat"];
                intrinsic = names.into_iter().find(|name| value.calls_prefix(name));
                intrinsic.is_some() && self.claim_to_fit(&operands, value)
            }
            _ => false,
        };
        let [left, right] = exact.then(|| [0, 1].map(|index| self.low_half(operands[index])))?;
        Some(match intrinsic {
            Some(name) => {
                builder.call(value.module().intrinsic(name, &[left.ty()]), &[left, right])
            }
            None => builder.binary(opcode, left, right),
        })
    }
}
