//! Applies [`lengthen_arrays`](crate::adapter::Workarounds::lengthen_arrays).

use std::collections::{HashMap, HashSet};

use spirv::{MemoryAccess, Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

/// So many words exceed a work-item's registers, so Mesa keeps the array in memory if it is indexed at run time.
pub(super) const LENGTH_IN_MEMORY: u32 = 200;

const FUNCTION: u32 = StorageClass::Function as u32;

/// Gives each private array at least that length. `None` if `module` is cut short.
pub(super) fn lengthen(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let pointee = |it: &Instruction<'_>| match (it.op(), it.operands()) {
        (Some(Op::TypePointer), &[id, FUNCTION, ty]) => Some((id, ty)),
        _ => None,
    };
    let pointees: HashMap<_, _> = instructions.iter().filter_map(pointee).collect();
    let private: HashSet<_> = pointees.values().collect();
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    let (mut short, mut lengthened, mut accesses) = (HashMap::new(), HashMap::new(), Vec::new());
    for instruction in instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Constant), &[ty, id, value]) if value < LENGTH_IN_MEMORY => {
                _ = short.insert(id, ty)
            }
            (Some(Op::TypeArray), &[id, element, length])
                if private.contains(&id)
                    && let Some(&word) = short.get(&length) =>
            {
                let [length, last, pointer] = [ids.next()?, ids.next()?, ids.next()?];
                write(&mut code, Op::Constant, &[word, length, LENGTH_IN_MEMORY]);
                write(&mut code, Op::Constant, &[word, last, LENGTH_IN_MEMORY - 1]);
                write(&mut code, Op::TypeArray, &[id, element, length]);
                write(&mut code, Op::TypePointer, &[pointer, FUNCTION, element]);
                lengthened.insert(id, [element, last, pointer]);
                continue;
            }
            (Some(Op::Variable), &[ty, id, ..]) => {
                // Mesa would shorten it again, to the last element that is both read and written.
                if let Some(&[element, last, pointer]) =
                    pointees.get(&ty).and_then(|it| lengthened.get(it))
                {
                    let (at, value, volatile) =
                        (ids.next()?, ids.next()?, MemoryAccess::VOLATILE.bits());
                    write(&mut accesses, Op::AccessChain, &[pointer, at, id, last]);
                    write(&mut accesses, Op::Load, &[element, value, at, volatile]);
                    write(&mut accesses, Op::Store, &[at, value, volatile]);
                }
            }
            _ => code.append(&mut accesses),
        }
        code.extend(instruction.0);
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}
