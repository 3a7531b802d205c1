//! Splits an address into a variable part and a constant, and finds what would make the variable part aligned.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::origin::argument_offset;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// How many operations deep a value is followed.
const DEPTH: u32 = 16;

/// The power of two that each of some arguments is a multiple of, by the argument's offset.
pub(crate) type Aligned = BTreeMap<u32, u64>;

/// Which arguments may be assumed to be aligned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assumptions {
    /// The addresses of buffers, which nearly always are.
    Addresses,
    /// Also the factors of an index, such as the length of a row, which often are.
    Strides,
}

/// A sum of multiples of values, and a constant.
#[derive(PartialEq, Eq)]
pub(super) struct Address<'m> {
    pub(super) terms: Vec<(Value<'m>, u64)>,
    pub(super) constant: i64,
}

impl<'m> Address<'m> {
    pub(super) fn of(mut pointer: Value<'m>) -> Self {
        let mut address = Self { terms: Vec::new(), constant: 0 };
        while pointer.opcode() == Opcode::GetElementPtr {
            let (constant, terms) = pointer.offsets();
            if terms.iter().any(|(index, _)| index.ty().bits() != 64) {
                break;
            }
            address.constant = address.constant.wrapping_add(constant);
            terms.into_iter().for_each(|(index, stride)| address.add(index, stride, DEPTH));
            pointer = pointer.operand(0);
        }
        address.terms.push((pointer, 1));
        address
    }

    /// Adds `scale` times `value`, which is zero-extended if it is narrow.
    fn add(&mut self, value: Value<'m>, scale: u64, depth: u32) {
        let is_exact = depth > 0 && (value.ty().bits() == 64 || value.has_nuw());
        let right = || value.operand(1).as_u64();
        let (constant, factor) = match value.opcode() {
            Opcode::ZExt if is_exact => (0, 1),
            Opcode::Add if is_exact && let Some(constant) = right() => (constant, 1),
            Opcode::Or
                if depth > 0
                    && value.is_disjoint()
                    && let Some(constant) = right() =>
            {
                (constant, 1)
            }
            Opcode::Mul if is_exact && let Some(factor) = right() => (0, factor),
            Opcode::Shl if is_exact && let Some(shift @ ..64) = right() => (0, 1 << shift),
            _ => return self.terms.push((value, scale)),
        };
        self.constant = self.constant.wrapping_add_unsigned(constant.wrapping_mul(scale));
        self.add(value.operand(0), scale.wrapping_mul(factor), depth - 1);
    }
}

/// What makes each term of `address` a multiple of `bytes`.
pub(super) fn assumptions_for(
    address: &Address<'_>,
    bytes: u64,
    allowed: Assumptions,
) -> Option<Vec<(u32, u64)>> {
    let mut search = Search { allowed, needed: Vec::new(), assumed: HashSet::new(), fuel: 200 };
    search.has_aligned_terms(address, bytes).then_some(search.needed)
}

/// What a value's use says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Address,
    Factor,
    Term,
}

struct Search<'m> {
    allowed: Assumptions,
    needed: Vec<(u32, u64)>,
    /// The inductive hypotheses: phis, each with what it is a multiple of.
    assumed: HashSet<(Value<'m>, u64)>,
    fuel: u32,
}

impl<'m> Search<'m> {
    fn has_aligned_terms(&mut self, address: &Address<'m>, bytes: u64) -> bool {
        address
            .terms
            .iter()
            .all(|&(term, scale)| self.is_multiple(term, remaining(bytes, scale), Role::Term))
    }

    /// Assumes nothing if the answer is no.
    fn is_multiple(&mut self, value: Value<'m>, of: u64, role: Role) -> bool {
        if of == 1 || self.assumed.contains(&(value, of)) {
            return true;
        }
        let before = self.needed.len();
        self.fuel = self.fuel.saturating_sub(1);
        let is_multiple = self.fuel > 0 && self.has_aligned_operands(value, of, role);
        if !is_multiple {
            self.needed.truncate(before);
        }
        is_multiple
    }

    fn has_aligned_operands(&mut self, value: Value<'m>, of: u64, role: Role) -> bool {
        use Opcode::*;
        if let Some(constant) = value.as_u64() {
            return constant.is_multiple_of(of);
        }
        let operands = if value.is_instruction() { value.operands() } else { return false };
        let right = || operands[1].as_u64();
        match value.opcode() {
            Load => {
                let may_assume = role == Role::Address
                    || role == Role::Factor && self.allowed == Assumptions::Strides;
                let offset = argument_offset(value).filter(|_| may_assume);
                self.needed.extend(offset.map(|offset| (offset, of)));
                offset.is_some()
            }
            IntToPtr => self.is_multiple(operands[0], of, Role::Address),
            Call if Builtin::called_by(value) == Some(Builtin::BoundedAddress) => {
                self.is_multiple(operands[0], of, Role::Address)
            }
            GetElementPtr => {
                let address = Address::of(value);
                address.terms != [(value, 1)]
                    && address.constant.unsigned_abs().is_multiple_of(of)
                    && self.has_aligned_terms(&address, of)
            }
            ZExt | SExt | Trunc | Freeze => self.is_multiple(operands[0], of, role),
            Add | Sub | Or => operands.into_iter().all(|it| self.is_multiple(it, of, Role::Term)),
            Select => operands[1..].iter().all(|&it| self.is_multiple(it, of, role)),
            And => operands.into_iter().rev().any(|it| self.is_multiple(it, of, Role::Term)),
            Shl if let Some(shift @ ..64) = right() => {
                self.is_multiple(operands[0], remaining(of, 1 << shift), role)
            }
            Mul if let Some(factor) = right() => {
                self.is_multiple(operands[0], remaining(of, factor), role)
            }
            Mul => [Role::Term, Role::Factor]
                .into_iter()
                .any(|role| operands.iter().any(|&it| self.is_multiple(it, of, role))),
            Phi => {
                self.assumed.insert((value, of));
                let all = operands.into_iter().all(|it| self.is_multiple(it, of, Role::Term));
                self.assumed.remove(&(value, of));
                all
            }
            _ => false,
        }
    }
}

/// What a value must be a multiple of, for its product with `factor` to be a multiple of `bytes`.
fn remaining(bytes: u64, factor: u64) -> u64 {
    bytes >> factor.trailing_zeros().min(bytes.ilog2())
}
