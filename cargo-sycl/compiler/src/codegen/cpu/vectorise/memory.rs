//! Loads, stores and atomic operations whose address or value differs between lanes. None touches the
//! memory of an inactive lane.

use sycl_abi::table::cpu::InstructionSet;

use super::affine::Line;
use super::emitter::{Emitter, Lanes};
use crate::analysis::origin::{Origin, origins};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{AtomicOp, Opcode, Type, Value};

/// The most elements from one lane's to the next for which whole vectors beat a gather.
const LONGEST_STEP: i64 = 4;

/// A plain load or store.
#[derive(Clone, Copy)]
struct Access<'m> {
    element: Type<'m>,
    stored: Option<Value<'m>>,
    /// Whether it is of a group's or an item's own memory, which stays in the cache.
    is_near: bool,
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn access(&mut self, old: Value<'m>) {
        if old.ordering().is_some() || old.is_volatile() {
            return self.atomic(old);
        }
        let pointer = old.accessed_pointer().expect("it is an access");
        let stored = (old.opcode() == Opcode::Store).then(|| old.operand(0));
        let access = Access {
            element: stored.unwrap_or(old).ty(),
            stored: stored.map(|it| self.vector(it)),
            is_near: origins(pointer)
                .iter()
                .all(|it| matches!(it, Origin::WorkGroup | Origin::Private)),
        };
        let scattered = |this: &mut Self| this.scattered(access, this.vector(pointer));
        let result =
            match self.line(pointer).and_then(|line| Some((line, self.step(access, line)?))) {
                Some((Line { first, holds: None, .. }, step)) => self.regular(access, first, step),
                Some((Line { first, holds: Some(holds), .. }, step)) => {
                    self.either(holds, |this| this.regular(access, first, step), scattered)
                }
                None => scattered(self),
            };
        self.values.insert(old, Lanes::Vector(result, None));
    }

    /// Whether the processor has instructions that leave out the lanes of a mask.
    fn has_masks(&self, access: Access<'m>) -> bool {
        match self.set {
            InstructionSet::Avx512 => true,
            InstructionSet::Avx2 => access.element.size() >= 4,
            InstructionSet::Sse2 | InstructionSet::Neon => false,
        }
    }

    /// How many elements a line advances for each lane, if that is few enough for [`Self::regular`].
    fn step(&self, access: Access<'m>, line: Line<'m>) -> Option<i64> {
        let size = access.element.size().cast_signed();
        let longest = if self.has_masks(access) { LONGEST_STEP } else { 1 };
        Some(line.stride / size)
            .filter(|step| line.stride % size == 0 && (-1..=longest).contains(step))
    }

    /// The lanes' elements lie `step` apart from the one at `first`.
    fn regular(&mut self, access: Access<'m>, first: Value<'m>, step: i64) -> Value<'m> {
        let (builder, width) = (&self.builder, self.width());
        match (step, access.stored) {
            (0, None) => return self.splat(builder.load(access.element, first, 1)),
            (0, Some(vector)) => {
                let lane = self.lowest(self.bits(self.mask));
                return builder.store(builder.lane(vector, lane), first, 1);
            }
            (1, _) => return self.consecutive(access, first, self.mask),
            _ => {}
        }
        // Where each lane's element is among those that the lanes span, and whose each of those is.
        let place = |lane: u32| if step < 0 { width - 1 - lane } else { lane * step as u32 };
        let owner = |at: u32| (0..width).find(|&lane| place(lane) == at).unwrap_or(width);
        let owners = || (0..width * step.unsigned_abs() as u32).map(owner);
        let mask = builder.shuffle([self.mask, self.mask.ty().zero()], owners());
        let stored = access.stored.map(|it| builder.shuffle([it, it.ty().poison()], owners()));
        let start =
            builder.offset(first, (u64::from(place(0)) * access.element.size()).wrapping_neg());
        let span = self.consecutive(Access { stored, ..access }, start, mask);
        match stored {
            Some(_) => span,
            None => self.builder.shuffle([span, span.ty().poison()], (0..width).map(place)),
        }
    }

    fn consecutive(&mut self, access: Access<'m>, start: Value<'m>, mask: Value<'m>) -> Value<'m> {
        let ty = access.element.vector(mask.ty().members().len() as u32);
        let masked =
            |this: &mut Self| this.masked(["load", "store"], ty, access.stored, start, mask);
        // AMD's processors stream far more slowly through masks, and some that have AVX2 take tens of
        // cycles for any masked store.
        let is_slow =
            !access.is_near || self.set == InstructionSet::Avx2 && access.stored.is_some();
        if mask.ty() != self.mask.ty() || self.has_masks(access) && !is_slow {
            return masked(self);
        }
        let plain = |this: &mut Self| match access.stored {
            Some(vector) => this.builder.store(vector, start, 1),
            None => this.builder.load(ty, start, 1),
        };
        self.either(self.all(mask), plain, masked)
    }

    fn scattered(&self, access: Access<'m>, addresses: Value<'m>) -> Value<'m> {
        let ty = self.wide(access.element);
        self.masked(["gather", "scatter"], ty, access.stored, addresses, self.mask)
    }

    fn masked(
        &self,
        [load, store]: [&str; 2],
        ty: Type<'m>,
        stored: Option<Value<'m>>,
        at: Value<'m>,
        mask: Value<'m>,
    ) -> Value<'m> {
        let (name, arguments) = match stored {
            Some(vector) => (store, [vector, at, mask]),
            None => (load, [at, mask, ty.poison()]),
        };
        let intrinsic = self.module.intrinsic(&format!("llvm.masked.{name}"), &[ty, at.ty()]);
        let call = self.builder.call(intrinsic, &arguments);
        let is_frozen =
            stored.is_none() && self.workarounds.contains(Workarounds::FREEZE_MASKED_LOADS);
        if is_frozen { self.builder.freeze(call) } else { call }
    }

    fn atomic(&mut self, old: Value<'m>) {
        if old.opcode() == Opcode::AtomicRmw
            && old.atomic_op() == Some(AtomicOp::Add)
            && !old.is_used()
            && let Some(counter) = self.uniform(old.operand(0))
        {
            let addends = self.both(self.mask, self.vector(old.operand(1)));
            let total = self.intrinsic("llvm.vector.reduce.add", &[addends]);
            let once = self.builder.copy_with(old, |_| counter);
            return once.set_operand(1, total);
        }
        let results = self.lane_by_lane(old);
        if old.opcode() == Opcode::AtomicCmpXchg {
            for member in old.users() {
                self.values
                    .insert(member, Lanes::Vector(results[member.indices()[0] as usize], None));
            }
        } else {
            self.values
                .extend(results.into_iter().map(|vector| (old, Lanes::Vector(vector, None))));
        }
    }
}
