//! Marks the bytes that a variable has no more use for once it is given another variant.
//!
//! rustc stores the variant's fields and then its tag, which looks just like assignments to a struct. So this
//! takes the type, and that is known only of a buffer's elements and of the variables that they are copies of.
//! The bytes keep their values, since `unsafe` code may set a tag by itself.

use std::collections::HashSet;

use super::origins;
use super::tag::Tag;
use crate::analysis::origin::Access;
use crate::bitcode::Index;
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Module, Opcode, Value, ValueKind};
use crate::passes::collect;

/// Each word takes instructions of its own, so a larger enum is left alone.
const LARGEST: u64 = 1024;

/// Needs the calls of the entries collected. Adds calls of [`Builtin::Unused`].
pub(crate) fn mark(module: &mut Module, index: &Index<'_>) -> Result<()> {
    let discriminants = Builtin::ElementType.calls(module).into_iter().map(|it| it.operand(2));
    let missing =
        discriminants.filter(|it| it.kind() == ValueKind::Function && it.is_declaration());
    for name in missing.map(Value::name).collect::<Vec<_>>() {
        if let Some(unit) = index.unit_of(&name) {
            collect::link(module, index.bitcode(unit), &[name])?;
        }
    }

    let mut functions = module.definitions();
    functions.retain(|&it| collect::is_adopted(it) && !index.is_precompiled(&it.name()));
    let instructions: Vec<_> = functions.into_iter().flat_map(Value::instructions).collect();
    let mut choices = Vec::new();
    for element in Builtin::ElementType.calls(module) {
        let size = element.operand(1).as_u64().filter(|&size| size <= LARGEST);
        let discriminant = Some(element.operand(2)).filter(|it| it.kind() == ValueKind::Function);
        let Some((size, tag)) = size.zip(discriminant.and_then(Tag::read_by)) else { continue };
        let objects = of_one_type(element, size, &instructions);
        for &store in instructions.iter().filter(|it| it.opcode() == Opcode::Store) {
            let (base, offset) = store.operand(1).base_and_offset();
            if tag.is_set_by(store, offset)
                && origins::of(base, size).iter().any(|it| objects.contains(it))
            {
                choices.push((store, unused_bytes(store, size)));
            }
        }
    }
    choices.into_iter().for_each(|(store, unused)| mark_after(store, &unused));
    Ok(())
}

/// Leaves no [`Builtin::ElementType`].
pub(crate) fn forget_types(module: &Module) {
    for call in Builtin::ElementType.calls(module) {
        call.replace(call.operand(0));
    }
}

/// The objects that whole copies join to an `element`. A copy may also wrap or unwrap a value, but at the
/// same size both keep their tags in one place.
fn of_one_type<'m>(
    element: Value<'m>,
    size: u64,
    instructions: &[Value<'m>],
) -> HashSet<Value<'m>> {
    let is_copy =
        |it: &&Value<'m>| it.calls_prefix("llvm.memcpy") && it.operand(2).as_u64() == Some(size);
    let ends = |copy: &Value<'m>| [0, 1].map(|end| origins::of(copy.operand(end), size)).concat();
    let mut copies: Vec<_> = instructions.iter().filter(is_copy).map(ends).collect();
    let mut objects = HashSet::from([element]);
    while let Some(at) = copies.iter().position(|ends| ends.iter().any(|it| objects.contains(it))) {
        objects.extend(copies.swap_remove(at));
    }
    objects
}

/// For each byte of the enum whose `tag` is stored, whether the same statement leaves it as it is.
fn unused_bytes(tag: Value<'_>, size: u64) -> Vec<bool> {
    let (variable, _) = tag.operand(1).base_and_offset();
    let mut unused = vec![true; size as usize];
    for write in tag.block().instructions().into_iter().filter(|it| it.location() == tag.location())
    {
        let place = Access::of(write).written.map(Value::base_and_offset);
        let Some((_, start)) = place.filter(|&(base, _)| base == variable) else { continue };
        let length = match write.opcode() {
            Opcode::Store => Some(write.operand(0).ty().store_size()),
            Opcode::Call => write.operand(2).as_u64(),
            _ => None,
        };
        let written = unused.iter_mut().skip(start as usize).take(length.unwrap_or(size) as usize);
        written.for_each(|byte| *byte = false);
    }
    unused
}

fn mark_after(tag: Value<'_>, unused: &[bool]) {
    let (module, builder) = (tag.module(), Builder::after(tag));
    let (variable, _) = tag.operand(1).base_and_offset();
    let mut offset = 0;
    for run in unused.chunks(8).flat_map(|word| word.chunk_by(bool::eq)) {
        if run[0] {
            let (ty, place) = (module.int(8 * run.len() as u32), builder.offset(variable, offset));
            let bytes = builder.resize(builder.load(ty, place, 1), module.int(64));
            builder.store(builder.resize(Builtin::Unused.call(&builder, &[bytes]), ty), place, 1);
        }
        offset += run.len() as u64;
    }
}
