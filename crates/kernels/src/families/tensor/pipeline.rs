//! The Configs of `tensor` whose `pipeline` is not 0: Hopper's persistent, warp-specialized kernel.

use gemmcrowd_core::{Operand, Precision};

use super::{HOPPER, Tensor, WGMMA};
use crate::{
    cost::{CostTerms, Costs, Profile},
    families::kernel::{Rule, require},
    plan::{
        expr::{Expr, Integer},
        program::Build,
        recipe::{Recipe, Slot, k_major},
        schedule::BufferName,
        split::SplitK,
        tiling::{Copying, Tiling},
    },
    target::Target,
};

/// The values of `pipeline`, which are the teams of consumers that take turns.
const COOPERATIVE: u32 = 1;
const PING_PONG: u32 = 2;

/// As the kernel has them.
const TILE_K: u32 = 64;
const LINE_BYTES: u32 = 128;
const RING_BYTES: u32 = 192 << 10;
const MOST_STAGES: u32 = 16;
const TENSOR_MAPS_BYTES: u32 = 5 * 128;
/// Two consumer warpgroups and two producer warps.
const GROUP: u32 = 2 * 128 + 2 * 32;
/// Besides the ring: the epilogue's staging buffers, alignment, the job queue and the mbarriers.
const LOCAL_BYTES: u32 = RING_BYTES + (32 << 10) + (2 << 10);
/// Elements in the 16 bytes to which TMA needs a matrix aligned.
const ALIGNMENT: u32 = 8;

/// The parameters that have one value in every pipeline. A 0 says that the tile decides.
const FIXED: Tensor = Tensor {
    pipeline: PING_PONG,
    mma_m: WGMMA,
    mma_k: 16,
    tile_m: 128,
    tile_n: 128,
    tile_k: TILE_K,
    warp_m: 0,
    warp_n: 0,
    stages: 0,
    band: 8,
    split_k: 1,
    fill: 0,
    interleave: 0,
    through_registers: 0,
    narrow_loads: 0,
};

/// Whether some pipeline has this value.
pub(super) fn has_value(name: &str, value: u32) -> bool {
    match name {
        "pipeline" => value != 0,
        "tile_m" => [64, 128].contains(&value),
        "tile_n" | "band" | "split_k" => true,
        // A multiprocessor holds one work-group.
        "fill" => value <= 1,
        "mma_m" => value == FIXED.mma_m,
        "mma_k" => value == FIXED.mma_k,
        "tile_k" => value == FIXED.tile_k,
        _ => value == 0,
    }
}

/// Every width of each kind of tile. They take three programs.
pub(super) fn guesses() -> impl Iterator<Item = Tensor> {
    [(PING_PONG, 128, 16..=128), (PING_PONG, 64, 16..=256), (COOPERATIVE, 128, 16..=256)].into_iter().flat_map(
        |(pipeline, tile_m, widths)| widths.step_by(16).map(move |tile_n| Tensor { pipeline, tile_m, tile_n, ..FIXED }),
    )
}

pub(super) struct Pipeline(pub Tensor);

impl Pipeline {
    /// A consumer's blocks of 64 rows.
    fn blocks(&self) -> u32 {
        self.0.tile_m / 64 * self.0.pipeline / 2
    }

    /// The widest tile whose accumulators fit a lane's 128 registers.
    fn most_tile_n(&self) -> u32 {
        256 / self.blocks()
    }

    /// The lines that TMA loads for one k-tile. Those of an MN-major B come 64 at a time.
    fn lines(&self, target: &Target) -> u32 {
        let [_, b_k_major] = k_major(target.problem.trans);
        self.0.tile_m + self.0.tile_n.next_multiple_of(if b_k_major { 1 } else { 64 })
    }

    pub(super) fn check(&self, precision: Precision) -> Rule {
        let Tensor { pipeline, tile_m, tile_n, band, split_k, fill, .. } = self.0;
        require(precision.is_narrow(), "a pipeline is for h and b")?;
        require(
            self.0 == Tensor { pipeline, tile_m, tile_n, band, split_k, fill, ..FIXED },
            "a pipeline needs mma_m 64, mma_k 16 and tile_k 64, and 0 for warp_m, warp_n, stages, interleave, \
             through_registers and narrow_loads",
        )?;
        require(
            tile_m == 128 || (tile_m, pipeline) == (64, PING_PONG),
            "a pipeline needs tile_m 128 or, if it is 2, 64",
        )?;
        require(tile_n <= self.most_tile_n(), "pipeline 2 with tile_m 128 needs a tile_n of at most 128")
    }

    pub(super) fn fits(target: &Target) -> Rule {
        require(target.compute_capability == Some(HOPPER), "TMA is missing: it needs compute capability 9.0")?;
        require(u64::from(LOCAL_BYTES) <= target.local_memory, "the stages need too much local memory")
    }

    /// Its warps, a warp's accumulators, and its bytes of local memory.
    pub(super) fn resources(&self) -> [u32; 3] {
        [GROUP / 32, 16 * self.blocks() * self.0.tile_n, LOCAL_BYTES]
    }

