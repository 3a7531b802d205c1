//! Shadow values and shadow memory, which track at run time which bytes are device addresses.
//!
//! A shadow is an integer of its value's size. It is zero for numbers and for bytes from the host.
//! For a device address it has a *tag* in the upper half of the word, so that an address's low bits
//! count as a number. An object with a shadow is doubled in size, and the tag of its addresses
//! holds the offset of the second half. For a block, it is the whole heap that is doubled.

use std::collections::HashMap;

use super::heaps;
use super::plan::{self, Plan};
use crate::analysis::group_sizes::MAX_GROUP_SIZE;
use crate::analysis::points_to::moves::{self, Move};
use crate::analysis::points_to::{self, AbstractWord, HostMemory, Object, PointsTo, WORD};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Type, TypeKind, Value, ValueKind};

/// The tag of an object without a shadow.
const PLAIN: u64 = 1 << 32;
/// The tag of a buffer that takes values of any type.
pub(super) const ELEMENTS: u64 = 2 << 32;
/// In any other tag, the bit position of the offset to the object's shadow.
const DISTANCE_SHIFT: u64 = 34;
/// The bits that are set in the tag of a heap's block, and in no other.
const BLOCK: u64 = PLAIN | ELEMENTS;
/// In a block's tag, the bit position of its [owner](Builtin::HeapOwner), above the offset to its shadow.
const OWNER_SHIFT: u64 = DISTANCE_SHIFT + 1 + sycl_abi::heap::MAX_BYTES.ilog2() as u64;
const _: () = assert!((MAX_GROUP_SIZE as u64) < 1 << (64 - OWNER_SHIFT));

pub(super) struct Shadows<'a, 'm> {
    pub(super) module: &'m Module,
    pub(super) points_to: &'a PointsTo<'m>,
    pub(super) plan: &'a Plan<'m>,
    /// The instructions and parameters that have shadows, in the module's order.
    order: Vec<Value<'m>>,
    /// A placeholder for each of their shadows, until it is defined.
    placeholders: HashMap<Value<'m>, Value<'m>>,
}

/// The address of the shadow of some memory.
pub(super) struct ShadowAddress<'m> {
    /// The memory's own address, if it has no shadow.
    pub(super) address: Value<'m>,
    pub(super) distance: Value<'m>,
    pub(super) exists: Value<'m>,
}

