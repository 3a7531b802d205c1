//! Where an enum keeps its tag, as `core::mem::discriminant` shows it.

use crate::llvm::{Builder, Opcode, Value, ValueKind};

pub(super) struct Tag<'m> {
    load: Value<'m>,
    /// If the tag lies in a field of one variant, the steps from the load to whether it names another.
    niche_test: Vec<Value<'m>>,
}

impl<'m> Tag<'m> {
    /// `None` unless the function is that of an enum, in one of the two forms that rustc gives it.
    pub(super) fn read_by(discriminant: Value<'m>) -> Option<Self> {
        let [block] = discriminant.blocks()[..] else { return None };
        let result = *block.terminator().operands().first()?;
        let has_niche = result.opcode() == Opcode::Select && result.operand(2).is_constant();
        let (mut value, mut steps) = (if has_niche { result.operand(0) } else { result }, vec![]);
        loop {
            match value.opcode() {
                Opcode::Load => break,
                Opcode::ZExt | Opcode::SExt | Opcode::Trunc | Opcode::PtrToInt => {}
                Opcode::Sub | Opcode::ICmp if has_niche && value.operand(1).is_constant() => {}
                _ => return None,
            }
            steps.extend(has_niche.then_some(value));
            value = value.operand(0);
        }
        steps.reverse();
        let is_in_enum = value.operand(0).base_and_offset().0.kind() == ValueKind::Argument;
        is_in_enum.then_some(Self { load: value, niche_test: steps })
    }

    /// Whether `store`, at this `offset` in such an enum, chooses a variant. No field's value does.
    pub(super) fn is_set_by(&self, store: Value<'m>, offset: i64) -> bool {
        let tag = store.operand(0);
        if offset != self.load.operand(0).base_and_offset().1
            || tag.ty() != self.load.ty()
            || !matches!(tag.kind(), ValueKind::Int | ValueKind::Zero)
        {
            return false;
        }
        // The builder folds constants, and so adds nothing.
        let builder = Builder::before(store);
        let apply = |value, step: &Value<'m>| match step.opcode() {
            Opcode::ICmp => builder.compare(step.int_predicate(), value, step.operand(1)),
            Opcode::Sub => builder.binary(Opcode::Sub, value, step.operand(1)),
            cast => builder.cast(cast, value, step.ty()),
        };
        self.niche_test.is_empty() || self.niche_test.iter().fold(tag, apply).as_u64() == Some(1)
    }
}