    pub(super) fn tiling(&self, target: &Target) -> Tiling {
        Tiling {
            tile_m: self.0.tile_m,
            tile_n: self.0.tile_n,
            tile_k: TILE_K,
            group: GROUP,
            jobs: 1,
            vector: ALIGNMENT,
            split: SplitK::new(self.0.split_k, self.0.fill, target.compute_units, TILE_K),
            copies: Copying::of_inputs(|_| Copying::IfUnaligned { chunk: ALIGNMENT }),
            uses_tma: true,
        }
    }

    pub(super) fn profile(&self, target: &Target) -> Profile {
        /// From a load's issue to the release of its stage.
        const STAGE_CYCLES: f32 = 900.0;
        let stages = (RING_BYTES / (self.lines(target) * LINE_BYTES)).min(MOST_STAGES) as f32;
        Profile {
            k_tile_latency: STAGE_CYCLES / stages,
            // All stages but one are in flight.
            bandwidth_efficiency: 1.5 * (1.0 - 1.0 / stages),
            scalar_store_bytes: 2.8,
            local_bytes: LOCAL_BYTES,
            ..Profile::USUAL
        }
    }

    /// The `usual` prior adds up loading and multiplying, and one job's epilogue and the next one's prologue. Here they
    /// overlap.
    pub(super) fn costs(&self, usual: Costs, target: &Target) -> Costs {
        const MULTIPLY_ADDS_PER_CYCLE: f32 = 2500.0;
        /// For TMA to load a line. One that straddles a sector takes as long again.
        const LINE_CYCLES: f32 = 1.8;
        /// Building the tensor maps, and waiting for the first stage.
        const PROLOGUE_CYCLES: f32 = 3500.0;
        const JOB_CYCLES: f32 = 500.0;
        /// Its further arguments slow the host down, so calls that the host bounds are left to the other kernel.
        const ENQUEUE_NANOSECONDS: f32 = 7000.0;
        let Tensor { pipeline, tile_m, tile_n, .. } = self.0;
        let (cycle, outputs, lines) = (1.0 / target.gigahertz, (tile_m * tile_n) as f32, self.lines(target));
        let loading = |lines: u32| lines as f32 * LINE_CYCLES / TILE_K as f32;
        // Where B's lines are wider than the tile, neighbouring tiles load them again, and not on a cache line.
        let overlapping_lines = if lines > tile_m + tile_n { 8 } else { 0 };
        // The cycles for each element of C, in every job and once more in the last. Ping-pong hides part of an epilogue,
        // but leaves the last one to a single consumer.
        let [output_cycles, last_output_cycles] = if pipeline == PING_PONG { [0.06, 0.037] } else { [0.07, 0.0] };
        let coefficients = CostTerms {
            calls: usual.coefficients.calls + (PROLOGUE_CYCLES + outputs * last_output_cycles) * cycle,
            launches: ENQUEUE_NANOSECONDS,
            compute_k_steps: (outputs / MULTIPLY_ADDS_PER_CYCLE).max(loading(lines + overlapping_lines)) * cycle,
            straddling_k_steps: loading(tile_m + tile_n) * cycle,
            compute_groups: (JOB_CYCLES + outputs * output_cycles) * cycle,
            waves: JOB_CYCLES * cycle,
            ..usual.coefficients
        };
        Costs { occupancy: 1, coefficients }
    }

    pub(super) fn recipe(&self, target: &Target) -> Recipe {
        let mut recipe = Recipe::new(&target.problem, ALIGNMENT);
        recipe.program.build = Build::PtxSm90a;
        recipe.include(include_str!("../../../cl/narrow_ptx.cl"));
        let [a_k_major, b_k_major] = k_major(target.problem.trans);
        recipe.define([
            ("TEAMS", self.0.pipeline),
            ("BLOCKS", self.blocks()),
            ("RING_BYTES", RING_BYTES),
            ("MOST_STAGES", MOST_STAGES),
            ("WGMMA_MOST_N", self.most_tile_n()),
            ("LEFT_K_MAJOR", a_k_major.into()),
            ("RIGHT_K_MAJOR", b_k_major.into()),
        ]);
        let sources = [
            include_str!("../../../cl/tensor_wgmma.cl"),
            include_str!("../../../cl/tensor_tma.cl"),
            include_str!("../../../cl/tensor_pipeline_epilogue.cl"),
            include_str!("../../../cl/tensor_pipeline.cl"),
        ];
        let groups = target.compute_units;
        recipe.scratch.push((BufferName::TensorMaps, Expr::from(groups) * TENSOR_MAPS_BYTES));
        let c_is_unaligned =
            Expr::StartBits(Operand::C) % ALIGNMENT + Expr::Leading(Operand::C) % ALIGNMENT + Expr::M % ALIGNMENT;
        let arguments = [Slot::Buffer(BufferName::TensorMaps), Slot::Int(c_is_unaligned.select(0, 1))];
        self.tiling(target).add_persistent(&mut recipe, &target.problem, self.0.band, &sources, groups, &arguments);
        recipe
    }
}
