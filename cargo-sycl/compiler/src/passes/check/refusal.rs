//! Builds the error for an unsupported instruction, with the call chain from the kernel to it.

use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};

use crate::diagnostic::{Diagnostic, Frame};
use crate::ir::builtin;
use crate::llvm::{Value, ValueKind};
use crate::symbol;

/// Like [`Diagnostic::unsupported`], with the calls from the kernel to a function that is not inlined.
pub(super) fn refuse(instruction: Value<'_>, message: impl Into<String>, help: &str) -> Diagnostic {
    let mut path = call_path_to(instruction.block().function());
    path.push(instruction);
    let mut calls: Vec<_> = path.into_iter().flat_map(Frame::chain).collect();
    let first_own = calls.iter().position(|frame| !symbol::is_library(&frame.function));
    calls.drain(..first_own.unwrap_or(0));
    Diagnostic { calls, ..Diagnostic::unsupported(instruction, message, help) }
}

/// The shortest chain of instructions from the kernel to `function`, in which each calls, or takes
/// the address of, the function that contains the next.
pub(super) fn call_path_to(function: Value<'_>) -> Vec<Value<'_>> {
    let kernel = builtin::kernel(function.module());
    let (mut named_by, mut pending) = (HashMap::from([(kernel, None)]), VecDeque::from([kernel]));
    while let Some(caller) = pending.pop_front() {
        for instruction in caller.instructions() {
            let mut operands = instruction.operands();
            while let Some(operand) = operands.pop() {
                if operand.is_constant()
                    && let Entry::Vacant(new) = named_by.entry(operand)
                {
                    new.insert(Some(instruction));
                    match operand.kind() {
                        ValueKind::Function => pending.push_back(operand),
                        _ => operands.extend(operand.operands()),
                    }
                }
            }
        }
    }
    let naming = |function| named_by.get(&function).copied().flatten();
    let mut path: Vec<_> =
        std::iter::successors(naming(function), |call| naming(call.block().function())).collect();
    path.reverse();
    path
}
