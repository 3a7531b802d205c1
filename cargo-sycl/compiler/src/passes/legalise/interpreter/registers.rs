//! Gives a register to each value that a region writes or reads.
//!
//! Registers keep their values while compiled code runs, so liveness is that in the whole kernel. In SSA
//! form, taking any free register at each definition, in the order of dominance, needs the fewest.

use std::collections::HashMap;

use super::bytecode::RESERVED_REGISTERS;
use super::region::Region;
use crate::analysis::cfg::Cfg;
use crate::llvm::{Opcode, Value};

pub(super) struct Registers<'m> {
    /// In the order of their definitions, each with its register.
    assigned: Vec<(Value<'m>, u32)>,
    indices: HashMap<Value<'m>, usize>,
}

/// A block that reads a value, with the instruction. There is none for a phi, which reads at the end of
/// the block that the value comes from.
type Read<'m> = (usize, Option<Value<'m>>);

/// The reads of each value that needs a register, in order.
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
        // A definition comes before all places where its value is live, so these are whole in time.
        let mut taken_at_start = vec![Vec::new(); cfg.blocks.len()];
        let mut freed_by = HashMap::<_, Vec<_>>::new();
        // For each block, the latest value that is live at its start, and at its end.
        let [mut enters, mut leaves] = [(); 2].map(|()| vec![usize::MAX; cfg.blocks.len()]);

        for (home, block) in cfg.blocks.iter().enumerate() {
            let mut taken = RegisterSet::default();
            taken_at_start[home].iter().for_each(|&register| _ = taken.insert(register));
            for value in block.instructions() {
                freed_by.remove(&value).into_iter().flatten().for_each(|freed| taken.remove(freed));
                let Some(reads) = reads.get(&value) else { continue };
                let mut choices =
                    registers.preferred(value).into_iter().chain(RESERVED_REGISTERS..);
                let register = choices.find(|&it| taken.insert(it)).expect("they do not end");
                let index = registers.assigned.len();
                registers.indices.insert(value, index);
                registers.assigned.push((value, register));

                let mut pending: Vec<_> = reads.iter().map(|&(block, _)| block).collect();
                reads
                    .iter()
                    .filter(|read| read.1.is_none())
                    .for_each(|read| leaves[read.0] = index);
                while let Some(block) = pending.pop() {
                    if block != home && std::mem::replace(&mut enters[block], index) != index {
                        taken_at_start[block].push(register);
                        cfg.predecessors[block].iter().for_each(|&from| leaves[from] = index);
                        pending.extend(&cfg.predecessors[block]);
                    }
                }
                for &(block, reader) in reads.iter().rev() {
                    if std::mem::replace(&mut leaves[block], index) != index {
                        reader
                            .into_iter()
                            .for_each(|last| freed_by.entry(last).or_default().push(register));
                    }
                }
            }
        }
        registers
    }

    /// The registers in which `value` would save a move to or from a phi.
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

    /// With the reserved ones.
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
