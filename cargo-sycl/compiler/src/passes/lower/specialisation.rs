//! Prepares a kernel for the runtime to make some of its parameters constants, with no change to any result.
//!
//! Needs the launch words assigned to parameters. Leaves a [`Builtin::Specialisable`] around each use of such a
//! parameter, so that the workarounds know that it may fold. Also hides the floats that might then fold: a driver's
//! compiler does not round an approximate function as the GPU does, and may simplify `x * 1.0` or `x / 3.0`.

use std::collections::HashSet;

use sycl_abi::table::ParameterBits;

use crate::analysis::folding;
use crate::analysis::specialisable::{Integer, demanded_bits};
use crate::ir::builtin::{self, Builtin};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::transform::opaque::Zero;

/// Returns those of `integers` that are in `parameters`, which are offsets in the launch block.
pub(crate) fn run(module: &Module, parameters: &[u32], integers: &[Integer]) -> Vec<ParameterBits> {
    let in_parameter = |&Integer { offset, mask }: &Integer| {
        Some(ParameterBits { parameter: parameters.binary_search(&offset).ok()? as u32, mask })
    };
    let specialisable: Vec<_> = integers.iter().filter_map(in_parameter).collect();
    if !specialisable.is_empty() {
        mark(module, &specialisable);
        hide_floats(builtin::kernel(module));
    }
    specialisable
}

fn mark(module: &Module, specialisable: &[ParameterBits]) {
    for call in Builtin::Parameter.calls(module) {
        let is_here = |it: &&ParameterBits| call.operand(0).as_u64() == Some(it.parameter.into());
        let mask = specialisable.iter().filter(is_here).fold(0, |mask, it| mask | it.mask);
        let mut users = call.users();
        users.retain(|&user| demanded_bits(user, u64::MAX, call) & mask != 0);
        if !users.is_empty() {
            let marked = Builtin::Specialisable.call(&Builder::after(call), &[call]);
            users.into_iter().for_each(|user| user.replace_operand(call, marked));
        }
    }
}

fn hide_floats(kernel: Value<'_>) {
    let mut foldable = Foldable::default();
    for instruction in kernel.instructions() {
        let is_float = |it: Value<'_>| matches!(lane_type(it.ty()).kind(), TypeKind::Float(_));
        let makes_float =
            matches!(instruction.opcode(), Opcode::UIToFP | Opcode::SIToFP | Opcode::BitCast)
                && is_float(instruction)
                && lane_type(instruction.operand(0).ty()).int_bits().is_some_and(|bits| bits > 1);
        let inputs = match makes_float || is_float(instruction) && is_approximate(instruction) {
            true => instruction.operands(),
            false => Vec::new(),
        };
        for (index, input) in inputs.into_iter().enumerate().filter(|(_, it)| !it.is_constant()) {
            let may_fold = match makes_float {
                true => {
                    folding::may_be_specialised(input)
                        && !folding::is_constant_once_specialised(input)
                }
                false => foldable.contains(kernel, input),
            };
            if may_fold {
                instruction.set_operand(index, hide(Expr::before(instruction, input)).value);
            }
        }
    }
}

/// Whether a driver may compute this instruction, whose result is a float, in more than one way.
fn is_approximate(instruction: Value<'_>) -> bool {
    let may_be_relaxed =
        instruction.opcode() == Opcode::FDiv || instruction.calls_prefix("llvm.sqrt.");
    instruction.calls_prefix("sycl.approximate_")
        || may_be_relaxed && instruction.allows_contraction()
}

fn hide(number: Expr<'_>) -> Expr<'_> {
    match number.ty().kind() {
        TypeKind::Vector(..) => number.assemble(number.ty(), number.lanes().into_iter().map(hide)),
        _ => number.to_bits().always_opaque(Zero::Index).reinterpret(number.ty()),
    }
}

/// The instructions that are constants on some path, or in some iteration. They may fold once a driver knows the path.
#[derive(Default)]
struct Foldable<'m>(Option<HashSet<Value<'m>>>);

impl<'m> Foldable<'m> {
    fn contains(&mut self, kernel: Value<'m>, value: Value<'m>) -> bool {
        self.0.get_or_insert_with(|| Self::find(kernel)).contains(&value)
    }

    fn find(kernel: Value<'m>) -> HashSet<Value<'m>> {
        let (mut found, mut pending) = (HashSet::new(), kernel.instructions());
        while let Some(value) = pending.pop() {
            let is_found = |it: &Value<'m>| it.is_constant() || found.contains(it);
            let folds = match value.opcode() {
                Opcode::Phi => value.operands().iter().any(is_found),
                Opcode::Select => {
                    is_found(&value.operand(0)) && value.operands()[1..].iter().any(is_found)
                }
                _ if folding::is_pure(value) || is_approximate(value) => {
                    value.operands().iter().all(is_found)
                }
                _ => folding::may_be_specialised(value),
            };
            if folds && found.insert(value) {
                pending.extend(value.users());
            }
        }
        found
    }
}
