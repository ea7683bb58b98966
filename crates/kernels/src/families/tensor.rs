//! `tensor`: NVIDIA's tensor cores. They are not used for single precision, which TF32 would round.

mod pipeline;
mod tiles;

use gemmcrowd_core::{Added, Addition, Operand, Precision};
use pipeline::Pipeline;
use tiles::{Tiles, likely_tiles};

use crate::{
    cost::{Costs, Profile},
    families::kernel::{Kernel, Kind, Rule, Template, fastest_first, likely_fills, parameters, require},
    plan::{
        program::Build,
        recipe::{Recipe, k_major},
        split::{FILLS, SplitK},
        tiling::{Copying, Tiling},
    },
    target::{MatrixUnits, Target},
};

parameters! {
    Tensor {
        /// The instruction's size. 64 rows is `wgmma`; the others are `mma.sync`.
        mma_m: [8, 16, 64],
        mma_k: [4, 8, 16],
        tile_m: [16, 32, 64, 128, 256],
        tile_n: [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256],
        tile_k: [8, 16, 32, 64],
        /// A warp's accumulators. These three are 0 in a pipeline, whose tile decides them.
        warp_m: [0, 16, 32, 64, 128, 256],
        warp_n: [0, 16, 32, 64],
        stages: [0, 2, 3, 4, 5, 6],
        band: [1, 4, 8, 16],
        /// As in `tiled`.
        split_k: [1, 2, 3, 4, 6, 8, 16],
        fill: FILLS,
        /// Spreads a k-tile's asynchronous copies among its `mma.sync`.
        interleave: [0, 1],
        /// Copies tiles without `cp.async`, which Turing lacks.
        through_registers: [0, 1],
        /// Copies so many bytes at a time in place of 16, so that less well aligned matrices need no launch to copy them.
        narrow_loads: [0, 4, 8],
        /// Hopper's persistent kernel, which loads by TMA. Its consumers are cooperative (1) or play ping-pong (2).
        pipeline: [0, 1, 2],
    }
}

const WGMMA: u32 = 64;
const TURING: (u32, u32) = (7, 5);
const AMPERE: (u32, u32) = (8, 0);
const HOPPER: (u32, u32) = (9, 0);
/// One register of each of a warp's 32 lanes.
const WARP_REGISTER_BYTES: u32 = 128;

impl Tensor {
    fn with_tiles(tiles: Tiles, target: &Target) -> Self {
        let Tiles { mma_m, mma_k, tile_m, tile_n, tile_k, warp_m, warp_n, stages } = tiles;
        let guess = Self {
            mma_m,
            mma_k,
            tile_m,
            tile_n,
            tile_k,
            warp_m,
            warp_n,
            stages,
            band: 8,
            split_k: 1,
            fill: 0,
            interleave: 0,
            through_registers: 0,
            narrow_loads: 0,
            pipeline: 0,
        };
        if target.compute_capability == Some(TURING) {
            Self { mma_k: 8, stages: 2, through_registers: 1, ..guess }
        } else {
            guess
        }
    }

    fn as_pipeline(&self) -> Option<Pipeline> {
        (self.pipeline != 0).then_some(Pipeline(*self))
    }

    fn warps(&self) -> u32 {
        (self.tile_m / self.warp_m) * (self.tile_n / self.warp_n)
    }

    fn load_bytes(&self) -> u32 {
        if self.narrow_loads == 0 { 16 } else { self.narrow_loads }
    }

    /// The loads that one lane makes for each k-tile.
    fn chunks(&self, precision: Precision) -> u32 {
        ((self.tile_m + self.tile_n) * self.tile_k * precision.unit_bytes(Operand::A))
            .div_ceil(self.load_bytes() * 32 * self.warps())
    }

    fn registers(&self, precision: Precision) -> u32 {
        /// Addresses, counters and the like.
        const OTHERS: u32 = 22;
        let copying = self.chunks(precision) * (1 + 4 * self.through_registers);
        self.accumulator_registers(precision) + self.fragment_registers(precision) + copying + OTHERS
    }

