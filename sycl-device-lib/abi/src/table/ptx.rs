//! Makes known parameters constants in PTX, and replaces divisions by constants with multiplications.
//!
//! The driver's compiler propagates constants, folds branches and unrolls loops. But it leaves the strength reduction
//! of divisions to the front end: it computes a reciprocal at run time even to divide by a literal 1024. So this module
//! propagates constants too, through the registers that have one definition, to find the divisors.

mod division;
mod evaluate;
mod statement;
#[cfg(test)]
mod tests;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;

use self::evaluate::{Bits, Registers};
use self::statement::{Statement, Type};
use super::KnownBits;

/// `ptx`, for launches whose parameters have the `known` bits. A statement that is not understood stays as it is.
pub(super) fn fold(ptx: &str, known: &[KnownBits]) -> String {
    let mut definitions = BTreeMap::new();
    for register in ptx.split([';', '\n']).flat_map(statement::definitions) {
        *definitions.entry(register).or_insert(0) += 1;
    }
    let mut registers = Registers::new(known);
    let mut sweep = || {
        let mut folded = String::with_capacity(ptx.len());
        for line in ptx.split_inclusive('\n') {
            // Inline assembly declares registers without a `%`, and may use their names again.
            let mut temporaries = alloc::vec::Vec::new();
            for text in line.split_inclusive(';') {
                let Some(statement) = Statement::parse(text) else {
                    temporaries.drain(..).for_each(|name| registers.set(name, Bits::UNKNOWN));
                    folded += text;
                    continue;
                };
                match replacement(&statement, &registers) {
                    Some(new) => folded.extend([statement.indent, &new]),
                    None => folded += text,
                }
                for (name, bits) in registers.results(&statement) {
                    let is_temporary = !name.starts_with('%');
                    temporaries.extend(is_temporary.then_some(name));
                    if is_temporary || definitions.get(name) == Some(&1) {
                        registers.set(name, bits);
                    }
                }
            }
            temporaries.into_iter().for_each(|name| registers.set(name, Bits::UNKNOWN));
        }
        folded
    };
    // A block may stand before the one that dominates it.
    sweep();
    sweep()
}

fn replacement(statement: &Statement<'_>, registers: &Registers<'_>) -> Option<String> {
    let [(result, bits)] = registers.results(statement)[..] else { return None };
    let width = statement::register_bits(result)?;
    let is_parameter = statement.operation == "ld";
    if let Some(value) = bits.get(Type::unsigned(width)) {
        // The driver folds the others, but does not track which bits of a register are known.
        let is_partly_known = |name: &&str| {
            let ty = statement::register_bits(name).map(Type::unsigned);
            ty.is_some_and(|ty| registers.read(name).get(ty).is_none())
        };
        if is_parameter || statement.sources.iter().any(is_partly_known) {
            return Some(format!("mov.b{width} {result}, {value:#x};"));
        }
    }
    match (statement.operation, &statement.sources[..]) {
        ("ld", _) if width == 64 => {
            let word = Type::unsigned(32);
            let halves = match (bits.get(word), bits.high_half().get(word)) {
                (Some(low), _) => format!("{low:#x}, high"),
                (_, Some(high)) => format!("low, {high:#x}"),
                _ => return None,
            };
            Some(format!(
                "{} {{ .reg .b32 low, high; mov.b64 {{low, high}}, {result}; \
                 mov.b64 {result}, {{{halves}}}; }}",
                statement.text
            ))
        }
        (operation @ ("div" | "rem"), &[dividend, divisor]) => {
            let ty = statement.ty()?;
            let divisor = registers.read(divisor).get(ty)?;
            division::by_constant(ty, result, dividend, divisor, operation == "rem")
        }
        _ => None,
    }
}
