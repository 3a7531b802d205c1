//! Finds the instructions that need a run-time check, and the values and objects that those checks
//! need shadows for.

use std::collections::{HashMap, HashSet};

use super::{dereferenced_by, heaps};
use crate::analysis::origin::Access;
use crate::analysis::points_to::{self, AbstractWord, HostMemory, Object, PointsTo, moves};
use crate::ir::builtin::Builtin;
use crate::llvm::{Module, Opcode, Value, ValueKind};

#[derive(Default)]
pub(super) struct Plan<'m> {
    /// The instructions that may dereference a host address.
    pub(super) dereferences: HashSet<Value<'m>>,
    /// The stores and copies that may write a device address to a buffer.
    pub(super) escapes: HashSet<Value<'m>>,
    /// The instructions that may use or free a block of another's heap.
    pub(super) foreign_uses: HashSet<Value<'m>>,
    /// The values that have shadows. A function stands for its address.
    pub(super) values: HashSet<Value<'m>>,
    /// The functions whose results have shadows.
    pub(super) results: HashSet<Value<'m>>,
    /// The objects that have shadows.
    pub(super) objects: HashSet<Value<'m>>,
    /// The instructions that may write to those objects, or resize them.
    pub(super) writes: HashSet<Value<'m>>,
}

impl<'m> Plan<'m> {
    pub(super) fn of(module: &'m Module, points_to: &PointsTo<'m>) -> Self {
        let mut planner = Planner {
            points_to,
            plan: Self::default(),
            writers: HashMap::new(),
            pending: Vec::new(),
        };
        let (mut escapes, exposed) = (Vec::new(), heaps::exposed(module, points_to));
        for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
            for (pointer, _) in dereferenced_by(instruction) {
                if points_to.pointer(pointer).may_be_from_host {
                    planner.plan.dereferences.insert(instruction);
                    planner.need_pointer(pointer);
                }
            }
            let accessed = Access::of(instruction).pointers();
            for pointer in accessed.chain(heaps::freed_by(instruction)) {
                if heaps::blocks(&points_to.pointer(pointer)).any(|it| exposed.contains(&it)) {
                    planner.plan.foreign_uses.insert(instruction);
                    planner.need_pointer(pointer);
                }
            }
            if Builtin::called_by(instruction) == Some(Builtin::HeapResize) {
                for block in heaps::blocks(&points_to.pointer(instruction)) {
                    planner.writers.entry(block).or_default().push(instruction);
                }
            }
            let Some(to) = Access::of(instruction).written else { continue };
            for object in points_to.pointer(to).objects() {
                match object {
                    // Atomics hold only numbers and raw pointers, which safe code cannot
                    // dereference.
                    _ if instruction.ordering().is_some() => {}
                    Object::Allocation(own) => {
                        planner.writers.entry(own).or_default().push(instruction)
                    }
                    Object::Host(HostMemory::Elements)
                        if writes_addresses(points_to, instruction) =>
                    {
                        escapes.push(instruction);
                    }
                    _ => {}
                }
            }
        }
        planner.plan.escapes.extend(&escapes);
        planner.pending.extend(escapes.into_iter().map(ShadowRequest::Write));
        while let Some(need) = planner.pending.pop() {
            match need {
                ShadowRequest::Value(value) => planner.value(value),
                ShadowRequest::Write(write) => planner.write(write),
            }
        }
        planner.plan
    }

    pub(super) fn is_empty(&self) -> bool {
        self.dereferences.is_empty() && self.escapes.is_empty() && self.foreign_uses.is_empty()
    }
}

/// The object that `pointer` must point into, if that gives its tag. The tag of a block depends on who allocated it.
pub(super) fn known_object<'m>(points_to: &PointsTo<'m>, pointer: Value<'m>) -> Option<Object<'m>> {
    let word = points_to.pointer(pointer);
    word.only_object().filter(|_| heaps::blocks(&word).next().is_none())
}

pub(super) fn writes_addresses<'m>(points_to: &PointsTo<'m>, write: Value<'m>) -> bool {
    points_to.written(write).iter().any(AbstractWord::has_addresses)
}

