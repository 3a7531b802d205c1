//! Patches SPIR-V for MoltenVK, which has SPIRV-Cross translate it to Metal's language.

use spirv::{Decoration, MemoryAccess, Op};
use sycl_hal::spirv_words::{self, ID_BOUND, write};

/// Applies [`copy_loads`](crate::adapter::Workarounds::copy_loads). SPIRV-Cross gives each `OpCopyObject` a variable.
pub(super) fn copy_loads(module: &[u32]) -> Option<Vec<u32>> {
    // Only an access by address is `Aligned`.
    let copied = (MemoryAccess::ALIGNED | MemoryAccess::VOLATILE).bits();
    let (header, instructions) = spirv_words::parse(module)?;
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    for instruction in instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Load), &[ty, id, ref source @ ..])
                if source.get(1).is_some_and(|flags| flags & copied != 0) =>
            {
                let loaded = ids.next()?;
                write(&mut code, Op::Load, &[&[ty, loaded], source].concat());
                write(&mut code, Op::CopyObject, &[ty, id, loaded]);
            }
            _ => code.extend(instruction.0),
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

/// Applies [`plain_sums`](crate::adapter::Workarounds::plain_sums).
pub(super) fn plain_sums(module: &[u32]) -> Option<Vec<u32>> {
    let (header, mut instructions) = spirv_words::parse(module)?;
    instructions.retain(|it| {
        it.op() != Some(Op::Decorate)
            || it.operands().get(1) != Some(&(Decoration::NoContraction as u32))
    });
    Some(header.iter().chain(instructions.iter().flat_map(|it| it.0)).copied().collect())
}

/// Whether `module` has a fence. See [`lacks_fences`](crate::adapter::ShaderProperties::lacks_fences).
pub(super) fn has_fence(module: &[u32]) -> bool {
    let instructions = spirv_words::parse(module).map(|(_, instructions)| instructions);
    instructions.iter().flatten().any(|it| it.op() == Some(Op::MemoryBarrier))
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{Builder, Operand};
    use spirv::FunctionControl;

    use super::*;

    #[test]
    fn only_loads_by_address_and_racing_loads_are_copied() {
        let mut b = Builder::new();
        let word = b.type_int(32, 0);
        let (signature, pointer) = (b.type_function(word, []), b.constant_null(word));
        b.begin_function(word, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let alignment = [Operand::LiteralBit32(4)];
        let used = b.load(word, None, pointer, Some(MemoryAccess::ALIGNED), alignment).unwrap();
        b.load(word, None, pointer, None, []).unwrap();
        b.load(word, None, pointer, Some(MemoryAccess::VOLATILE), []).unwrap();
        b.ret_value(used).and_then(|()| b.end_function()).unwrap();

        let module = rspirv::dr::load_words(copy_loads(&b.module().assemble()).unwrap()).unwrap();
        let code = &module.functions[0].blocks[0].instructions;
        let ops: Vec<_> = code.iter().map(|it| it.class.opcode).collect();
        let (load, copy) = (Op::Load, Op::CopyObject);
        assert_eq!(ops, [load, copy, load, load, copy, Op::ReturnValue]);
        assert_eq!(code[1].result_id, Some(used));
        assert_eq!(code[1].operands, [Operand::IdRef(code[0].result_id.unwrap())]);
        assert!(code[3].result_id.unwrap() < module.header.unwrap().bound);
    }
}
