//! The vectoriser's state as it emits the new function, and its helpers for vectors and masks.

use std::collections::HashMap;

use sycl_abi::table::cpu::InstructionSet;

use super::affine::Affine;
use super::order::Order;
use super::shapes::Shapes;
use crate::analysis::cfg::Cfg;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Type, Value};
use crate::transform::demote::Slot;

/// The vectorised form of a value of the scalar function.
#[derive(Clone, Copy)]
pub(super) enum Vectorised<'m> {
    /// A value that is provably affine, and so needs no vector.
    Affine(Affine<'m>),
    /// A vector, and perhaps a speculative affine form of its active lanes.
    Vector(Value<'m>, Option<Affine<'m>>),
}

pub(super) struct Emitter<'a, 'm> {
    pub(super) module: &'m Module,
    pub(super) function: Value<'m>,
    pub(super) set: InstructionSet,
    pub(super) workarounds: Workarounds,
    pub(super) cfg: &'a Cfg<'m>,
    pub(super) order: &'a Order,
    pub(super) shapes: &'a Shapes<'m>,
    /// Inserts at the end of `block`.
    pub(super) builder: Builder<'m>,
    pub(super) block: Block<'m>,
    /// The active mask. At least one lane is always active.
    pub(super) mask: Value<'m>,
    pub(super) values: HashMap<Value<'m>, Vectorised<'m>>,
    /// A variable for each phi, in which the incoming edges merge their lanes' values.
    pub(super) phi_variables: HashMap<Value<'m>, Slot<'m>>,
    /// The scalar clones of the failing blocks, and the lane that runs them.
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
            phi_variables: HashMap::new(),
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

    pub(super) fn position_at(&mut self, block: Block<'m>) {
        (self.block, self.builder) = (block, Builder::at_end(block));
    }

    pub(super) fn vectorised(&self, old: Value<'m>) -> Vectorised<'m> {
        if old.is_instruction() {
            self.values[&old]
        } else {
            Vectorised::Affine(Affine::uniform(old))
        }
    }

    /// The scalar value of `old`, if it is provably uniform.
    pub(super) fn uniform(&self, old: Value<'m>) -> Option<Value<'m>> {
        match self.vectorised(old) {
            Vectorised::Affine(Affine { first, stride: 0, .. }) => Some(first),
            _ => None,
        }
    }

    pub(super) fn vector(&self, old: Value<'m>) -> Value<'m> {
        match self.vectorised(old) {
            Vectorised::Affine(affine) => self.to_vector(affine),
            Vectorised::Vector(vector, _) => vector,
        }
    }

    /// The value of `old` in one lane, whose index is an `i32`.
    pub(super) fn in_lane(&self, old: Value<'m>, lane: Value<'m>) -> Value<'m> {
        match self.vectorised(old) {
            Vectorised::Affine(affine) => self.affine_lane(affine, lane),
            Vectorised::Vector(vector, _) => self.builder.lane(vector, lane),
        }
    }

    pub(super) fn splat(&self, scalar: Value<'m>) -> Value<'m> {
        let nothing = self.wide(scalar.ty()).poison();
        let first = self.builder.insert(nothing, 0, scalar);
        self.builder.shuffle([first, nothing], (0..self.width()).map(|_| 0))
    }

    /// The vector `<0, stride, 2 * stride, ...>`, of integers of type `ty`.
    pub(super) fn steps(&self, ty: Type<'m>, stride: i64) -> Value<'m> {
        let step = |lane: u32| ty.constant(stride.wrapping_mul(lane.into()).cast_unsigned());
        self.module.vector(&(0..self.width()).map(step).collect::<Vec<_>>())
    }

    pub(super) fn not(&self, truths: Value<'m>) -> Value<'m> {
        self.builder.compare(IntPredicate::Eq, truths, truths.ty().zero())
    }

    /// Unlike with `and`, `second` may be poison where `first` is false.
    pub(super) fn logical_and(&self, first: Value<'m>, second: Value<'m>) -> Value<'m> {
        self.builder.select(first, second, second.ty().zero())
    }

    /// A mask as an integer with a bit for each lane.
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

    /// The index of the lowest set bit. `bits` must not be zero.
    pub(super) fn lowest(&self, bits: Value<'m>) -> Value<'m> {
        let word = self.builder.resize(bits, self.module.int(32));
        self.intrinsic("llvm.cttz", &[word, self.module.bool(true)])
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument alone.
    pub(super) fn intrinsic(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        self.builder.call(self.module.intrinsic(name, &[arguments[0].ty()]), arguments)
    }

    /// Emits an `if`/`else` whose first arm is the likely one, and a phi of their results unless those are `void`.
    pub(super) fn if_else(
        &mut self,
        condition: Value<'m>,
        likely: impl FnOnce(&mut Self) -> Value<'m>,
        otherwise: impl FnOnce(&mut Self) -> Value<'m>,
    ) -> Value<'m> {
        let [yes, no, join] = [(); 3].map(|()| self.function.append_block());
        self.builder.branch(self.builder.freeze(condition), yes, no);
        self.block.terminator().mark_likely();
        self.position_at(yes);
        let first = (likely(self), self.block);
        self.builder.jump(join);
        self.position_at(no);
        let second = (otherwise(self), self.block);
        self.builder.jump(join);
        self.position_at(join);
        let ty = first.0.ty();
        if ty.is_void() { first.0 } else { self.builder.phi(ty, &[first, second]) }
    }

    /// Emits `old` in a loop over the active lanes, lowest first. Returns a vector for its result, or one for each
    /// member of that.
    pub(super) fn scalarise(&mut self, old: Value<'m>) -> Vec<Value<'m>> {
        let (before, all) = (self.block, self.bits(self.mask));
        let all = self.builder.resize(all, self.module.int(32));
        let [body, after] = [(); 2].map(|()| self.function.append_block());
        self.builder.jump(body);
        self.position_at(body);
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
            so_far.add_incoming(vector, body);
            vector
        });
        let results = results.collect();
        let less = self.builder.binary(Opcode::Sub, left, self.module.u32(1));
        let rest = self.builder.binary(Opcode::And, left, less);
        left.add_incoming(rest, body);
        self.builder.branch(self.not(rest), after, body);
        self.position_at(after);
        results
    }
}