    /// Whether a tile uses at most one sector of each cache line of A or B, so that work-groups contend for those
    /// lines.
    fn underuses_cache_lines(&self, target: &Target) -> bool {
        const SECTOR_BYTES: u32 = 32;
        let problem = &target.problem;
        let sides = [(self.tile_m, problem.m), (self.tile_n, problem.n)].into_iter();
        sides.zip(k_major(problem.trans)).any(|((tile, length), k_major)| {
            !k_major && tile < length && tile * problem.precision.unit_bytes(Operand::A) <= SECTOR_BYTES
        })
    }

    /// As `TILE_BYTES` in the kernels has it.
    fn local_bytes(&self, target: &Target) -> u32 {
        let precision = target.problem.precision;
        let elements = |extent: u32, k_major: bool| match (precision, k_major) {
            (Precision::H | Precision::B, _) => extent * self.tile_k,
            (_, true) => extent * (self.tile_k + 4),
            (_, false) => (extent + 4 / precision.parts()) * self.tile_k,
        };
        let [a_k_major, b_k_major] = k_major(target.problem.trans);
        let stage =
            (elements(self.tile_m, a_k_major) + elements(self.tile_n, b_k_major)) * precision.unit_bytes(Operand::A);
        let alignment = match precision {
            Precision::H | Precision::B if self.mma_m == WGMMA => 1024,
            Precision::H | Precision::B => 128,
            _ => 0,
        };
        self.stages * stage + alignment
    }

    /// A lane's registers for accumulators.
    fn accumulator_registers(&self, precision: Precision) -> u32 {
        self.warp_m * self.warp_n * precision.accumulator_bytes() / WARP_REGISTER_BYTES
    }

    /// A lane's registers for the two fragments that `mma.sync` works from. `wgmma` reads local memory itself.
    fn fragment_registers(&self, precision: Precision) -> u32 {
        let k_steps = if precision.is_narrow() { 16 } else { self.mma_k };
        let fragment = (self.warp_m + self.warp_n) * k_steps * precision.unit_bytes(Operand::A) / WARP_REGISTER_BYTES;
        if self.mma_m == WGMMA { 0 } else { 2 * fragment }
    }
}

/// Whether some Config that is no pipeline has this value.
fn is_value_without_pipeline(name: &str, value: u32) -> bool {
    match name {
        "pipeline" => value == 0,
        "tile_n" | "warp_m" | "warp_n" => value.is_power_of_two(),
        "stages" => value != 0,
        _ => true,
    }
}

/// The widest load to which both A and B are aligned, if that is less than 16 bytes.
fn helpful_narrow_loads(target: &Target) -> Option<u32> {
    let extents = target.problem.extents();
    let bytes = 2 << (extents.a.rows | extents.b.rows | 8).trailing_zeros();
    Some(bytes).filter(|bytes| target.problem.precision.is_narrow() && [4, 8].contains(bytes))
}

impl Kernel for Tensor {
    const NAME: &str = "tensor";
    const REVISION: u32 = 3;
    const KINDS: &[Kind] = &[pipeline::has_value, is_value_without_pipeline];

