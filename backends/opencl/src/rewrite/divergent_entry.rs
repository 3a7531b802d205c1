//! Applies [`Workarounds::divergent_entry`](crate::workarounds::Workarounds::divergent_entry).

use std::ops::RangeFrom;

use spirv::{BuiltIn, Decoration, Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

/// The operands of the decoration that makes a variable the local id.
const LOCAL_ID: [u32; 2] = [Decoration::BuiltIn as u32, BuiltIn::LocalInvocationId as u32];

/// Starts the kernel with `if local_id(0) > u32::MAX { return }`. `None` if `module` is cut short.
pub(super) fn add(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let mut globals = Globals { old: &instructions, new: Vec::new(), ids: header[ID_BOUND].. };
    let boolean = globals.ty(Op::TypeBool, &[])?;
    let long = globals.ty(Op::TypeInt, &[64, 0])?;
    let vector = globals.ty(Op::TypeVector, &[long, 3])?;
    let (local_id, is_new) = globals.local_id(vector)?;
    let mut id = || globals.ids.next();
    let [bound, entry, ids, x, is_beyond, exit] = [id()?, id()?, id()?, id()?, id()?, id()?];
    write(&mut globals.new, Op::Constant, &[long, bound, u32::MAX, 0]);

    let after = |start: usize, is_found: &dyn Fn(Instruction<'_>) -> bool| {
        Some(start + instructions[start..].iter().position(|&it| is_found(it))?)
    };
    let entry_point = after(0, &|it| it.op() == Some(Op::EntryPoint))?;
    let kernel = instructions[entry_point].operands().get(1)?;
    let type_ops = Op::TypeVoid as u32..=Op::TypeFunction as u32;
    let types = after(0, &|it| it.op().is_some_and(|op| type_ops.contains(&(op as u32))))?;
    let functions = after(types, &|it| it.op() == Some(Op::Function))?;
    let start = after(functions, &|it| {
        it.op() == Some(Op::Function) && it.operands().get(1) == Some(kernel)
    })?;
    let label = after(start, &|it| it.op() == Some(Op::Label))?;
    let body = after(label + 1, &|it| it.op() != Some(Op::Variable))?;
    // The code keeps its label, which a phi may name.
    let old_entry = *instructions[label].operands().first()?;

    let mut code = header.to_vec();
    for (index, instruction) in instructions.iter().enumerate() {
        if index == types && is_new {
            write(&mut code, Op::Decorate, &[&[local_id], &LOCAL_ID[..]].concat());
        }
        if index == functions {
            code.extend(&globals.new);
        }
        if index == body {
            write(&mut code, Op::Load, &[vector, ids, local_id]);
            write(&mut code, Op::CompositeExtract, &[long, x, ids, 0]);
            write(&mut code, Op::UGreaterThan, &[boolean, is_beyond, x, bound]);
            write(&mut code, Op::BranchConditional, &[is_beyond, exit, old_entry]);
            write(&mut code, Op::Label, &[exit]);
            write(&mut code, Op::Return, &[]);
            write(&mut code, Op::Label, &[old_entry]);
        }
        if index == entry_point && is_new {
            write(&mut code, Op::EntryPoint, &[instruction.operands(), &[local_id]].concat());
        } else if index == label {
            write(&mut code, Op::Label, &[entry]);
        } else {
            code.extend(instruction.0);
        }
    }
    code[ID_BOUND] = globals.ids.start;
    Some(code)
}

/// Finds a module's declarations, and adds those that it lacks.
struct Globals<'a> {
    old: &'a [Instruction<'a>],
    new: Vec<u32>,
    ids: RangeFrom<u32>,
}

impl Globals<'_> {
    fn ty(&mut self, op: Op, operands: &[u32]) -> Option<u32> {
        let mut declared = self.old.iter().filter(|it| it.op() == Some(op));
        if let Some(found) = declared.find(|it| it.operands().get(1..) == Some(operands)) {
            return Some(found.operands()[0]);
        }
        let id = self.ids.next()?;
        write(&mut self.new, op, &[&[id], operands].concat());
        Some(id)
    }

    /// The variable `LocalInvocationId`, and whether it is new.
    fn local_id(&mut self, vector: u32) -> Option<(u32, bool)> {
        let mut decorations = self.old.iter().filter(|it| it.op() == Some(Op::Decorate));
        if let Some(found) = decorations.find(|it| it.operands().get(1..) == Some(&LOCAL_ID)) {
            return Some((found.operands()[0], false));
        }
        let class = StorageClass::Input as u32;
        let (pointer, id) = (self.ty(Op::TypePointer, &[class, vector])?, self.ids.next()?);
        write(&mut self.new, Op::Variable, &[pointer, id, class]);
        Some((id, true))
    }
}
