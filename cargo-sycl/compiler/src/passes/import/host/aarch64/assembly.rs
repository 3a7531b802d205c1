//! Translates inline assembly that consists of floating-point arithmetic and conversions on vector registers, as
//! that of `libm` and `half` does.

use std::collections::HashMap;

use super::float::{operation, rounding};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::{Opcode, Type, TypeKind, Value};
use crate::passes::import::host::{halves, lanes};

/// An operand such as `${0:s}` or `${1}.4h`.
#[derive(Clone, Copy)]
struct Operand {
    register: usize,
    lanes: usize,
    /// The width of a lane.
    bits: u32,
}

impl Operand {
    fn parse(text: &str) -> Option<Self> {
        let (name, arrangement) = text.trim().strip_prefix("${")?.split_once('}')?;
        let (register, lanes, size) = match name.split_once(':') {
            Some((register, size)) if arrangement.is_empty() => (register, "1", size),
            Some(_) => return None,
            None => {
                let (lanes, size) = arrangement.strip_prefix('.')?.split_at_checked(1)?;
                (name, lanes, size)
            }
        };
        let bits = 16 << ["h", "s", "d"].iter().position(|&it| it == size)?;
        Some(Self { register: register.parse().ok()?, lanes: lanes.parse().ok()?, bits })
    }
}

/// The low lanes of each register, as far as they are known.
struct Registers<'m>(HashMap<usize, Vec<Expr<'m>>>);

impl<'m> Registers<'m> {
    /// `None` if it was written with lanes of another width.
    fn read(&self, register: usize, count: usize, lane: Type<'m>) -> Option<Vec<Expr<'m>>> {
        let lanes = self.0.get(&register)?.get(..count)?.iter();
        lanes.map(|x| (x.bits() == lane.bits()).then(|| x.cast(Opcode::BitCast, lane))).collect()
    }
}

/// If it gives `None`, it may leave unused instructions before `call`.
pub(in crate::passes::import::host) fn translate(call: Value<'_>) -> Option<Expr<'_>> {
    let (text, constraints) =
        (call.callee()?.assembly_text()?.to_lowercase(), call.callee()?.assembly_constraints()?);
    let constraints = constraints.split(',').filter(|constraint| !constraint.starts_with('~'));
    let (outputs, inputs): (Vec<_>, Vec<_>) = constraints.partition(|it| it.starts_with('='));
    let arguments = Expr::inputs(call);
    if outputs.is_empty() || !outputs.iter().all(|constraint| constraint.ends_with('w')) {
        return None;
    }
    let mut registers = Registers(HashMap::new());
    for ((register, constraint), &value) in (outputs.len()..).zip(inputs).zip(&arguments) {
        // A number says that it shares the register of that output.
        let register = if constraint == "w" { register } else { constraint.parse().ok()? };
        registers.0.insert(register, lanes::of(value));
    }
    let position = *arguments.first()?;
    for line in text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()) {
        let (mnemonic, operands) = line.split_once(char::is_whitespace)?;
        let operands: Option<Vec<_>> = operands.split(',').map(Operand::parse).collect();
        execute(mnemonic, &operands?, &mut registers, position)?;
    }
    let output = |register, ty| {
        let (lane, count) = (lane_type(ty), ty.members().len().max(1));
        Some(lanes::join(ty, registers.read(register, count, lane)?))
    };
    if call.ty().kind() != TypeKind::Struct {
        return output(0, call.ty());
    }
    // rustc makes up the type of a scratch register, and does not use its value.
    let is_used = |register| {
        let is_other = |user: Value<'_>| {
            user.opcode() == Opcode::ExtractValue && user.indices() != [register as u32]
        };
        !call.users().into_iter().all(is_other)
    };
    let fields = call.ty().members().into_iter().enumerate().map(|(register, (_, ty))| {
        if is_used(register) { output(register, ty) } else { Some(position.with(ty.poison())) }
    });
    Some(position.assemble(call.ty(), fields.collect::<Option<Vec<_>>>()?))
}

fn execute<'m>(
    mnemonic: &str,
    operands: &[Operand],
    registers: &mut Registers<'m>,
    position: Expr<'m>,
) -> Option<()> {
    let module = position.module();
    let lane_of = |bits| if bits == 16 { module.int(16) } else { module.float(bits) };
    let read = |from: &Operand, count| registers.read(from.register, count, lane_of(from.bits));
    let (to, sources) = operands.split_first()?;
    let sources: Vec<_> = sources.iter().map(|it| read(it, it.lanes)).collect::<Option<_>>()?;
    // A `float` has over twice the precision of an `f16`, so one operation on it rounds correctly.
    let widen = |x: Expr<'m>| if x.bits() == 16 { halves::widen(x) } else { x };
    let round = |x: Expr<'m>| match to.bits {
        16 => halves::narrow(x),
        32 => x.cast(Opcode::FPTrunc, lane_of(32)),
        _ => x.cast(Opcode::FPExt, lane_of(64)),
    };
    let each = |lanes: &[Expr<'m>], compute: &dyn Fn(Expr<'m>) -> Expr<'m>| {
        lanes.iter().map(|&x| round(compute(widen(x)))).collect::<Vec<_>>()
    };
    let result = match (mnemonic, &sources[..]) {
        ("fcvt" | "fcvtl" | "fcvtn", [a]) => each(a, &|x| x),
        ("fcvtl2", [a]) => each(&a[a.len() / 2..], &|x| x),
        ("fcvtn2", [a]) => [read(to, a.len())?, each(a, &|x| x)].concat(),
        ("fsqrt", [a]) => each(a, &|x| x.intrinsic("sqrt", &[])),
        (_, [a]) => {
            let rounding = rounding(mnemonic.strip_prefix("frint")?)?;
            each(a, &|x| x.intrinsic(rounding, &[]))
        }
        (_, [a, b]) => {
            let operation = operation(mnemonic)?;
            a.iter().zip(b).map(|(&a, &b)| round(operation(widen(a), widen(b)))).collect()
        }
        ("fmadd", [a, b, c]) if to.bits > 16 => vec![a[0].intrinsic("fma", &[b[0], c[0]])],
        _ => return None,
    };
    registers.0.insert(to.register, result);
    Some(())
}