    fn additions(precision: Precision) -> &'static [Addition] {
        const fn second(parameter: &'static str, added: Added) -> Addition {
            Addition { revision: 2, parameter, added }
        }
        const fn third(parameter: &'static str, added: Added) -> Addition {
            Addition { revision: 3, parameter, added }
        }
        const ALL: &[Addition] = &[
            third("pipeline", Added::Parameter),
            third("tile_n", Added::Values(&[48, 80, 96, 112, 144, 160, 176, 192, 208, 224, 240])),
            third("warp_m", Added::Values(&[0])),
            third("warp_n", Added::Values(&[0])),
            third("stages", Added::Values(&[0])),
            second("fill", Added::Parameter),
            second("interleave", Added::Parameter),
            second("through_registers", Added::Parameter),
            second("narrow_loads", Added::Parameter),
            second("tile_m", Added::Values(&[16])),
            second("tile_n", Added::Values(&[16])),
            // Double precision always had these.
            second("tile_m", Added::Values(&[32])),
            second("tile_n", Added::Values(&[32])),
            second("tile_k", Added::Values(&[32])),
            second("mma_k", Added::Values(&[8])),
        ];
        if precision.is_narrow() { ALL } else { &ALL[..ALL.len() - 4] }
    }

    fn check(&self, precision: Precision) -> Rule {
        require(self.split_k == 1 || self.fill == 0, "fill needs split_k 1")?;
        if let Some(pipeline) = self.as_pipeline() {
            return pipeline.check(precision);
        }
        require(
            self.tile_n.is_power_of_two() && ![self.warp_m, self.warp_n, self.stages].contains(&0),
            "without a pipeline, tile_n must be a power of two, and warp_m, warp_n and stages must not be 0",
        )?;
        require(
            self.warp_m <= self.tile_m && self.warp_n <= self.tile_n,
            "a warp's accumulators must divide the tile",
        )?;
        require(self.warps() <= 16, "a work-group has at most 16 warps")?;
        require(self.accumulator_registers(precision) <= 128, "a lane keeps at most 128 registers of accumulators")?;
        require(
            self.through_registers == 0 || (self.stages, self.interleave, self.narrow_loads) == (2, 0, 0),
            "through_registers needs 2 stages, and neither interleave nor narrow_loads",
        )?;
        require(self.narrow_loads == 0 || precision.is_narrow(), "narrow_loads is for h and b")?;
        require(
            self.narrow_loads == 0 || self.chunks(precision) <= 64,
            "a lane makes at most 64 narrow loads for a k-tile",
        )?;
        match precision {
            Precision::H | Precision::B => {
                require(self.mma_m != 8 && self.mma_k != 4, "half precision needs mma_m 16 or 64, and mma_k 8 or 16")?;
                require(precision == Precision::H || self.mma_k == 16, "bfloat16 needs mma_k 16")?;
                require(self.tile_k >= 32, "half precision needs tile_k 32 or 64")?;
                // The epilogue stages each warp's strip of C in the ring.
                let strips = self.warps() * 16 * (self.warp_m.min(64) + 8) * 4;
                let ring = self.stages * (self.tile_m + self.tile_n) * self.tile_k * 2;
                require(strips <= ring, "the stages are too small for this many warps")?;
                if self.mma_m != WGMMA {
                    return Ok(());
                }
                require(
                    (self.mma_k, self.tile_k, self.interleave) == (16, 64, 0) && self.tile_m.min(self.tile_n) >= 64,
                    "wgmma needs mma_k 16, tile_k 64, tiles of 64 or more, and no interleave",
                )?;
                require(
                    self.warp_m == self.tile_m && self.warp_n == 16 && self.stages >= 3,
                    "wgmma needs warp_m equal to tile_m, warp_n 16, and 3 stages or more",
                )
            }
            Precision::D | Precision::Z => {
                require(
                    self.mma_m == 16 || (self.mma_m, self.mma_k) == (8, 4),
                    "double precision needs mma_m 16, or 8 with mma_k 4",
                )?;
                require(self.tile_k >= 2 * self.mma_k, "tile_k must be at least twice mma_k")
            }
            _ => Err("the precision must be h, b, d or z"),
        }
    }

    fn fits(&self, target: &Target) -> Rule {
        if self.pipeline != 0 {
            return Pipeline::fits(target);
        }
        let capability = target.compute_capability.filter(|&capability| capability >= TURING);
        let capability = capability.ok_or("the tensor family cannot run: it needs NVIDIA compute capability 7.5")?;
        let is_turings = target.problem.precision.is_narrow() && (self.mma_k, self.through_registers) == (8, 1);
        require(
            is_turings || capability >= AMPERE,
            "compute capability 7.5 needs half precision, mma_k 8 and through_registers",
        )?;
        require(self.mma_m != WGMMA || capability == HOPPER, "wgmma is missing: it needs compute capability 9.0")?;
        let is_large_double = target.problem.precision.is_double() && self.mma_m == 16;
        require(
            !is_large_double || capability >= HOPPER,
            "this instruction is missing: it needs compute capability 9.0",
        )?;
        let local_bytes = u64::from(self.local_bytes(target));
        require(local_bytes <= target.local_memory, "the stages need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        match (target.problem.precision, target.compute_capability) {
            (Precision::H, _) => target.matrix_units == Some(MatrixUnits::Nvidia),
            (Precision::B, Some(capability)) => capability >= AMPERE,
            // Other chips run these instructions on their few ordinary double-precision units.
            (Precision::D | Precision::Z, Some(capability)) => matches!(capability, (8..=10, 0)),
            _ => false,
        }
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let is_half = target.problem.precision.is_narrow();
        let is_turing = target.compute_capability == Some(TURING);
        match name {
            _ if !is_value_without_pipeline(name, value) => is_half && Pipeline::fits(target).is_ok(),
            "narrow_loads" => value == 0 || Some(value) == helpful_narrow_loads(target),
            "through_registers" => value == u32::from(is_turing),
            "mma_m" if is_half => value != 8,
            "mma_m" => value == if target.compute_capability >= Some(HOPPER) { 16 } else { 8 },
            "mma_k" => !is_half || value == if is_turing { 8 } else { 16 },
            "tile_k" => {
                if is_half {
                    value >= 32
                } else {
                    value < 64
                }
            }
            "warp_m" => is_half || value <= 64,
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let (precision, tiling) = (target.problem.precision, self.tiling(target));
        let fits_registers = || {
            self.chunks(precision) * self.load_bytes() <= 16 * 16
                && self.chunks(precision) <= 48
                && self.registers(precision) <= 255
                && self.registers(precision) * tiling.group <= 1 << 16
        };
        (self.pipeline != 0 || fits_registers()) && tiling.suits(target, 64)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let resources = match self.as_pipeline() {
            Some(pipeline) => pipeline.resources(),
            None => [self.warps(), self.warp_m * self.warp_n, self.local_bytes(target)],
        };
        let on_the_problem =
            [self.tiling(target).job_count(&target.problem) as f64, self.predicted_nanoseconds(target)];
        resources.map(f64::from).into_iter().chain(on_the_problem).collect()
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let guesses = likely_tiles(target.problem.precision).iter().map(|&tiles| Self::with_tiles(tiles, target));
        let guesses = guesses.filter(|guess| !guess.underuses_cache_lines(target));
        let narrow =
            guesses.clone().filter_map(|guess| Some(Self { narrow_loads: helpful_narrow_loads(target)?, ..guess }));
        let filled = |guess| likely_fills(&guess, target).map(move |fill| Self { fill, ..guess });
        let pipelines = pipeline::guesses().filter(|_| Pipeline::fits(target).is_ok());
        fastest_first(guesses.chain(narrow).chain(pipelines).flat_map(filled), target)
    }
}

