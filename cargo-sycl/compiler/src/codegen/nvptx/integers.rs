//! Rewrites the PTX integer instructions that CUDA miscompiles: [`Workarounds::WIDEN_16_BIT_ARITHMETIC`] and
//! [`Workarounds::ABS_AS_MAX`].
//!
//! The driver keeps a 16-bit value sign-extended in a 32-bit register, and assumes that `neg.s16` and `abs.s16`
//! preserve that. For -32768 they do not: a later comparison, shift or cast sees 32768. A `sub.s16` is rewritten too,
//! since the driver turns one from a known zero, such as a specialisation constant, into a negation.
//!
//! The driver assumes that a dividend from `abs.s32` is never negative, and that the result of `abs.s64` is negative
//! whenever the operand's high word is `i32::MIN`.
//!
//! It also merges a 16-bit `min` or `max` with a comparison of its result into one packed instruction, and then gets
//! the comparison wrong.
//!
//! This edits PTX and not IR, because LLVM's back end creates such instructions itself.

use crate::ir::workarounds::Workarounds;

pub(super) fn replace(ptx: &str, workarounds: Workarounds) -> String {
    let replaced = |line| {
        let wide =
            widened(line).filter(|_| workarounds.contains(Workarounds::WIDEN_16_BIT_ARITHMETIC));
        let maximum = || as_maximum(line).filter(|_| workarounds.contains(Workarounds::ABS_AS_MAX));
        wide.or_else(maximum).unwrap_or_else(|| line.into())
    };
    ptx.lines().map(|line| replaced(line) + "\n").collect()
}

fn as_maximum(line: &str) -> Option<String> {
    let (bits, operands) = line.trim().strip_prefix("abs.s")?.strip_suffix(';')?.split_once(' ')?;
    let (result, x) = operands.trim().split_once(", ")?;
    Some(format!("\t{{ .reg .b{bits} a; neg.s{bits} a, {x}; max.s{bits} {result}, a, {x}; }}"))
}

fn widened(line: &str) -> Option<String> {
    let (mnemonic, operands) = line.trim().strip_suffix(';')?.split_once("16 ")?;
    let (opcode, sign @ ("s" | "u")) = mnemonic.split_once('.')? else { return None };
    let operands: Vec<_> = operands.split(',').map(str::trim).collect();
    let extend = |to, from| format!("cvt.{sign}32.{sign}16 {to}, {from};");
    let (result, steps) = match (opcode, &operands[..]) {
        ("neg" | "abs", [result, a]) => (result, format!("{} {opcode}.s32 a, a;", extend("a", a))),
        ("sub" | "min" | "max", [result, a, b]) => {
            (result, format!("{} {} {opcode}.{sign}32 a, a, b;", extend("a", a), extend("b", b)))
        }
        _ => return None,
    };
    Some(format!("\t{{ .reg .b32 a, b; {steps} cvt.u16.u32 {result}, a; }}"))
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::parse;

    #[test]
    fn no_negation_of_16_bits_is_left() {
        let module = parse(
            "define [3 x i16] @f(i16 %a, i16 %b) {
               %negative = sub i16 0, %a  %difference = sub i16 %a, %b
               %absolute = call i16 @llvm.abs.i16(i16 %b, i1 true)
               %one = insertvalue [3 x i16] poison, i16 %negative, 0
               %two = insertvalue [3 x i16] %one, i16 %difference, 1
               %all = insertvalue [3 x i16] %two, i16 %absolute, 2
               ret [3 x i16] %all
             }",
        );
        let ptx = super::replace(
            &Machine::nvptx().unwrap().assembly(module).unwrap(),
            super::Workarounds::all(),
        );
        for opcode in ["neg", "sub", "abs"] {
            let has = |bits| ptx.contains(&format!("{opcode}.s{bits}"));
            assert!(has(32) && !has(16), "{ptx}");
        }
    }

    #[test]
    fn no_wider_absolute_value_is_left() {
        for bits in [32, 64] {
            let module = parse(&format!(
                "define i{bits} @f(i{bits} %a) {{
                   %absolute = call i{bits} @llvm.abs.i{bits}(i{bits} %a, i1 false)  ret i{bits} %absolute
                 }}"
            ));
            let ptx = super::replace(
                &Machine::nvptx().unwrap().assembly(module).unwrap(),
                super::Workarounds::all(),
            );
            assert!(ptx.contains(&format!("max.s{bits}")) && !ptx.contains("abs."), "{ptx}");
        }
    }
}
