//! Assigns the work-items of a work-group to the lanes of packets.

use crate::analysis::group_sizes::GroupSize;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode, Value};

/// Whether the kernel can observe how its work-items are divided into sub-groups.
pub(super) fn has_sub_groups(module: &Module) -> bool {
    builtin::uses_sub_groups(module) || Builtin::SubGroupConvergence.is_called_in(module)
}

/// A work-group as rows of packets. The last packet of a row may be partial.
#[derive(Clone, Copy)]
pub(super) struct PacketLayout {
    pub(super) lanes: u32,
    size: Option<GroupSize>,
    /// Whether the work-group is linearised into one row, because a sub-group must not end where a row does, or because
    /// rows are narrower than a packet.
    is_linear: bool,
}

impl PacketLayout {
    pub(super) fn new(lanes: u32, size: Option<GroupSize>, has_sub_groups: bool) -> Self {
        let packets_fit = size.is_some_and(|[x, y, z]| x.is_multiple_of(lanes) || y * z == 1);
        let is_narrow = size.is_some_and(|[x, _, _]| x < lanes);
        Self { lanes, size, is_linear: !packets_fit && (has_sub_groups || is_narrow) }
    }

    /// Whether no packet is partial.
    pub(super) fn are_full(self) -> bool {
        let length = |[x, y, z]: GroupSize| if self.is_linear { x * y * z } else { x };
        self.size.is_some_and(|size| length(size).is_multiple_of(self.lanes))
    }

    fn group_size<'m>(self, builder: &Builder<'m>) -> [Value<'m>; 3] {
        let module = builder.module();
        [0, 1, 2].map(|dimension| match self.size {
            Some(size) => module.u64(size[dimension as usize].into()),
            None => Builtin::GroupSize.call(builder, &[module.u32(dimension)]),
        })
    }

    /// The work-items in a row, the rows in a plane, and the number of planes.
    pub(super) fn extent<'m>(self, builder: &Builder<'m>) -> [Value<'m>; 3] {
        let ([x, y, z], one) = (self.group_size(builder), builder.module().u64(1));
        if self.is_linear {
            [builder.binary(Opcode::Mul, builder.binary(Opcode::Mul, x, y), z), one, one]
        } else {
            [x, y, z]
        }
    }

    /// Computes the ids at the kernel's entry. Leaves [`Builtin::LocalId`] as the position of the packet's first
    /// work-item in the [extent](Self::extent), and [`Builtin::PacketLane`] as the only id that varies between lanes.
    pub(super) fn assign_ids(self, module: &Module) {
        if self.lanes == 1 {
            return Builtin::AssumeUniform
                .calls(module)
                .into_iter()
                .for_each(|c| c.replace(c.operand(0)));
        }
        let (ids, word) = (Builtin::LocalId.calls(module), module.int(32));
        let builder = Builder::at_start(builtin::kernel(module).entry_block());
        let lane = Builtin::PacketLane.call(&builder, &[]);
        let start = Builtin::LocalId.call(&builder, &[module.u32(0)]);
        let position = builder.binary(Opcode::Add, start, lane);
        let mut assigned = [Some(position), None, None];
        if self.is_linear {
            let mut rest = builder.resize(position, word);
            assigned = self.group_size(&builder).map(|size| {
                let size = builder.resize(size, word);
                let id = builder.binary(Opcode::URem, rest, size);
                rest = builder.binary(Opcode::UDiv, rest, size);
                Some(builder.resize(id, lane.ty()))
            });
        }
        let narrow_lane = builder.resize(lane, word);
        drop(builder);
        for call in ids {
            let dimension = call.operand(0).as_u64().expect("a dimension is a constant");
            assigned[dimension as usize].into_iter().for_each(|id| call.replace(id));
        }
        Builtin::Lane.calls(module).into_iter().for_each(|call| call.replace(narrow_lane));
    }
}
