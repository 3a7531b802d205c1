//! Applies [`split_wide_variables`](crate::adapter::Workarounds::split_wide_variables).

use std::collections::HashSet;

use spirv::{Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, write};

/// Makes each variable that is a 64-bit integer a pair of words. An image only loads and stores those, and has no other
/// phis. Only a traced image has initialisers, which are null. `None` if `module` is cut short.
pub(super) fn split(module: &[u32]) -> Option<Vec<u32>> {
    const FUNCTION: u32 = StorageClass::Function as u32;
    let (header, instructions) = spirv_words::parse(module)?;
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    let [mut word, mut wide, mut pointer] = [None; _];
    let [pair, null, pair_pointer] = [ids.next()?, ids.next()?, ids.next()?];
    let mut variables = HashSet::new();
    for instruction in instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::TypeInt), &[id, 32, _]) => word = Some(id),
            (Some(Op::TypeInt), &[id, 64, _]) => wide = Some(id),
            (Some(Op::TypePointer), &[id, FUNCTION, pointee])
                if let Some(word) = word.filter(|_| wide == Some(pointee) && pointer.is_none()) =>
            {
                pointer = Some(id);
                write(&mut code, Op::TypeVector, &[pair, word, 2]);
                write(&mut code, Op::ConstantNull, &[pair, null]);
                write(&mut code, Op::TypePointer, &[pair_pointer, FUNCTION, pair]);
            }
            (Some(Op::Variable), &[ty, id, class, ref initialiser @ ..]) if pointer == Some(ty) => {
                variables.insert(id);
                let mut operands = vec![pair_pointer, id, class];
                operands.extend(initialiser.first().map(|_| null));
                write(&mut code, Op::Variable, &operands);
                continue;
            }
            (Some(Op::Load), &[ty, id, variable]) if variables.contains(&variable) => {
                let words = ids.next()?;
                write(&mut code, Op::Load, &[pair, words, variable]);
                write(&mut code, Op::Bitcast, &[ty, id, words]);
                continue;
            }
            (Some(Op::Store), &[variable, value]) if variables.contains(&variable) => {
                let words = ids.next()?;
                write(&mut code, Op::Bitcast, &[pair, words, value]);
                write(&mut code, Op::Store, &[variable, words]);
                continue;
            }
            _ => {}
        }
        code.extend(instruction.0);
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::Builder;
    use spirv::FunctionControl;

    use super::*;

    #[test]
    fn only_a_wide_variable_is_accessed_as_a_pair() {
        let mut b = Builder::new();
        let (void, types) = (b.type_void(), [32, 64].map(|bits| b.type_int(bits, 0)));
        let signature = b.type_function(void, []);
        b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        for ty in types {
            let pointer = b.type_pointer(None, StorageClass::Function, ty);
            let variable = b.variable(pointer, None, StorageClass::Function, None);
            let value = b.load(ty, None, variable, None, []).unwrap();
            b.store(variable, value, None, []).unwrap();
        }
        b.ret().and_then(|()| b.end_function()).unwrap();

        let module = rspirv::dr::load_words(split(&b.module().assemble()).unwrap()).unwrap();
        let ops = module.functions[0].blocks[0].instructions.iter().map(|it| it.class.opcode);
        let narrow = [Op::Variable, Op::Load, Op::Store];
        let wide = [Op::Variable, Op::Load, Op::Bitcast, Op::Bitcast, Op::Store, Op::Return];
        assert_eq!(ops.collect::<Vec<_>>(), [&narrow[..], &wide].concat());
    }
}
