//! Implements [`FREEZE_INDEX_XORS`](crate::ir::workarounds::Workarounds::FREEZE_INDEX_XORS).
//!
//! The back end moves the constant terms of an index into the access's offset, which LLVM 22 does wrongly for an `xor`.
//! It does not look through a `freeze`, which costs no instruction.

use std::collections::HashSet;

use crate::llvm::{Module, Opcode, Value};

pub(super) fn freeze_xors(module: &Module) {
    use Opcode::{Add, GetElementPtr, Or, SExt, Sub, Trunc, Xor, ZExt};
    let code = module.definitions().into_iter().flat_map(Value::instructions);
    let addresses = code.filter(|it| it.opcode() == GetElementPtr);
    let mut pending: Vec<_> = addresses.flat_map(|it| it.operands().split_off(1)).collect();
    let mut seen = HashSet::new();
    while let Some(term) = pending.pop() {
        if !term.is_instruction() || !seen.insert(term) {
            continue;
        }
        match term.opcode() {
            Add | Sub | Or | SExt | ZExt | Trunc => pending.extend(term.operands()),
            Xor if term.operands().iter().any(|it| it.is_constant()) => term.freeze_result(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::parse;

    /// A merge sort steps backwards through one of two runs like this.
    #[test]
    fn a_negated_condition_keeps_its_offset() {
        let module = parse(
            "define i8 @f(ptr %run, i16 %a, i16 %b) {
               %less = icmp ult i16 %a, %b
               %other = xor i1 %less, true
               %step = sext i1 %other to i64
               %last = getelementptr inbounds nuw i8, ptr %run, i64 14
               %next = getelementptr [2 x i8], ptr %last, i64 %step
               %key = load i8, ptr %next
               ret i8 %key
             }",
        );
        super::freeze_xors(&module);
        let ptx = Machine::nvptx().unwrap().assembly(module).unwrap();
        assert!(ptx.contains("+14]"), "{ptx}");
    }
}
