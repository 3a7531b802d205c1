//! Applies fast-math to a kernel that asks for it.
//!
//! Needs the kernel inlined, with its debug information. Leaves it unchanged, unless it calls
//! [`Builtin::RelaxArithmetic`]: then its own arithmetic may be contracted, and its `float`
//! divisions and square roots are approximate. The math library's functions stay exact, since they
//! rely on each rounding.

use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::passes::import::host;

pub(crate) fn run(module: &Module) {
    let requests = Builtin::RelaxArithmetic.calls(module);
    Builtin::IsRelaxed
        .calls(module)
        .into_iter()
        .for_each(|call| call.replace(module.bool(!requests.is_empty())));
    if requests.is_empty() {
        return;
    }
    requests.into_iter().for_each(Value::erase);
    module.definitions().into_iter().flat_map(Value::instructions).for_each(relax);
}

fn relax(instruction: Value<'_>) {
    let is_root = instruction.calls_prefix("llvm.sqrt.");
    let is_arithmetic =
        matches!(instruction.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv);
    if !(is_root || is_arithmetic) || host::is_in_library(instruction) {
        return;
    }
    let operands = instruction.operands();
    let approximation = match (instruction.opcode(), instruction.ty().kind()) {
        (Opcode::Call, TypeKind::Float(32)) => Some((Builtin::ApproximateSqrt, &operands[..1])),
        // LLVM turns a division by a constant into a multiplication.
        (Opcode::FDiv, TypeKind::Float(32)) if !operands[1].is_constant() => {
            Some((Builtin::ApproximateDivide, &operands[..]))
        }
        _ => None,
    };
    match approximation {
        Some((builtin, arguments)) => {
            instruction.replace(builtin.call(&Builder::before(instruction), arguments));
        }
        None => instruction.allow_contraction_and_reciprocals(),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{definitions, parse};

    fn relaxed(request: &str) -> String {
        let module = parse(&format!(
            "declare void @sycl.relax_arithmetic()
             define float @f(float %a, float %b) {{
               %product = fmul float %a, %b
               %quotient = fdiv float %product, %b
               {request}
               %root = call float @llvm.sqrt.f32(float %quotient)
               %third = fdiv float %root, 3.0
               ret float %third
             }}"
        ));
        super::run(&module);
        definitions(&module)
    }

    #[test]
    fn only_a_kernel_that_asks_is_relaxed() {
        let exact = relaxed("");
        assert!(exact.contains("fmul float") && !exact.contains("approximate"), "{exact}");
        let text = relaxed("call void @sycl.relax_arithmetic()");
        let parts =
            ["fmul arcp contract float", "approximate_divide", "approximate_sqrt", "fdiv arcp"];
        assert!(parts.iter().all(|part| text.contains(part)) && !text.contains("relax"), "{text}");
    }
}
