//! Keeps the element that a work-item owns in registers, if it is a small struct that is updated in place.
//!
//! The element is then loaded at the start and stored at the end, where [`widen`](super::widen) can merge the accesses.
//! LLVM cannot do this, since it must not store to a field on a path that did not.
//!
//! Needs the kernel in one function, and simplified. Leaves no [`Builtin::ElementMemory`], and a variable for SROA in
//! place of each such element.

use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::origin::Access;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, Module, Opcode, Value, common_alignment};

/// A larger element may be mostly untouched.
const LARGEST: u64 = 128;

/// Returns whether any element became a variable.
pub(crate) fn run(module: &Module) -> bool {
    let mut is_changed = false;
    for buffer in Builtin::ElementMemory.calls(module) {
        if let [element] = buffer.users()[..] {
            is_changed |= promote(&Cfg::of(builtin::kernel(module)), element).is_some();
        }
        buffer.replace(buffer.operand(0));
    }
    is_changed
}

/// An access of some of an element's bytes.
struct Field<'m> {
    access: Value<'m>,
    offset: u64,
    size: u64,
    alignment: u32,
    is_written: bool,
}

fn promote<'m>(cfg: &Cfg<'m>, element: Value<'m>) -> Option<()> {
    let (0, terms) = (element.opcode() == Opcode::GetElementPtr).then(|| element.offsets())? else {
        return None;
    };
    let [(_, size @ 8..=LARGEST)] = terms[..] else { return None };
    let (start, joins, mut fields) =
        (cfg.number(element.block())?, cfg.post_dominators(), Vec::new());
    find_fields(element, 0, &mut fields)?;
    let next = |&block: &usize| {
        if let PostDominator::Block(next) = joins[block] { Some(next) } else { None }
    };
    let always: Vec<_> =
        std::iter::successors(Some(start), next).map(|block| cfg.blocks[block]).collect();
    // Storing an element that would have been left alone would double the traffic.
    let is_updated = fields.iter().any(|it| it.is_written && always.contains(&it.access.block()))
        && fields.iter().any(|it| !it.is_written);
    let is_inside =
        fields.iter().all(|it| it.offset.checked_add(it.size).is_some_and(|end| end <= size));
    let ends = ends(cfg, start).filter(|_| is_updated && is_inside)?;

    let (module, kernel) = (element.module(), element.block().function());
    let variable = Builder::at_start(kernel.entry_block()).alloca(module.int(8).array(size), 16);
    element.replace_uses(variable);
    let finish = kernel.append_block();
    for (field, Field { offset, size, alignment, is_written, .. }) in
        fields.iter().map(|it| (it.access, it))
    {
        let copy = |builder: Builder<'m>, to, from| {
            let alignment = common_alignment(u64::from(*alignment).min(16), *offset) as u32;
            builder.copy_bytes(
                [to, from].map(|it| (builder.offset(it, *offset), alignment)),
                module.u64(*size),
                false,
            );
        };
        ["alias.scope", "noalias"].into_iter().for_each(|name| field.remove_metadata(name));
        copy(Builder::after(element), variable, element);
        if *is_written {
            copy(Builder::at_end(finish), element, variable);
        }
    }
    Builder::at_end(finish).ret(None);
    for (from, to) in ends {
        match to {
            Some(to) => from.redirect(to, finish),
            None => {
                from.terminator().erase();
                Builder::at_end(from).jump(finish);
            }
        }
    }
    Some(())
}

/// `None` unless `pointer`, at `offset` in the element, is only accessed, at constant offsets.
fn find_fields<'m>(pointer: Value<'m>, offset: u64, fields: &mut Vec<Field<'m>>) -> Option<()> {
    for access in pointer.users() {
        let Access { read, written } = Access::of(access);
        let (size, alignment) = match access.opcode() {
            Opcode::GetElementPtr => {
                let (constant, terms) = access.offsets();
                find_fields(
                    access,
                    offset.checked_add_signed(constant).filter(|_| terms.is_empty())?,
                    fields,
                )?;
                continue;
            }
            _ if access.ordering().is_some() => return None,
            Opcode::Load => (access.ty().store_size(), access.alignment()),
            Opcode::Store if access.operand(0) != pointer => {
                (access.operand(0).ty().store_size(), access.alignment())
            }
            Opcode::Call if written.is_some() && read != written => (
                access.operand(2).as_u64()?,
                access.argument_alignment(usize::from(written != Some(pointer))),
            ),
            _ => return None,
        };
        (alignment <= 16).then(|| {
            fields.push(Field {
                access,
                offset,
                size,
                alignment,
                is_written: written == Some(pointer),
            })
        })?;
    }
    Some(())
}

/// The blocks after `start` that return, and the edges from there to a block that only returns. `None` if any other edge
/// leaves the blocks that `start` dominates, or returns to it.
fn ends<'m>(cfg: &Cfg<'m>, start: usize) -> Option<Vec<(Block<'m>, Option<Block<'m>>)>> {
    let mut ends = Vec::new();
    for from in (0..cfg.blocks.len()).filter(|&block| cfg.dominates(start, block)) {
        ends.extend(
            (cfg.blocks[from].terminator().opcode() == Opcode::Ret)
                .then_some((cfg.blocks[from], None)),
        );
        for &to in
            cfg.successors[from].iter().filter(|&&to| to == start || !cfg.dominates(start, to))
        {
            let only_returns = cfg.blocks[to].first().is_some_and(|it| it.opcode() == Opcode::Ret);
            only_returns.then(|| ends.push((cfg.blocks[from], Some(cfg.blocks[to]))))?;
        }
    }
    Some(ends)
}
