//! The state of the vectoriser as it writes the new function, and its smallest pieces of code.

use std::collections::HashMap;

use sycl_abi::table::cpu::InstructionSet;

use super::affine::Line;
use super::order::Order;
use super::shapes::Shapes;
use crate::analysis::cfg::Cfg;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Type, Value};
use crate::transform::demote::Slot;

/// What a value of the old function has become.
#[derive(Clone, Copy)]
pub(super) enum Lanes<'m> {
    /// A line that always holds.
    Line(Line<'m>),
    /// A vector, and perhaps a line that its active lanes are likely to lie on.
    Vector(Value<'m>, Option<Line<'m>>),
}

pub(super) struct Emitter<'a, 'm> {
    pub(super) module: &'m Module,
    pub(super) function: Value<'m>,
    pub(super) set: InstructionSet,
    pub(super) workarounds: Workarounds,
    pub(super) cfg: &'a Cfg<'m>,
    pub(super) order: &'a Order,
    pub(super) shapes: &'a Shapes<'m>,
    /// At the end of `block`.
    pub(super) builder: Builder<'m>,
    pub(super) block: Block<'m>,
    /// The active lanes. There is always one.
    pub(super) mask: Value<'m>,
    pub(super) values: HashMap<Value<'m>, Lanes<'m>>,
    /// For each phi, what the lanes that are on their way to it bring.
    pub(super) arriving: HashMap<Value<'m>, Slot<'m>>,
    /// The copies of the blocks that fail, and the lane that runs them.
    pub(super) failures: HashMap<usize, Block<'m>>,
    pub(super) failed_lane: Slot<'m>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub(super) fn new(
        function: Value<'m>,
        set: InstructionSet,
        workarounds: Workarounds,
        cfg: &'a Cfg<'m>,
        order: &'a Order,
        shapes: &'a Shapes<'m>,
    ) -> Self {
        let (module, block) = (function.module(), function.append_block());
        Self {
            module,
            function,
            set,
            workarounds,
            cfg,
            order,
            shapes,
            builder: Builder::at_end(block),
            block,
            mask: module.vector(&vec![module.bool(true); set.lanes() as usize]),
            values: HashMap::new(),
            arriving: HashMap::new(),
            failures: HashMap::new(),
            failed_lane: Slot::new(function, module.int(32)),
        }
    }

    pub(super) fn width(&self) -> u32 {
        self.set.lanes()
    }

    pub(super) fn wide(&self, ty: Type<'m>) -> Type<'m> {
        ty.vector(self.width())
    }

    pub(super) fn go_to(&mut self, block: Block<'m>) {
        (self.block, self.builder) = (block, Builder::at_end(block));
    }

    pub(super) fn lanes(&self, old: Value<'m>) -> Lanes<'m> {
        if old.is_instruction() { self.values[&old] } else { Lanes::Line(Line::uniform(old)) }
    }

    /// The one value of all lanes, if they are sure to agree.
    pub(super) fn uniform(&self, old: Value<'m>) -> Option<Value<'m>> {
        match self.lanes(old) {
            Lanes::Line(Line { first, stride: 0, .. }) => Some(first),
            _ => None,
        }
    }

    pub(super) fn vector(&self, old: Value<'m>) -> Value<'m> {
        match self.lanes(old) {
            Lanes::Line(line) => self.spread(line),
            Lanes::Vector(vector, _) => vector,
        }
    }

    /// The value in the lane whose number is an `i32`.
    pub(super) fn in_lane(&self, old: Value<'m>, lane: Value<'m>) -> Value<'m> {
        match self.lanes(old) {
            Lanes::Line(line) => self.point(line, lane),
            Lanes::Vector(vector, _) => self.builder.lane(vector, lane),
        }
    }

    pub(super) fn splat(&self, scalar: Value<'m>) -> Value<'m> {
        let nothing = self.wide(scalar.ty()).poison();
        let first = self.builder.insert(nothing, 0, scalar);
        self.builder.shuffle([first, nothing], (0..self.width()).map(|_| 0))
    }

    /// The multiples of `stride`, as integers of type `ty`.
    pub(super) fn steps(&self, ty: Type<'m>, stride: i64) -> Value<'m> {
        let step = |lane: u32| ty.constant(stride.wrapping_mul(lane.into()).cast_unsigned());
        self.module.vector(&(0..self.width()).map(step).collect::<Vec<_>>())
    }

    pub(super) fn not(&self, truths: Value<'m>) -> Value<'m> {
        self.builder.compare(IntPredicate::Eq, truths, truths.ty().zero())
    }

    /// Unlike with `and`, `second` may be poison where `first` is false.
    pub(super) fn both(&self, first: Value<'m>, second: Value<'m>) -> Value<'m> {
        self.builder.select(first, second, second.ty().zero())
    }

    /// An integer with a bit for each lane.
    pub(super) fn bits(&self, mask: Value<'m>) -> Value<'m> {
        self.builder.cast(Opcode::BitCast, mask, self.module.int(self.width()))
    }

    pub(super) fn any(&self, mask: Value<'m>) -> Value<'m> {
        let bits = self.bits(mask);
        self.builder.compare(IntPredicate::Ne, bits, bits.ty().zero())
    }

    pub(super) fn all(&self, mask: Value<'m>) -> Value<'m> {
        self.not(self.any(self.not(mask)))
    }

    /// The number of the lowest bit of a mask that has one.
    pub(super) fn lowest(&self, bits: Value<'m>) -> Value<'m> {
        let word = self.builder.resize(bits, self.module.int(32));
        self.intrinsic("llvm.cttz", &[word, self.module.bool(true)])
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument alone.
    pub(super) fn intrinsic(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        self.builder.call(self.module.intrinsic(name, &[arguments[0].ty()]), arguments)
    }

    /// Branches between two ways to one result, which may be `void`.
    pub(super) fn either(
        &mut self,
        condition: Value<'m>,
        likely: impl FnOnce(&mut Self) -> Value<'m>,
        otherwise: impl FnOnce(&mut Self) -> Value<'m>,
    ) -> Value<'m> {
        let [yes, no, join] = [(); 3].map(|()| self.function.append_block());
        self.builder.branch(self.builder.freeze(condition), yes, no);
        self.block.terminator().mark_likely();
        self.go_to(yes);
        let first = (likely(self), self.block);
        self.builder.jump(join);
        self.go_to(no);
        let second = (otherwise(self), self.block);
        self.builder.jump(join);
        self.go_to(join);
        let ty = first.0.ty();
        if ty.is_void() { first.0 } else { self.builder.phi(ty, &[first, second]) }
    }

    /// Does `old` in a loop, once for each active lane from the lowest. Gives a vector for its result, or
    /// for each member of that.
    pub(super) fn lane_by_lane(&mut self, old: Value<'m>) -> Vec<Value<'m>> {
        let (before, all) = (self.block, self.bits(self.mask));
        let all = self.builder.resize(all, self.module.int(32));
        let [turn, after] = [(); 2].map(|()| self.function.append_block());
        self.builder.jump(turn);
        self.go_to(turn);
        let members: Vec<_> = old.ty().members().into_iter().map(|(_, ty)| ty).collect();
        let types = if members.is_empty() { vec![old.ty()] } else { members.clone() };
        let start = |ty| self.builder.phi(ty, &[(Type::poison(ty), before)]);
        let so_far = types.into_iter().filter(|ty| !ty.is_void()).map(|ty| start(self.wide(ty)));
        let so_far: Vec<_> = so_far.collect();
        let left = self.builder.phi(all.ty(), &[(all, before)]);

        let lane = self.lowest(left);
        let result = self.builder.copy_with(old, |operand| self.in_lane(operand, lane));
        let results = (0..).zip(so_far).map(|(index, so_far)| {
            let member =
                if members.is_empty() { result } else { self.builder.extract(result, index) };
            let vector = self.builder.with_lane(so_far, lane, member);
            so_far.add_incoming(vector, turn);
            vector
        });
        let results = results.collect();
        let less = self.builder.binary(Opcode::Sub, left, self.module.u32(1));
        let rest = self.builder.binary(Opcode::And, left, less);
        left.add_incoming(rest, turn);
        self.builder.branch(self.not(rest), after, turn);
        self.go_to(after);
        results
    }
}
