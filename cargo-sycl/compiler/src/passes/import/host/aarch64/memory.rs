//! NEON's loads and stores of several vectors, such as `ld3` and `st2lane`.

use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::Type;

/// The instructions take any address.
const ALIGNMENT: u32 = 1;

/// Which element of memory a lane goes with.
#[derive(Clone, Copy)]
enum Layout {
    /// The vectors follow each other.
    Consecutive,
    /// Memory has structures, and each vector holds one field of them all.
    Interleaved,
    /// Memory has one structure, which goes to every lane.
    Replicated,
    /// Memory has one structure, which goes with this lane alone.
    Lane(u32),
}

impl Layout {
    fn element(self, (vector, vectors): (u32, u32), (lane, lanes): (u32, u32)) -> Option<u32> {
        match self {
            Self::Consecutive => Some(vector * lanes + lane),
            Self::Interleaved => Some(lane * vectors + vector),
            Self::Replicated => Some(vector),
            Self::Lane(only) => (lane == only).then_some(vector),
        }
    }
}

pub(super) fn translate<'m>(name: &str, arguments: &[Expr<'m>], ty: Type<'m>) -> Option<Expr<'m>> {
    let (direction, form) = name.split_at_checked(2)?;
    let (&pointer, arguments) = arguments.split_last()?;
    let (layout, given) = match (form.strip_prefix(['1', '2', '3', '4'])?, arguments) {
        ("x2" | "x3" | "x4", _) => (Layout::Consecutive, arguments),
        ("", _) => (Layout::Interleaved, arguments),
        ("r", _) => (Layout::Replicated, arguments),
        ("lane", [given @ .., lane]) => (Layout::Lane(lane.value.as_u64()? as u32), given),
        _ => return None,
    };
    let (vectors, vector_type) = match direction {
        "ld" => (ty.members().len() as u32, ty.members().first()?.1),
        "st" => (given.len() as u32, given.first()?.ty()),
        _ => return None,
    };
    let (lanes, element_type) = (vector_type.members().len() as u32, lane_type(vector_type));
    let builder = pointer.builder();
    let address = |vector, lane| {
        let element = layout.element((vector, vectors), (lane, lanes))?;
        Some(builder.offset(pointer.value, u64::from(element) * element_type.size()))
    };
    let old = |vector, lane| Expr::member(given[vector as usize], lane);
    if direction == "st" {
        let mut last = None;
        for (vector, lane) in (0..vectors).flat_map(|it| (0..lanes).map(move |lane| (it, lane))) {
            if let Some(address) = address(vector, lane) {
                last = Some(builder.store(old(vector, lane).value, address, ALIGNMENT));
            }
        }
        return Some(pointer.with(last?));
    }
    let load = |vector| {
        let load_lane = |lane| match address(vector, lane) {
            Some(address) => pointer.with(builder.load(element_type, address, ALIGNMENT)),
            None => old(vector, lane),
        };
        pointer.assemble(vector_type, (0..lanes).map(load_lane))
    };
    Some(pointer.assemble(ty, (0..vectors).map(load)))
}
