//! Recognises calls of LLVM's intrinsics, and scalarises those on vectors.

use super::expr::Expr;
use crate::llvm::{Type, TypeKind, Value, ValueKind};

/// The intrinsic that `instruction` calls, without `llvm.` and its types: `fptosi.sat`.
pub(crate) fn called_by(instruction: Value<'_>) -> Option<String> {
    let callee = instruction.callee().filter(|callee| callee.kind() == ValueKind::Function)?;
    callee.with_name(|name| {
        let words = name.strip_prefix("llvm.")?.split('.');
        Some(words.take_while(|word| !names_type(word)).collect::<Vec<_>>().join("."))
    })
}

fn names_type(word: &str) -> bool {
    let width = lane_word(word).strip_prefix(['i', 'f', 'p']);
    width.is_some_and(|width| width.parse::<u32>().is_ok())
}

/// `f32` for `v4f32`, and any other word as it is.
fn lane_word(word: &str) -> &str {
    let count = word.strip_prefix('v').filter(|rest| rest.starts_with(char::is_numeric));
    count.map_or(word, |count| count.trim_start_matches(char::is_numeric))
}

/// The type of a vector's lanes, or a scalar's own.
pub(crate) fn lane_type(ty: Type<'_>) -> Type<'_> {
    if let TypeKind::Vector(lane, _) = ty.kind() { lane } else { ty }
}

/// Computes an element-wise vector intrinsic by one scalar call for each lane. `None` if `call` is
/// on scalars.
pub(crate) fn scalarise(call: Value<'_>) -> Option<Expr<'_>> {
    let (module, arguments) = (call.module(), Expr::inputs(call));
    let first = *arguments.first()?;
    let TypeKind::Vector(_, count) = first.ty().kind() else { return None };
    let fields: Option<Vec<_>> = (call.ty().kind() == TypeKind::Struct)
        .then(|| call.ty().members().into_iter().map(|(_, field)| field).collect());
    let result = match (&fields, call.ty().kind()) {
        (Some(fields), _) => {
            module.structure(&fields.iter().copied().map(lane_type).collect::<Vec<_>>())
        }
        (None, TypeKind::Vector(lane, lanes)) if lanes == count => lane,
        _ => return None,
    };
    let name = call.callee()?.name().split('.').map(lane_word).collect::<Vec<_>>().join(".");
    let parameters: Vec<_> = arguments.iter().map(|argument| lane_type(argument.ty())).collect();
    let scalar = module.declare(&name, result.function(&parameters));
    let call_on = |lane| {
        let is_scalar = |term: Expr<'_>| lane_type(term.ty()) == term.ty();
        let pick = |&term| if is_scalar(term) { term } else { Expr::member(term, lane) };
        let picked: Vec<_> = arguments.iter().map(pick).collect();
        picked[0].call(scalar, &picked[1..])
    };
    let lanes: Vec<_> = (0..count).map(call_on).collect();
    let Some(fields) = fields else { return Some(first.assemble(call.ty(), lanes)) };
    let field = |(index, ty)| first.assemble(ty, lanes.iter().map(|lane| lane.member(index)));
    Some(first.assemble(call.ty(), (0..).zip(fields).map(field)))
}
