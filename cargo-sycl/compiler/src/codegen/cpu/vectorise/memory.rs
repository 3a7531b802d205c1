//! Vectorises loads, stores and atomic operations whose address or value is varying. None accesses memory for an
//! inactive lane.

use sycl_abi::table::cpu::InstructionSet;

use super::affine::Affine;
use super::emitter::{Emitter, Vectorised};
use crate::analysis::origin::{Origin, origins};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{AtomicOp, Opcode, Type, Value};

/// The largest stride, in elements, for which contiguous vectors and a shuffle beat a gather.
const MAX_STEP: i64 = 4;

/// A load or store that is neither atomic nor volatile.
#[derive(Clone, Copy)]
struct Access<'m> {
    element: Type<'m>,
    stored: Option<Value<'m>>,
    /// Whether it is of work-group or private memory, which stays in the cache.
    is_cached: bool,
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
            is_cached: origins(pointer)
                .iter()
                .all(|it| matches!(it, Origin::WorkGroup | Origin::Private)),
        };
        let gather_or_scatter =
            |this: &mut Self| this.gather_or_scatter(access, this.vector(pointer));
        let result = match self
            .affine(pointer)
            .and_then(|affine| Some((affine, self.step(access, affine)?)))
        {
            Some((Affine { first, is_valid: None, .. }, step)) => self.strided(access, first, step),
            Some((Affine { first, is_valid: Some(is_valid), .. }, step)) => {
                self.if_else(is_valid, |this| this.strided(access, first, step), gather_or_scatter)
            }
            None => gather_or_scatter(self),
        };
        self.values.insert(old, Vectorised::Vector(result, None));
    }

    /// Whether the instruction set has masked loads and stores for this element size.
    fn has_masks(&self, access: Access<'m>) -> bool {
        match self.set {
            InstructionSet::Avx512 => true,
            InstructionSet::Avx2 => access.element.size() >= 4,
            InstructionSet::Sse2 | InstructionSet::Neon => false,
        }
    }

    /// The stride of an affine address in elements, if it is small enough for [`Self::strided`].
    fn step(&self, access: Access<'m>, affine: Affine<'m>) -> Option<i64> {
        let size = access.element.size().cast_signed();
        let longest = if self.has_masks(access) { MAX_STEP } else { 1 };
        Some(affine.stride / size)
            .filter(|step| affine.stride % size == 0 && (-1..=longest).contains(step))
    }

    /// An access whose lanes are `step` elements apart, starting at `first`.
    fn strided(&mut self, access: Access<'m>, first: Value<'m>, step: i64) -> Value<'m> {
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
        // Each lane's index in the contiguous span that covers all lanes, and the inverse of that map.
        let span_index = |lane: u32| if step < 0 { width - 1 - lane } else { lane * step as u32 };
        let owner = |at: u32| (0..width).find(|&lane| span_index(lane) == at).unwrap_or(width);
        let owners = || (0..width * step.unsigned_abs() as u32).map(owner);
        let mask = builder.shuffle([self.mask, self.mask.ty().zero()], owners());
        let stored = access.stored.map(|it| builder.shuffle([it, it.ty().poison()], owners()));
        let start = builder
            .offset(first, (u64::from(span_index(0)) * access.element.size()).wrapping_neg());
        let span = self.consecutive(Access { stored, ..access }, start, mask);
        match stored {
            Some(_) => span,
            None => self.builder.shuffle([span, span.ty().poison()], (0..width).map(span_index)),
        }
    }

    /// A contiguous vector load or store of the elements in `mask`.
    fn consecutive(&mut self, access: Access<'m>, start: Value<'m>, mask: Value<'m>) -> Value<'m> {
        let ty = access.element.vector(mask.ty().members().len() as u32);
        let masked =
            |this: &mut Self| this.masked(["load", "store"], ty, access.stored, start, mask);
        // Test for a full mask first. AMD's processors stream memory far more slowly with masked accesses, and some
        // with AVX2 take tens of cycles for any masked store.
        let is_slow =
            !access.is_cached || self.set == InstructionSet::Avx2 && access.stored.is_some();
        if mask.ty() != self.mask.ty() || self.has_masks(access) && !is_slow {
            return masked(self);
        }
        let plain = |this: &mut Self| match access.stored {
            Some(vector) => this.builder.store(vector, start, 1),
            None => this.builder.load(ty, start, 1),
        };
        self.if_else(self.all(mask), plain, masked)
    }

    fn gather_or_scatter(&self, access: Access<'m>, addresses: Value<'m>) -> Value<'m> {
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
            let addends = self.logical_and(self.mask, self.vector(old.operand(1)));
            let total = self.intrinsic("llvm.vector.reduce.add", &[addends]);
            let once = self.builder.copy_with(old, |_| counter);
            return once.set_operand(1, total);
        }
        let results = self.scalarise(old);
        if old.opcode() == Opcode::AtomicCmpXchg {
            for member in old.users() {
                self.values.insert(
                    member,
                    Vectorised::Vector(results[member.indices()[0] as usize], None),
                );
            }
        } else {
            self.values
                .extend(results.into_iter().map(|vector| (old, Vectorised::Vector(vector, None))));
        }
    }
}