impl Template for Tensor {
    const IS_PORTABLE: bool = false;
    const MAY_BE_DEFAULT: bool = true;

    fn is_handicapped(&self, target: &Target) -> bool {
        self.pipeline == 0 && self.underuses_cache_lines(target)
    }

    fn run_time_parameters(&self) -> &'static [&'static str] {
        if self.pipeline == 0 { &["split_k", "fill"] } else { &["split_k", "fill", "tile_n"] }
    }

    fn tiling(&self, target: &Target) -> Tiling {
        if let Some(pipeline) = self.as_pipeline() {
            return pipeline.tiling(target);
        }
        let element_bytes = target.problem.precision.unit_bytes(Operand::A);
        Tiling {
            tile_m: self.tile_m,
            tile_n: self.tile_n,
            tile_k: self.tile_k,
            group: 32 * self.warps(),
            jobs: 1,
            vector: 16 / element_bytes,
            split: SplitK::new(self.split_k, self.fill, target.compute_units, self.tile_k),
            copies: Copying::of_inputs(|_| Copying::IfUnaligned { chunk: self.load_bytes() / element_bytes }),
            uses_tma: false,
        }
    }

    fn prior_costs(&self, target: &Target) -> Costs {
        let usual = Costs::prior(&self.tiling(target), &self.profile(target), target);
        self.as_pipeline().map_or(usual, |pipeline| pipeline.costs(usual, target))
    }

    fn profile(&self, target: &Target) -> Profile {
        if let Some(pipeline) = self.as_pipeline() {
            return pipeline.profile(target);
        }
        let precision = target.problem.precision;
        // Small warp tiles are bound by reading fragments.
        let reading = 1.0 + 3.6 * (self.warp_m + self.warp_n) as f32 / (self.warp_m * self.warp_n) as f32;
        let compute_efficiency = match (precision, self.mma_m) {
            (Precision::H | Precision::B, WGMMA) => 10.7,
            (Precision::H | Precision::B, _) => 7.8 / reading,
            (_, 16) => 1.0 / reading,
            // This instruction does 64 multiply-adds in a cycle, whatever the ordinary units do.
            _ => 64.0 / target.lanes as f32 / reading,
        };
        let narrowness = (16.0 / self.load_bytes() as f32).powf(0.38);
        let copies_ahead = self.stages - 1 - u32::from(self.mma_m == WGMMA);
        Profile {
            compute_efficiency: compute_efficiency / narrowness,
            k_tile_latency: (30.0 + 420.0 / copies_ahead as f32) * narrowness,
            bandwidth_efficiency: 0.92 / narrowness,
            scalar_store_bytes: 4.0,
            registers: self.registers(precision),
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        if let Some(pipeline) = self.as_pipeline() {
            return pipeline.recipe(target);
        }
        let tiling = self.tiling(target);
        let mut recipe = Recipe::new(&target.problem, tiling.vector);
        let instructions = if target.problem.precision.is_narrow() {
            recipe.include(include_str!("../../cl/narrow_ptx.cl"));
            include_str!("../../cl/tensor_half.cl")
        } else {
            include_str!("../../cl/tensor_double.cl")
        };
        let sources = [
            include_str!("../../cl/chunks.cl"),
            if self.mma_m == WGMMA { include_str!("../../cl/tensor_wgmma.cl") } else { "" },
            instructions,
            include_str!("../../cl/tensor_feed.cl"),
            include_str!("../../cl/tensor.cl"),
        ];
        tiling.add_to(&mut recipe, &target.problem, self.band, &sources);
        recipe.define([
            ("CHUNK", self.load_bytes() / target.problem.precision.unit_bytes(Operand::A)),
            ("NARROW_LOADS", self.narrow_loads),
            ("MMA_M", self.mma_m),
            ("MMA_K", self.mma_k),
            ("WARP_M", self.warp_m),
            ("WARP_N", self.warp_n),
            ("STAGES", self.stages),
            ("INTERLEAVE", self.interleave),
            ("THROUGH_REGISTERS", self.through_registers),
        ]);
        if self.mma_m == WGMMA {
            recipe.program.build = Build::PtxSm90a;
            // This kernel computes C's transpose, so B is the left operand.
            let [a_k_major, b_k_major] = k_major(target.problem.trans).map(u32::from);
            recipe.define([("WGMMA_MOST_N", self.warp_m), ("LEFT_K_MAJOR", b_k_major), ("RIGHT_K_MAJOR", a_k_major)]);
        }
        recipe
    }
}
