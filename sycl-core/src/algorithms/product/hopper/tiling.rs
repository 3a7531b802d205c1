//! How a work-group shares a tile among its warps, and lays out its memory.

use bytemuck::{Pod, Zeroable};
use sycl_abi::sm90a::{BOX_ROW_BYTES, SUM_BYTES};

pub(super) const LANES: u32 = 32;
/// The warps that issue a `wgmma` together, and that share a budget of registers.
pub(super) const WARPGROUP: u32 = 4;
/// What the swizzle of a box repeats after, and so what a box must start at a multiple of.
pub(super) const BOX_ALIGNMENT: u32 = 8 * BOX_ROW_BYTES;
/// The rows of a block of sums, which goes through work-group memory on its way to the output.
pub(super) const BLOCK_ROWS: u32 = 16;
pub(super) const BLOCK_BYTES: u32 = BLOCK_ROWS * BOX_ROW_BYTES;
pub(super) const MBARRIER_BYTES: u32 = 8;

/// The most stages. A warp initialises their barriers at once, and more hide no more latency.
const MAX_STAGES: u32 = 16;

/// A shape of tile that a kind of tensor core can run.
#[derive(Clone, Copy, Debug)]
pub(in super::super) struct Shape {
    /// The rows and the columns of a work-group's tile.
    pub(super) tile: [u32; 2],
    /// Those of a warp's part of it.
    pub(super) part: [u32; 2],
    /// How many work-groups share a multiprocessor.
    pub(super) residents: u32,
    /// The measured cycles of a step, on a multiprocessor that has all those groups and on one that has a single
    /// group, and the cycles to store a tile.
    pub(super) cycles: [u32; 3],
}

impl Shape {
    /// The tiles down and across a matrix.
    pub(super) fn grid(&self, [m, n]: [usize; 2]) -> [usize; 2] {
        [m.div_ceil(self.tile[0] as usize), n.div_ceil(self.tile[1] as usize)]
    }

    /// The cycles that a multiprocessor takes for so many tiles of so many steps.
    pub(super) fn cycles(&self, tiles: usize, steps: usize) -> usize {
        let [together, alone, store] = self.cycles.map(|it| it as usize);
        let each = |step: usize| steps * step + store;
        let rounds = tiles.div_ceil(self.residents as usize);
        tiles.saturating_mul(each(together)).max(rounds.saturating_mul(each(alone)))
    }
}

/// All that the driver sees as constants. So one image serves every shape and transposition.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tiling {
    pub(super) tile: [u32; 2],
    pub(super) part: [u32; 2],
    /// For each factor, one if neighbours in memory are not neighbours in a sum, and else zero.
    pub(super) transposed: [u32; 2],
    /// How many steps' factors work-group memory holds.
    pub(super) stages: u32,
    /// Whether the warps that multiply need more than an equal share of the registers.
    pub(super) moves_registers: u32,
    pub(super) residents: u32,
}

impl Tiling {
    /// `None` if `local_bytes` are too few for a pipeline.
    pub(super) fn new(
        shape: &Shape,
        transposed: [bool; 2],
        sum_bytes: usize,
        local_bytes: u64,
    ) -> Option<Self> {
        /// What the driver keeps of a multiprocessor's memory for each further work-group.
        const RESERVED_BYTES: u32 = 1024;
        let &Shape { tile, part, residents, .. } = shape;
        let own_sum_bytes = (part[0] * part[1] / LANES) as usize * sum_bytes;
        let mut tiling = Self {
            tile,
            part,
            transposed: transposed.map(u32::from),
            stages: 0,
            residents,
            moves_registers: 0,
        };
        let is_tight = 2 * own_sum_bytes > SUM_BYTES && tiling.consumers() > WARPGROUP;
        tiling.moves_registers = is_tight.into();
        let share =
            u32::try_from(local_bytes).ok()?.checked_sub((residents - 1) * RESERVED_BYTES)?
                / residents;
        let room = share.checked_sub(tiling.local_bytes())?;
        tiling.stages = (room / (tiling.stage_bytes() + 2 * MBARRIER_BYTES)).min(MAX_STAGES);
        (tiling.stages >= 2).then_some(tiling)
    }

    /// The warps that multiply. They come first in the work-group.
    #[inline]
    pub(super) fn consumers(&self) -> u32 {
        self.tile[0] / self.part[0] * (self.tile[1] / self.part[1])
    }

    /// One more warp copies. Only a whole warpgroup can give up its registers.
    pub(super) fn items(&self) -> u32 {
        (self.consumers() + if self.moves_registers != 0 { WARPGROUP } else { 1 }) * LANES
    }

    /// A stage has a row of a box for each row and each column of the tile.
    #[inline]
    pub(super) fn stage_bytes(&self) -> u32 {
        (self.tile[0] + self.tile[1]) * BOX_ROW_BYTES
    }

    /// Where in work-group memory the consumers' blocks start, after the stages.
    #[inline]
    pub(super) fn blocks_start(&self) -> u32 {
        self.stages * self.stage_bytes()
    }

    /// Where the stages' barriers start, after the blocks.
    #[inline]
    pub(super) fn mbarriers_start(&self) -> u32 {
        self.blocks_start() + self.consumers() * BLOCK_BYTES
    }

    /// With room to align the stages.
    pub(super) fn local_bytes(&self) -> u32 {
        BOX_ALIGNMENT + self.mbarriers_start() + 2 * self.stages * MBARRIER_BYTES
    }

    /// The rows of the boxes that make up a factor's tile, for steps of `depth` elements. A tile is one box, or
    /// if transposed a row of square ones.
    #[inline]
    pub(super) fn box_rows(&self, factor: usize, depth: u32) -> u32 {
        if self.transposed[factor] != 0 { depth } else { self.tile[factor] }
    }
}
