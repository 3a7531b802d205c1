//! Applies [`spill_variables`](crate::adapter::Workarounds::spill_variables).
//!
//! An image writes each phi as a variable, and those make up most of what is live in a large kernel.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{MemoryAccess, Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

use super::long_arrays::LENGTH_IN_MEMORY;
use super::opaque_zero::{Additions, OpaqueZero};

/// The most bytes of variables that stay live in any block. Apple's GPUs have 512 bytes of registers, so the driver would
/// spill any more itself, with a slot for each operand of a phi.
const LIVE_BYTES: u32 = 512;

const FUNCTION: u32 = StorageClass::Function as u32;

/// Makes elements of arrays of those of the entry point's variables that exceed [`LIVE_BYTES`]. `None` if `module` is cut short.
pub(super) fn spill(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let entry = EntryPoint::of(&instructions);
    let spilled = entry.choose();
    let Some(zero) = OpaqueZero::of(&instructions).filter(|_| !spilled.is_empty()) else {
        return Some(module.to_vec());
    };
    let (mut ids, mut additions, mut arrays) =
        (header[ID_BOUND].., Additions::default(), Vec::new());
    let opaque = zero.compute(&mut ids, &mut additions)?;
    let Additions { declarations, start } = &mut additions;
    let (mut id, mut by_type) = (|| ids.next(), BTreeMap::<_, Vec<_>>::new());
    for variable in spilled.values() {
        by_type.entry((variable.ty, variable.pointer)).or_default().push(variable);
    }
    for ((ty, pointer), variables) in by_type {
        let [length, array_type, array_pointer, array] = [id()?, id()?, id()?, id()?];
        let elements = LENGTH_IN_MEMORY.max(variables.len() as u32);
        write(declarations, Op::Constant, &[zero.word, length, elements]);
        write(declarations, Op::TypeArray, &[array_type, ty, length]);
        write(declarations, Op::TypePointer, &[array_pointer, FUNCTION, array_type]);
        write(&mut arrays, Op::Variable, &[array_pointer, array, FUNCTION]);
        // Without an index that is unknown, the driver would make variables of the elements again.
        let [null, unknown] = [id()?, id()?];
        write(declarations, Op::ConstantNull, &[ty, null]);
        write(start, Op::AccessChain, &[pointer, unknown, array, opaque]);
        write(start, Op::Store, &[unknown, null, MemoryAccess::VOLATILE.bits()]);
        for (position, variable) in (0..).zip(variables) {
            let index = id()?;
            write(declarations, Op::Constant, &[zero.word, index, position]);
            write(start, Op::AccessChain, &[pointer, variable.id, array, index]);
            if let Some(value) = variable.initialiser {
                write(start, Op::Store, &[variable.id, value]);
            }
        }
    }

    let mut code = header.to_vec();
    for (position, instruction) in instructions.iter().enumerate() {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Variable), &[_, id, ..]) if spilled.contains_key(&id) => {}
            (Some(Op::Function), _) => {
                code.extend(declarations.drain(..).chain(instruction.0.iter().copied()))
            }
            _ => code.extend(instruction.0),
        }
        if position == entry.last_variable {
            code.extend(arrays.iter().chain(&*start));
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

/// A variable that holds one number or boolean.
struct Variable {
    id: u32,
    ty: u32,
    pointer: u32,
    bytes: u32,
    initialiser: Option<u32>,
    /// The labels of the blocks that load it before any store, and of those that store it.
    reads: Vec<u32>,
    writes: HashSet<u32>,
}

#[derive(Default)]
struct EntryPoint {
    variables: BTreeMap<u32, Variable>,
    /// The position of its last variable of any type.
    last_variable: usize,
    /// By label. A literal of a branch may pass for a label too, which only lengthens a live range.
    predecessors: HashMap<u32, Vec<u32>>,
}

impl EntryPoint {
    fn of(instructions: &[Instruction<'_>]) -> Self {
        let (mut this, mut sizes, mut pointees) = (Self::default(), HashMap::new(), HashMap::new());
        let (mut entry, mut function, mut block) = (None, None, 0);
        for (position, instruction) in instructions.iter().enumerate() {
            match (instruction.op(), instruction.operands()) {
                (Some(Op::EntryPoint), &[_, id, ..]) => entry = Some(id),
                (Some(Op::Function), &[_, id, ..]) => function = Some(id),
                (Some(Op::TypeBool), &[id]) => _ = sizes.insert(id, 2),
                (Some(Op::TypeInt | Op::TypeFloat), &[id, bits @ (32 | 64), ..]) => {
                    sizes.insert(id, bits / 8);
                }
                (Some(Op::TypePointer), &[id, FUNCTION, ty]) => {
                    pointees.extend(sizes.get(&ty).map(|&bytes| (id, (ty, bytes))));
                }
                _ if function != entry => {}
                (Some(Op::Variable), &[pointer, id, FUNCTION, ref initialiser @ ..]) => {
                    this.last_variable = position;
                    if let Some(&(ty, bytes)) = pointees.get(&pointer) {
                        let (initialiser, (reads, writes)) =
                            (initialiser.first().copied(), Default::default());
                        this.variables.insert(
                            id,
                            Variable { id, ty, pointer, bytes, initialiser, reads, writes },
                        );
                    }
                }
                (Some(Op::Label), &[id]) => block = id,
                (Some(Op::Load), &[_, _, from, ..]) => {
                    let variable = this.variables.get_mut(&from);
                    if let Some(variable) = variable.filter(|it| !it.writes.contains(&block)) {
                        variable.reads.push(block);
                    }
                }
                (Some(Op::Store), &[to, ..]) => {
                    this.variables.entry(to).and_modify(|it| _ = it.writes.insert(block));
                }
                (Some(Op::Branch), targets @ [_])
                | (Some(Op::BranchConditional | Op::Switch), [_, targets @ ..]) => {
                    targets
                        .iter()
                        .for_each(|&it| this.predecessors.entry(it).or_default().push(block));
                }
                _ => {}
            }
        }
        this
    }

    /// The variables to spill. Those with short live ranges stay, since they are those of inner loops.
    fn choose(&self) -> BTreeMap<u32, &Variable> {
        let mut ranges: Vec<_> =
            self.variables.values().map(|it| (it, self.live_range(it))).collect();
        ranges.sort_by_key(|(_, blocks)| blocks.len());
        let (mut live, mut spilled) = (HashMap::<u32, u32>::new(), BTreeMap::new());
        for (variable, blocks) in ranges {
            let fits =
                |block| live.get(block).is_none_or(|bytes| bytes + variable.bytes <= LIVE_BYTES);
            if blocks.iter().all(fits) {
                blocks
                    .into_iter()
                    .for_each(|block| *live.entry(block).or_default() += variable.bytes);
            } else {
                spilled.insert(variable.id, variable);
            }
        }
        spilled
    }

    /// The blocks at whose start `variable` is live.
    fn live_range(&self, variable: &Variable) -> HashSet<u32> {
        let (mut blocks, mut pending) = (HashSet::new(), variable.reads.clone());
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                let earlier = self.predecessors.get(&block).into_iter().flatten();
                pending.extend(earlier.filter(|it| !variable.writes.contains(it)));
            }
        }
        blocks
    }
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{self, Builder};
    use spirv::{ExecutionModel, FunctionControl};

    use super::*;

    /// How many variables are spilled if each block loads so many words, which the block before it has stored.
    fn spilled(blocks: &[u32]) -> Result<usize, dr::Error> {
        let mut b = Builder::new();
        let (void, word) = (b.type_void(), b.type_int(32, 0));
        let (pointer, zero) =
            (b.type_pointer(None, StorageClass::Function, word), b.constant_null(word));
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        b.begin_block(None)?;
        let mut declare = |_| b.variable(pointer, None, StorageClass::Function, None);
        let variables: Vec<Vec<_>> =
            blocks.iter().map(|&words| (0..words).map(&mut declare).collect()).collect();
        for carried in variables {
            carried.iter().try_for_each(|&it| b.store(it, zero, None, []))?;
            let next = b.id();
            b.branch(next)?;
            b.begin_block(Some(next))?;
            carried.iter().try_for_each(|&it| b.load(word, None, it, None, []).map(drop))?;
        }
        b.ret().and_then(|()| b.end_function())?;
        let module = b.module().assemble();
        Ok(EntryPoint::of(&spirv_words::parse(&module).unwrap().1).choose().len())
    }

    #[test]
    fn only_what_is_live_at_once_counts() -> Result<(), dr::Error> {
        let most = LIVE_BYTES / 4;
        assert_eq!(spilled(&[most; 5])?, 0);
        assert_eq!(spilled(&[most + 2, 1, most + 30])?, 32);
        Ok(())
    }
}