/// Whether `function` is the body of an item loop. Its parameter is the address of a variable.
pub(super) fn is_item_loop<'m>(points_to: &PointsTo<'m>, function: Value<'m>) -> bool {
    points_to.callers(function).any(|call| Builtin::called_by(call) == Some(Builtin::ItemLoop))
}

/// A worklist entry: something that needs a shadow, and whose sources are not yet visited.
enum ShadowRequest<'m> {
    Value(Value<'m>),
    Write(Value<'m>),
}

struct Planner<'f, 'm> {
    points_to: &'f PointsTo<'m>,
    plan: Plan<'m>,
    writers: HashMap<Value<'m>, Vec<Value<'m>>>,
    pending: Vec<ShadowRequest<'m>>,
}

impl<'m> Planner<'_, 'm> {
    fn need(&mut self, value: Value<'m>) {
        let has_addresses = self.points_to.words(value).iter().any(AbstractWord::has_addresses);
        if has_addresses && self.plan.values.insert(value) {
            self.pending.push(ShadowRequest::Value(value));
        }
    }

    fn need_pointer(&mut self, pointer: Value<'m>) {
        if known_object(self.points_to, pointer).is_none() {
            self.need(pointer);
        }
    }

    /// Requests shadows for the memory that `pointer` points to.
    fn need_memory(&mut self, pointer: Value<'m>) {
        self.need_pointer(pointer);
        for object in self.points_to.pointer(pointer).objects() {
            let Object::Allocation(object) = object else { continue };
            // A later check rejects any mutable static.
            let is_data = object.is_instruction() || object.is_immutable();
            if is_data
                && self.points_to.may_hold_addresses(object)
                && self.plan.objects.insert(object)
            {
                let writes = self.writers.remove(&object).unwrap_or_default().into_iter();
                let new = writes.filter(|&write| self.plan.writes.insert(write));
                self.pending.extend(new.map(ShadowRequest::Write));
            }
        }
    }

    fn write(&mut self, write: Value<'m>) {
        if let Some(resized) = heaps::freed_by(write) {
            return self.need_pointer(resized);
        }
        let Access { read, written } = Access::of(write);
        written.into_iter().for_each(|to| self.need_pointer(to));
        if writes_addresses(self.points_to, write) {
            match read {
                Some(from) => self.need_memory(from),
                None => self.need(write.operand(0)),
            }
        }
    }

    fn value(&mut self, value: Value<'m>) {
        let points_to = self.points_to;
        match value.opcode() {
            _ if value.kind() == ValueKind::Argument => self.parameter(value),
            _ if let Some(moves) = moves::of(value) => {
                moves.into_iter().for_each(|it| self.need(it.source));
            }
            Opcode::Load => self.need_memory(value.operand(0)),
            Opcode::Phi => value.operands().into_iter().for_each(|incoming| self.need(incoming)),
            Opcode::Select => [1, 2].into_iter().for_each(|side| self.need(value.operand(side))),
            Opcode::Call if points_to::is_shuffle(value) => self.need(value.operand(0)),
            Opcode::Call => {
                for function in points_to.callees(value) {
                    if self.plan.results.insert(function) {
                        returns(function).for_each(|it| self.need(it.operand(0)));
                    }
                }
            }
            _ => {}
        }
    }

    fn parameter(&mut self, parameter: Value<'m>) {
        let (points_to, function) = (self.points_to, parameter.parent());
        if is_item_loop(points_to, function) {
            // All the variables passed here have one type, so once each has a shadow their
            // addresses have the same tag.
            return self.need_memory(parameter);
        }
        for call in points_to.callers(function) {
            let pairs = function.parameters().into_iter().zip(call.arguments());
            pairs.filter(|&(it, _)| it == parameter).for_each(|(_, argument)| self.need(argument));
        }
    }
}

pub(super) fn returns(function: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let ends = function.blocks().into_iter().map(|block| block.terminator());
    ends.filter(|end| end.opcode() == Opcode::Ret)
}
