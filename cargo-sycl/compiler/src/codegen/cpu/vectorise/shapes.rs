//! Divergence analysis for the vectoriser: which values are uniform, affine or varying, and where only some lanes may
//! be active.

use std::collections::{BTreeMap, HashMap};

use super::order::{Order, Position, Step};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value, ValueKind};

/// The difference between a value in one lane and in the next, wrapping as its type does. It is zero if the value is
/// *uniform*, and `None` if it is *varying*.
pub(super) type Stride = Option<i64>;

pub(super) struct Shapes<'m> {
    strides: HashMap<Value<'m>, Stride>,
    /// For each position, whether lanes may arrive by different edges or in different iterations of a loop.
    pub(super) is_divergent_join: Vec<bool>,
    /// For each position, whether all the lanes of the block's parent arrive if any does. At the end of a loop, whether
    /// its lanes all exit in the same iteration.
    pub(super) is_all_or_none: Vec<bool>,
}

impl<'m> Shapes<'m> {
    /// Optimistically assumes that everything is uniform, and iterates to a fixed point.
    pub(super) fn of(cfg: &Cfg<'m>, order: &Order) -> Self {
        let positions = order.steps.len() + 1;
        let (is_divergent_join, is_all_or_none) = (vec![false; positions], vec![true; positions]);
        let mut shapes = Self { strides: HashMap::new(), is_divergent_join, is_all_or_none };
        let blocks = cfg.blocks.iter().zip(&order.nodes).filter(|(_, node)| !node.fails);
        let code: Vec<_> = blocks.map(|(block, node)| (block.instructions(), node)).collect();
        loop {
            let mut changed = false;
            for (instructions, node) in &code {
                let is_divergent_join = shapes.is_divergent_join[node.position]
                    || node.repeat.is_some_and(|at| shapes.is_divergent_join[at]);
                for &instruction in instructions {
                    let old = shapes.strides.get(&instruction).copied();
                    if old != Some(None) {
                        let new = shapes.infer(instruction, is_divergent_join);
                        let new = new.filter(|_| old.is_none_or(|old| old == new));
                        changed |= shapes.strides.insert(instruction, new) != Some(new);
                    }
                }
            }
            if !changed {
                return shapes;
            }
            shapes.propagate_divergence(cfg, order);
        }
    }

    pub(super) fn stride(&self, value: Value<'m>) -> Stride {
        self.strides.get(&value).copied().unwrap_or(Some(0))
    }

    /// Whether every lane of the packet is active in `block` whenever any is.
    pub(super) fn has_all_lanes(&self, order: &Order, mut block: usize) -> bool {
        let mut is_in_loop = true;
        loop {
            let node = &order.nodes[block];
            let in_step = !is_in_loop || node.repeat.is_none_or(|at| self.is_all_or_none[at]);
            if block == 0 || !in_step || !self.is_all_or_none[node.position] {
                return block == 0;
            }
            (block, is_in_loop) = (node.parent, !node.follows_loop);
        }
    }

    fn infer(&self, instruction: Value<'m>, is_divergent_join: bool) -> Stride {
        let stride = |operand| self.stride(operand);
        let is_uniform = |operand| stride(operand) == Some(0);
        match (instruction.opcode(), Builtin::called_by(instruction)) {
            (Opcode::Phi, _) if is_divergent_join => None,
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
            (_, Some(Builtin::Ballot | Builtin::CountLanes | Builtin::AssumeUniform)) => Some(0),
            (_, Some(Builtin::Shuffle)) if is_uniform(instruction.operand(1)) => Some(0),
            _ if instruction.operands().into_iter().all(is_uniform) => Some(0),
            _ => linear(instruction, stride),
        }
    }

    /// Propagates divergence along the order: finds the pairs of later positions at which lanes may be pending at the
    /// same time.
    fn propagate_divergence(&mut self, cfg: &Cfg<'m>, order: &Order) {
        let mut divergence = Divergence(vec![BTreeMap::new(); self.is_divergent_join.len()]);
        for (position, &step) in order.steps.iter().enumerate() {
            let pending = divergence.0[position].split_off(&(position + 1));
            match step {
                Step::Enter(block) => {
                    let parent = order.nodes[order.nodes[block].parent].position;
                    self.is_all_or_none[position] = pending.values().all(|&cause| cause < parent);
                    let targets = order.targets(cfg, block);
                    for &target in &targets {
                        self.is_divergent_join[target] |= pending.contains_key(&target);
                        pending
                            .iter()
                            .for_each(|(&other, &cause)| divergence.add(target, other, cause));
                    }
                    if let [first, second] = targets[..]
                        && self.stride(cfg.blocks[block].terminator().operand(0)) != Some(0)
                    {
                        divergence.add(first, second, position);
                    }
                }
                Step::Repeat(header) => {
                    let node = &order.nodes[header];
                    let exits = || node.exits.iter().map(|&exit| order.nodes[exit].position);
                    self.is_all_or_none[position] =
                        !exits().any(|exit| pending.contains_key(&exit));
                    for exit in exits().filter(|_| !self.is_all_or_none[position]) {
                        self.is_divergent_join[exit] = true;
                        exits().for_each(|other| divergence.add(exit, other, node.position));
                    }
                }
                Step::Leave(_) => {}
            }
        }
    }
}

/// For each position, the later ones at which lanes may be pending too, each with the latest step at which they
/// diverged.
struct Divergence(Vec<BTreeMap<Position, Position>>);

impl Divergence {
    fn add(&mut self, one: Position, other: Position, cause: Position) {
        if one != other {
            let latest = self.0[one.min(other)].entry(one.max(other)).or_default();
            *latest = cause.max(*latest);
        }
    }
}

/// The stride of a sum, a constant multiple or an address, from those of its operands. It is valid even if they wrap.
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
