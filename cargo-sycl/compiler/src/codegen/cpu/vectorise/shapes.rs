//! Which values differ between lanes in a known way, and where lanes may be apart.

use std::collections::{BTreeMap, HashMap};

use super::order::{Order, Position, Step};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value, ValueKind};

/// What a value gains from each lane to the next, wrapping as its type does: zero if it is *uniform*, and
/// `None` if the lanes have nothing to do with each other.
pub(super) type Stride = Option<i64>;

pub(super) struct Shapes<'m> {
    strides: HashMap<Value<'m>, Stride>,
    /// For each position, whether lanes may gather there by several edges or in several turns of a loop.
    pub(super) mixes: Vec<bool>,
    /// For each position, whether all the lanes of the block's parent come there if any does. At the end
    /// of a loop, whether its lanes all leave in the same turn.
    pub(super) is_whole: Vec<bool>,
}

impl<'m> Shapes<'m> {
    /// Starts from the hope that all is uniform, and gives up what turns out not to be.
    pub(super) fn of(cfg: &Cfg<'m>, order: &Order) -> Self {
        let positions = order.steps.len() + 1;
        let (mixes, is_whole) = (vec![false; positions], vec![true; positions]);
        let mut shapes = Self { strides: HashMap::new(), mixes, is_whole };
        let blocks = cfg.blocks.iter().zip(&order.nodes).filter(|(_, node)| !node.fails);
        let code: Vec<_> = blocks.map(|(block, node)| (block.instructions(), node)).collect();
        loop {
            let mut changed = false;
            for (instructions, node) in &code {
                let mixes =
                    shapes.mixes[node.position] || node.repeat.is_some_and(|at| shapes.mixes[at]);
                for &instruction in instructions {
                    let old = shapes.strides.get(&instruction).copied();
                    if old != Some(None) {
                        let new = shapes.infer(instruction, mixes);
                        let new = new.filter(|_| old.is_none_or(|old| old == new));
                        changed |= shapes.strides.insert(instruction, new) != Some(new);
                    }
                }
            }
            if !changed {
                return shapes;
            }
            shapes.follow_lanes(cfg, order);
        }
    }

    pub(super) fn stride(&self, value: Value<'m>) -> Stride {
        self.strides.get(&value).copied().unwrap_or(Some(0))
    }

    /// Whether every lane of the run is in `block` whenever any is.
    pub(super) fn has_all_lanes(&self, order: &Order, mut block: usize) -> bool {
        let mut is_in_loop = true;
        loop {
            let node = &order.nodes[block];
            let in_step = !is_in_loop || node.repeat.is_none_or(|at| self.is_whole[at]);
            if block == 0 || !in_step || !self.is_whole[node.position] {
                return block == 0;
            }
            (block, is_in_loop) = (node.parent, !node.follows_loop);
        }
    }

    fn infer(&self, instruction: Value<'m>, mixes: bool) -> Stride {
        let stride = |operand| self.stride(operand);
        let is_uniform = |operand| stride(operand) == Some(0);
        match (instruction.opcode(), Builtin::called_by(instruction)) {
            (Opcode::Phi, _) if mixes => None,
            (Opcode::Phi, _) => {
                let is_known = |value: &Value<'m>| match value.kind() {
                    ValueKind::Instruction => self.strides.contains_key(value),
                    kind => kind != ValueKind::Undefined,
                };
                let mut strides = instruction.operands().into_iter().filter(is_known).map(stride);
                let first = strides.next().unwrap_or(Some(0));
                first.filter(|_| strides.all(|other| other == first))
            }
            (Opcode::AtomicRmw | Opcode::AtomicCmpXchg, _) => None,
            (_, Some(Builtin::PacketLane)) => Some(1),
            (_, Some(Builtin::Ballot | Builtin::CountLanes | Builtin::Agreed)) => Some(0),
            (_, Some(Builtin::Shuffle)) if is_uniform(instruction.operand(1)) => Some(0),
            _ if instruction.operands().into_iter().all(is_uniform) => Some(0),
            _ => linear(instruction, stride),
        }
    }

    /// Works out, step by step, at which later positions lanes may be waiting at the same time.
    fn follow_lanes(&mut self, cfg: &Cfg<'m>, order: &Order) {
        let mut apart = Apart(vec![BTreeMap::new(); self.mixes.len()]);
        for (position, &step) in order.steps.iter().enumerate() {
            let waiting = apart.0[position].split_off(&(position + 1));
            match step {
                Step::Enter(block) => {
                    let parent = order.nodes[order.nodes[block].parent].position;
                    self.is_whole[position] = waiting.values().all(|&cause| cause < parent);
                    let targets = order.targets(cfg, block);
                    for &target in &targets {
                        self.mixes[target] |= waiting.contains_key(&target);
                        waiting.iter().for_each(|(&other, &cause)| apart.add(target, other, cause));
                    }
                    if let [first, second] = targets[..]
                        && self.stride(cfg.blocks[block].terminator().operand(0)) != Some(0)
                    {
                        apart.add(first, second, position);
                    }
                }
                Step::Repeat(header) => {
                    let node = &order.nodes[header];
                    let exits = || node.exits.iter().map(|&exit| order.nodes[exit].position);
                    self.is_whole[position] = !exits().any(|exit| waiting.contains_key(&exit));
                    for exit in exits().filter(|_| !self.is_whole[position]) {
                        self.mixes[exit] = true;
                        exits().for_each(|other| apart.add(exit, other, node.position));
                    }
                }
                Step::Leave(_) => {}
            }
        }
    }
}

/// For each position, the others where lanes may be waiting too, and the latest step that parted them.
struct Apart(Vec<BTreeMap<Position, Position>>);

impl Apart {
    fn add(&mut self, one: Position, other: Position, cause: Position) {
        if one != other {
            let latest = self.0[one.min(other)].entry(one.max(other)).or_default();
            *latest = cause.max(*latest);
        }
    }
}

/// The stride of a sum, a multiple or an address, from those of its operands. It holds however they wrap.
pub(super) fn linear<'m>(instruction: Value<'m>, stride: impl Fn(Value<'m>) -> Stride) -> Stride {
    use Opcode::*;
    let of = |index| stride(instruction.operand(index));
    let constant = |index| instruction.operand(index).as_i64();
    let is_wide = |value: Value<'_>| value.ty().bits() == 64;
    let sum = match instruction.opcode() {
        Add => of(0)?.wrapping_add(of(1)?),
        Or if instruction.is_disjoint() => of(0)?.wrapping_add(of(1)?),
        Sub => of(0)?.wrapping_sub(of(1)?),
        Mul => of(0)?.wrapping_mul(constant(1)?),
        Shl => of(0)?.checked_shl(constant(1)?.try_into().ok()?)?,
        Trunc | Freeze => of(0)?,
        PtrToInt | IntToPtr if is_wide(instruction.operand(0)) => of(0)?,
        Select if of(0) == Some(0) && of(1) == of(2) => of(1)?,
        GetElementPtr => {
            instruction.offsets().1.into_iter().try_fold(of(0)?, |sum, (index, scale)| {
                let stride = stride(index).filter(|&stride| stride == 0 || is_wide(index))?;
                Some(sum.wrapping_add(stride.wrapping_mul(scale.cast_signed())))
            })?
        }
        _ => return None,
    };
    let bits = instruction.ty().bits();
    (bits > 1).then(|| sum << (64 - bits) >> (64 - bits))
}
