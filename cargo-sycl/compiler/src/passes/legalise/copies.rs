//! Expands `memcpy`, `memmove` and `memset` into loads and stores, as wide as their alignment allows.
//!
//! Needs nothing. Leaves none of the three: short ones are unrolled, unless there are many, and the rest become loops.

use super::access::{self, Access, WIDEST};
use crate::ir::expr::Expr;
use crate::ir::intrinsic;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{IntPredicate, Opcode, Space, Value, common_alignment};
use crate::transform::opaque::Zero;

/// The most accesses into which one copy is unrolled.
const MAX_UNROLLED: u64 = 32;

/// With [`Workarounds::LOOP_SHORT_COPIES`], if a function's unrolled copies would total more accesses than this, only
/// the shortest are unrolled.
const MAX_UNROLLED_PER_FUNCTION: u64 = 256;
const ALWAYS_UNROLLED: u64 = 4;

#[derive(Clone, Copy)]
enum Source<'m> {
    Memory(Access<'m>),
    Byte(Expr<'m>),
}

#[derive(Clone, Copy)]
struct Transfer<'m> {
    to: Access<'m>,
    from: Source<'m>,
    length: Expr<'m>,
    may_overlap: bool,
}

pub(crate) fn expand(function: Value<'_>, workarounds: Workarounds) {
    let transfers: Vec<_> = function.instructions().into_iter().filter_map(Transfer::of).collect();
    let short = transfers.iter().filter_map(|it| it.pieces().filter(|&n| n <= MAX_UNROLLED));
    let is_compact = workarounds.contains(Workarounds::LOOP_SHORT_COPIES)
        && short.sum::<u64>() > MAX_UNROLLED_PER_FUNCTION;
    for transfer in transfers {
        let most = if is_compact { ALWAYS_UNROLLED } else { MAX_UNROLLED };
        transfer.run(most);
        transfer.length.position.erase();
    }
}

impl<'m> Transfer<'m> {
    fn of(call: Value<'m>) -> Option<Self> {
        let name = intrinsic::called_by(call)?;
        let name = name.trim_end_matches(".inline");
        let ("memcpy" | "memmove" | "memset", &[to, from, length, volatile]) =
            (name, &Expr::inputs(call)[..])
        else {
            return None;
        };
        let memory = |pointer, index| {
            Access::new(pointer, call.argument_alignment(index), !volatile.is_zero())
        };
        let from =
            if name == "memset" { Source::Byte(from) } else { Source::Memory(memory(from, 1)) };
        Some(Self { to: memory(to, 0), from, length, may_overlap: name == "memmove" })
    }

    fn widest(self) -> u64 {
        match self.from {
            Source::Memory(from) => from.alignment.min(self.to.alignment).min(WIDEST),
            Source::Byte(_) => self.to.alignment.min(WIDEST),
        }
    }

    fn pieces(self) -> Option<u64> {
        Some(self.length.value.as_u64()? / self.widest())
    }

    fn run(self, max_unrolled: u64) {
        let (length, widest) = (self.length, self.widest());
        let known = length.value.as_u64();
        if let Some(length) = known.filter(|length| length / widest <= max_unrolled) {
            return self.unrolled(0, length, widest);
        }
        // Hide the trip count of a short loop, or the driver would unroll it.
        let is_short = self.pieces().is_some_and(|pieces| pieces <= MAX_UNROLLED);
        let count = |size: u64| {
            let count = length >> size.ilog2();
            if is_short { count.always_opaque(Zero::Idiom) } else { count }
        };
        let divisor = common_alignment(widest, known_factor(length.value));
        if self.may_overlap {
            return self.overlapping_loop(count(divisor), divisor);
        }
        count(widest).repeat([], |index, []| self.element(index, widest));
        match known {
            Some(length) => self.unrolled(length - length % widest, length % widest, widest),
            None if divisor < widest => {
                let rest = length & (widest as u32 - 1);
                let first = (length - rest) >> divisor.ilog2();
                (rest >> divisor.ilog2())
                    .repeat([], |index, []| self.element(index + first, divisor));
            }
            None => {}
        }
    }

    /// Emits all loads before any store, so the two ranges may overlap.
    fn unrolled(self, start: u64, length: u64, alignment: u64) {
        let read = |(offset, size)| (offset, self.read(size, |from| from.at(start + offset)));
        let pieces: Vec<_> = access::pieces(length, alignment).map(read).collect();
        pieces.into_iter().for_each(|(offset, piece)| self.to.at(start + offset).store(piece));
    }

    /// The loop for `memmove`, which runs backwards if the destination lies above the source.
    fn overlapping_loop(self, count: Expr<'m>, size: u64) {
        let Source::Memory(from) = self.from else { unreachable!("only copies can overlap") };
        let same_space = from.pointer.ty() == self.to.pointer.ty();
        let generic = count.module().pointer(Space::Generic);
        let address = |Access { pointer, .. }: Access<'m>| {
            if same_space { pointer } else { pointer.cast(Opcode::AddrSpaceCast, generic) }
        };
        let backwards = address(self.to).compare(IntPredicate::Ugt, address(from));
        let last = count - 1;
        count.repeat([], |index, []| {
            self.element(backwards.at(index).select(last.at(index) - index, index), size)
        });
    }

    /// Copies one element, as the body of a loop with no loop-carried values.
    fn element(self, index: Expr<'m>, size: u64) -> [Expr<'m>; 0] {
        let from = match self.from {
            Source::Byte(byte) => Source::Byte(byte.at(index)),
            memory => memory,
        };
        let piece = Self { from, ..self }.read(size, |from| from.element(index, size));
        self.to.element(index, size).store(piece);
        []
    }

    fn read(self, size: u64, locate: impl FnOnce(Access<'m>) -> Access<'m>) -> Expr<'m> {
        let bits = 8 * size as u32;
        match self.from {
            Source::Memory(from) => locate(from).load(from.pointer.module().int(bits)),
            Source::Byte(byte) => {
                let wide = byte.resize(bits);
                wide * wide.constant(u64::from_le_bytes([1; 8]) >> (64 - bits))
            }
        }
    }
}

/// A number whose largest power-of-two factor is known to divide `length`.
fn known_factor(length: Value<'_>) -> u64 {
    let by_constant = || match length.opcode() {
        Opcode::Shl => 1u64.checked_shl(length.operand(1).as_u64()?.try_into().ok()?),
        Opcode::Mul | Opcode::And => length.operand(1).as_u64(),
        _ => None,
    };
    length.as_u64().or_else(by_constant).unwrap_or(1)
}