fn shadow_type(ty: Type<'_>) -> Type<'_> {
    ty.module().int(8 * ty.store_size() as u32)
}

/// The offset from an object to its shadow.
fn distance(object: Value<'_>) -> u64 {
    let size = match object.opcode() {
        Opcode::Alloca => object.allocated_type().size(),
        Opcode::Call => object.operand(0).as_u64().expect("the library passes a constant"),
        _ => object.value_type().size(),
    };
    size.max(1).next_multiple_of(WORD)
}

impl<'a, 'm> Shadows<'a, 'm> {
    /// Creates placeholders, so that shadows can be used before they are defined. [`Self::define`]
    /// must follow.
    pub(super) fn declare(
        module: &'m Module,
        points_to: &'a PointsTo<'m>,
        plan: &'a Plan<'m>,
    ) -> Self {
        let (mut order, mut placeholders) = (Vec::new(), HashMap::new());
        for function in module.definitions() {
            for value in [function.parameters(), function.instructions()].concat() {
                if plan.values.contains(&value) {
                    let builder = match value.is_instruction() {
                        true => Builder::after(value),
                        false => Builder::at_start(function.entry_block()),
                    };
                    placeholders.insert(value, builder.freeze(shadow_type(value.ty()).poison()));
                    order.push(value);
                }
            }
        }
        Self { module, points_to, plan, order, placeholders }
    }

    fn of_address(&self, object: Object<'m>) -> u64 {
        match object {
            Object::Allocation(object) if self.plan.objects.contains(&object) => {
                distance(object) << DISTANCE_SHIFT
            }
            Object::Host(HostMemory::Elements) => ELEMENTS,
            _ => PLAIN,
        }
    }

    /// The shadow of a value that is the address of a known object, or of one of several with one tag.
    fn of_known(&self, pointer: Value<'m>) -> u64 {
        self.points_to.pointer(pointer).objects().next().map_or(0, |object| self.of_address(object))
    }

    pub(super) fn of(&self, builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
        match value.kind() {
            _ if !self.plan.values.contains(&value) => shadow_type(value.ty()).zero(),
            ValueKind::Instruction | ValueKind::Argument => self.placeholders[&value],
            ValueKind::Function | ValueKind::GlobalVariable => {
                self.module.u64(self.of_known(value))
            }
            _ => self.assemble(builder, value, &moves::of(value).unwrap_or_default()),
        }
    }

    /// The tag of a dereferenced pointer, which is zero unless it is a device address.
    pub(super) fn tag(&self, builder: &Builder<'m>, pointer: Value<'m>) -> Value<'m> {
        match plan::known_object(self.points_to, pointer) {
            Some(object) => self.module.u64(self.of_address(object)),
            None => self.of(builder, pointer),
        }
    }

    pub(super) fn allocates_with_shadow(&self, instruction: Value<'m>) -> bool {
        self.points_to.block_of(instruction).is_some_and(|it| self.plan.objects.contains(&it))
    }

    /// The tag of the block that `call` allocates.
    fn of_block(&self, builder: &Builder<'m>, call: Value<'m>) -> Value<'m> {
        let fields = [
            (self.allocates_with_shadow(call), Builtin::HeapShadow, DISTANCE_SHIFT),
            (self.may_have_owner(call), Builtin::HeapOwner, OWNER_SHIFT),
        ];
        fields.into_iter().filter(|it| it.0).fold(self.module.u64(BLOCK), |tag, (_, field, at)| {
            let field = builder.binary(Opcode::Shl, field.call(builder, &[]), self.module.u64(at));
            builder.binary(Opcode::Or, tag, field)
        })
    }

    /// Tags name owners only in a kernel that checks them.
    fn may_have_owner(&self, pointer: Value<'m>) -> bool {
        !self.plan.foreign_uses.is_empty()
            && heaps::blocks(&self.points_to.pointer(pointer)).next().is_some()
    }

    /// Whether `pointer` is into a block, and the block's owner or else zero.
    pub(super) fn owner(
        &self,
        builder: &Builder<'m>,
        pointer: Value<'m>,
    ) -> (Value<'m>, Value<'m>) {
        let (tag, block) = (self.tag(builder, pointer), self.module.u64(BLOCK));
        let is_block =
            builder.compare(IntPredicate::Eq, builder.binary(Opcode::And, tag, block), block);
        let owner = builder.binary(Opcode::LShr, tag, self.module.u64(OWNER_SHIFT));
        (is_block, builder.select(is_block, owner, owner.ty().zero()))
    }

    pub(super) fn shadow_address(
        &self,
        builder: &Builder<'m>,
        pointer: Value<'m>,
    ) -> ShadowAddress<'m> {
        let module = self.module;
        let mut tag = self.tag(builder, pointer);
        if self.may_have_owner(pointer) {
            let owner = builder.binary(
                Opcode::Shl,
                self.owner(builder, pointer).1,
                module.u64(OWNER_SHIFT),
            );
            tag = builder.binary(Opcode::Xor, tag, owner);
        }
        let distance = builder.binary(Opcode::LShr, tag, module.u64(DISTANCE_SHIFT));
        ShadowAddress {
            address: builder.element(module.int(8), pointer, distance),
            distance,
            exists: builder.compare(IntPredicate::Ne, distance, module.u64(0)),
        }
    }

    /// Loads the shadow of `bytes` bytes at `pointer`, whose lattice values are `words`.
    pub(super) fn load(
        &self,
        builder: &Builder<'m>,
        (pointer, alignment): (Value<'m>, u32),
        bytes: u64,
        words: &[AbstractWord<'m>],
    ) -> Value<'m> {
        let (ty, shadow) =
            (self.module.int(8 * bytes as u32), self.shadow_address(builder, pointer));
        let found = builder.load(ty, shadow.address, alignment.min(WORD as u32));
        // The shadow of a word that never holds an address may be uninitialised, so mask it out.
        let mask = (0..).zip(words).filter(|(_, word)| word.has_addresses()).fold(
            ty.zero(),
            |mask, (index, _)| {
                let word =
                    builder.binary(Opcode::Shl, ty.constant(u64::MAX), ty.constant(64u32 * index));
                builder.binary(Opcode::Or, mask, word)
            },
        );
        builder.select(shadow.exists, builder.binary(Opcode::And, found, mask), ty.zero())
    }

    fn assemble(&self, builder: &Builder<'m>, value: Value<'m>, moves: &[Move<'m>]) -> Value<'m> {
        let ty = shadow_type(value.ty());
        let shift = |opcode, bits: Value<'m>, bytes: u64| match bytes {
            0 => bits,
            _ => builder.binary(opcode, bits, bits.ty().constant(8 * bytes)),
        };
        let moves = moves.iter().filter(|it| self.plan.values.contains(&it.source));
        let parts = moves.map(|&Move { source, from, to, bytes }| {
            let part = shift(Opcode::LShr, self.of(builder, source), from);
            let part = builder.resize(part, self.module.int(8 * bytes as u32));
            shift(Opcode::Shl, builder.resize(part, ty), to)
        });
        parts.reduce(|all, part| builder.binary(Opcode::Or, all, part)).unwrap_or(ty.zero())
    }

    /// Computes each shadow, and enlarges objects to hold theirs.
    pub(super) fn define(self) {
        let calls = self.module.definitions().into_iter().flat_map(Value::instructions);
        let calls: Vec<_> = calls.filter(|it| it.opcode() == Opcode::Call).collect();
        for function in self.module.definitions() {
            self.pass_between_calls(function, &calls);
        }
        for &value in &self.order {
            let placeholder = self.placeholders[&value];
            let shadow = self.compute(&Builder::before(placeholder), value);
            // Later shadows still refer to the placeholder, so it stays for now as a copy.
            placeholder.set_operand(0, shadow);
        }
        for value in &self.order {
            let placeholder = self.placeholders[value];
            placeholder.replace(placeholder.operand(0));
        }
        self.double_objects();
    }

    fn compute(&self, builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
        let (ty, points_to) = (shadow_type(value.ty()), self.points_to);
        let operand = |index| self.of(builder, value.operand(index));
        match value.opcode() {
            _ if value.kind() == ValueKind::Argument => {
                let function = value.parent();
                if function == builtin::kernel(self.module)
                    || plan::is_item_loop(points_to, function)
                {
                    return self.module.u64(self.of_known(value));
                }
                builder.load(ty, self.passed(builder, Some(value), ty), WORD as u32)
            }
            _ if heaps::is_block(value) => self.of_block(builder, value),
            _ if let Some(object) = points_to::object_made_by(value) => {
                self.module.u64(self.of_address(object))
            }
            _ if let Some(moves) = moves::of(value) => self.assemble(builder, value, &moves),
            Opcode::Load => {
                let from = (value.operand(0), value.alignment());
                self.load(builder, from, ty.store_size(), &points_to.words(value))
            }
            Opcode::Phi => {
                let edge = |(incoming, from)| (self.of(builder, incoming), from);
                let edges: Vec<_> = value.incoming().into_iter().map(edge).collect();
                Builder::before(value).phi(ty, &edges)
            }
            Opcode::Select => {
                let lanes = match value.operand(0).ty().kind() {
                    TypeKind::Vector(_, count) => self.module.int(ty.bits() / count).vector(count),
                    _ => ty,
                };
                let [then, otherwise] =
                    [1, 2].map(|side| builder.cast(Opcode::BitCast, operand(side), lanes));
                builder.cast(Opcode::BitCast, builder.select(value.operand(0), then, otherwise), ty)
            }
            _ if points_to::is_shuffle(value) => {
                let shuffle = builder.copy(value);
                shuffle.set_operand(0, operand(0));
                shuffle
            }
            _ => builder.load(ty, self.passed(builder, None, ty), WORD as u32),
        }
    }

    /// The address through which the shadow of a parameter, or else of the result, passes between
    /// caller and callee.
    fn passed(
        &self,
        builder: &Builder<'m>,
        parameter: Option<Value<'m>>,
        ty: Type<'m>,
    ) -> Value<'m> {
        let all = parameter.map(|it| it.parent().parameters()).unwrap_or_default();
        let earlier = all.into_iter().take_while(|&it| Some(it) != parameter);
        let offset: u64 = earlier.map(|it| it.ty().store_size().next_multiple_of(WORD)).sum();
        let end = self.module.u64(offset + ty.store_size());
        builder.offset(Builtin::CallShadows.call(builder, &[end]), offset)
    }

    /// Makes the callers of `function` pass its parameters' shadows, and makes it return its
    /// result's.
    fn pass_between_calls(&self, function: Value<'m>, calls: &[Value<'m>]) {
        let pass = |at, parameter, value| {
            let builder = Builder::before(at);
            let shadow = self.of(&builder, value);
            builder.store(shadow, self.passed(&builder, parameter, shadow.ty()), WORD as u32);
        };
        if self.plan.results.contains(&function) {
            plan::returns(function).for_each(|it| pass(it, None, it.operand(0)));
        }
        let callers: Vec<_> = self.points_to.callers(function).collect();
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            if self.plan.values.contains(&parameter)
                && !plan::is_item_loop(self.points_to, function)
            {
                for &call in calls.iter().filter(|call| callers.contains(call)) {
                    pass(call, Some(parameter), call.operand(index));
                }
            }
        }
    }

    fn double_objects(&self) {
        let module = self.module;
        let variables = module.definitions().into_iter().flat_map(Value::instructions);
        let mut objects: Vec<_> = module.globals().into_iter().chain(variables).collect();
        objects.retain(|&object| self.plan.objects.contains(&object) && !heaps::is_block(object));
        // Create all the new objects before erasing any, since a tag depends on another object's
        // old size.
        let doubled: Vec<_> = objects.iter().map(|&object| self.doubled(object)).collect();
        objects.into_iter().zip(doubled).for_each(|(old, new)| old.replace(new));
    }

    fn doubled(&self, object: Value<'m>) -> Value<'m> {
        let (module, distance) = (self.module, distance(object));
        match object.opcode() {
            Opcode::Alloca => {
                let ty = module.int(8).array(2 * distance);
                let new = Builder::before(object).alloca(ty, object.alignment().max(WORD as u32));
                for builder in object.lifetime_starts().into_iter().map(Builder::after) {
                    builder.fill_with_zeros(
                        (builder.offset(new, distance), WORD as u32),
                        module.u64(distance),
                    );
                }
                new
            }
            Opcode::Call => {
                let new = Builder::before(object).copy(object);
                new.set_operand(0, module.u64(2 * distance));
                new.set_operand(1, module.u64(object.operand(1).as_u64().unwrap_or(0).max(WORD)));
                new
            }
            _ => {
                let contents = object.initializer().expect("it holds addresses");
                let padding = distance - contents.ty().size();
                let mut bytes = vec![0; (padding + distance) as usize];
                for (at, target, _) in contents.data().unwrap_or_default().addresses {
                    let shadow = self.of_known(target).to_le_bytes();
                    bytes[(padding + at) as usize..][..shadow.len()].copy_from_slice(&shadow);
                }
                let new = module.add_constant(contents, &bytes);
                new.set_alignment(object.alignment().max(WORD as u32));
                new
            }
        }
    }
}
