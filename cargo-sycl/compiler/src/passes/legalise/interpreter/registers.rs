//! The bytecode's register allocator, for each value that a region defines or uses.
//!
//! Registers keep their values while compiled code runs, so liveness is computed over the whole kernel. In SSA form it
//! is optimal to visit definitions in dominance order and give each any free register.

use std::collections::HashMap;

use super::bytecode::RESERVED_REGISTERS;
use super::region::Region;
use crate::analysis::cfg::Cfg;
use crate::llvm::{Opcode, Value};

pub(super) struct Registers<'m> {
    /// Each value with its register, in order of definition.
    assigned: Vec<(Value<'m>, u32)>,
    indices: HashMap<Value<'m>, usize>,
}

/// A use: its block and its instruction. A phi has no instruction here, since its use is at the end of the incoming
/// block.
type Read<'m> = (usize, Option<Value<'m>>);

/// The uses of each value that needs a register, in program order.
fn reads<'m>(cfg: &Cfg<'m>, region: &Region<'m>) -> HashMap<Value<'m>, Vec<Read<'m>>> {
    let mut reads = HashMap::<_, Vec<_>>::new();
    for (number, &block) in cfg.blocks.iter().enumerate() {
        let is_inside = region.has(block);
        let mut add = |value: Value<'m>, read| {
            if value.is_instruction() && (is_inside || region.defines(value)) {
                reads.entry(value).or_default().extend(read);
            }
        };
        for reader in block.instructions() {
            if reader.opcode() == Opcode::Phi {
                for (value, from) in reader.incoming() {
                    add(value, cfg.number(from).map(|from| (from, None)));
                }
            } else {
                reader.operands().into_iter().for_each(|v| add(v, Some((number, Some(reader)))));
            }
        }
    }
    reads
}

impl<'m> Registers<'m> {
    pub(super) fn allocate(cfg: &Cfg<'m>, region: &Region<'m>) -> Self {
        let reads = reads(cfg, region);
        let mut registers = Self { assigned: Vec::new(), indices: HashMap::new() };
        // A definition dominates its live range, so these are complete by the time that they are read.
        let mut taken_at_start = vec![Vec::new(); cfg.blocks.len()];
        let mut freed_by = HashMap::<_, Vec<_>>::new();
        // For each block, the most recently allocated value that is live-in, and the one that is live-out.
        let [mut live_in, mut live_out] = [(); 2].map(|()| vec![usize::MAX; cfg.blocks.len()]);

        for (home, block) in cfg.blocks.iter().enumerate() {
            let mut taken = RegisterSet::default();
            taken_at_start[home].iter().for_each(|&register| _ = taken.insert(register));
            for value in block.instructions() {
                freed_by.remove(&value).into_iter().flatten().for_each(|freed| taken.remove(freed));
                let Some(reads) = reads.get(&value) else { continue };
                let mut choices =
                    registers.preferred(value).into_iter().chain(RESERVED_REGISTERS..);
                let register = choices
                    .find(|&it| taken.insert(it))
                    .expect("the range of registers is unbounded");
                let index = registers.assigned.len();
                registers.indices.insert(value, index);
                registers.assigned.push((value, register));

                let mut pending: Vec<_> = reads.iter().map(|&(block, _)| block).collect();
                reads
                    .iter()
                    .filter(|read| read.1.is_none())
                    .for_each(|read| live_out[read.0] = index);
                while let Some(block) = pending.pop() {
                    if block != home && std::mem::replace(&mut live_in[block], index) != index {
                        taken_at_start[block].push(register);
                        cfg.predecessors[block].iter().for_each(|&from| live_out[from] = index);
                        pending.extend(&cfg.predecessors[block]);
                    }
                }
                for &(block, reader) in reads.iter().rev() {
                    if std::mem::replace(&mut live_out[block], index) != index {
                        reader
                            .into_iter()
                            .for_each(|last| freed_by.entry(last).or_default().push(register));
                    }
                }
            }
        }
        registers
    }

    /// The registers that would coalesce `value` with a phi that uses it or, if it is a phi, with an operand.
    fn preferred(&self, value: Value<'m>) -> Vec<u32> {
        let is_phi = |value: &Value<'m>| value.opcode() == Opcode::Phi;
        let sources = Some(value).filter(is_phi).into_iter().flat_map(Value::operands);
        let partners = value.users().into_iter().filter(is_phi).chain(sources);
        partners.filter_map(|partner| self.of(partner)).collect()
    }

    pub(super) fn of(&self, value: Value<'m>) -> Option<u32> {
        self.indices.get(&value).map(|&index| self.assigned[index].1)
    }

    pub(super) fn assigned(&self) -> &[(Value<'m>, u32)] {
        &self.assigned
    }

    /// The number of registers, including the reserved ones.
    pub(super) fn count(&self) -> u32 {
        self.assigned.iter().map(|&(_, register)| register + 1).fold(RESERVED_REGISTERS, u32::max)
    }
}

#[derive(Default)]
struct RegisterSet(Vec<bool>);

impl RegisterSet {
    /// Returns whether it was absent.
    fn insert(&mut self, register: u32) -> bool {
        let index = register as usize;
        self.0.resize(self.0.len().max(index + 1), false);
        !std::mem::replace(&mut self.0[index], true)
    }

    fn remove(&mut self, register: u32) {
        self.0[register as usize] = false;
    }
}
