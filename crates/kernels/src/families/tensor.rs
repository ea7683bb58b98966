//! `tensor`: NVIDIA's matrix units. Single precision has none that keep all of its bits.

use gemmcrowd_core::{Precision, Transposes};

use crate::{
    Build, Recipe,
    grid::Grid,
    kernel::{Kernel, Rule, Template, parameters, require},
    recipe::along_k,
    target::Target,
};

parameters! {
    Tensor {
        /// The instruction's shape. 64 rows is `wgmma`; the others are `mma.sync`.
        mma_m: [8, 16, 64],
        mma_k: [4, 8, 16],
        tile_m: [32, 64, 128, 256],
        tile_n: [32, 64, 128, 256],
        tile_k: [8, 16, 32, 64],
        /// A warp's sums.
        warp_m: [16, 32, 64, 128, 256],
        warp_n: [16, 32, 64],
        stages: [2, 3, 4, 5, 6],
        band: [1, 4, 8, 16],
        split_k: [1, 2, 3, 4, 6, 8, 16],
    }
}

const WGMMA: u32 = 64;
const HOPPER: (u32, u32) = (9, 0);

impl Tensor {
    fn warps(&self) -> u32 {
        (self.tile_m / self.warp_m) * (self.tile_n / self.warp_n)
    }

    fn grid(&self, precision: Precision) -> Grid {
        let chunk = 16 / precision.bytes();
        Grid {
            tile: [self.tile_m, self.tile_n, self.tile_k],
            group: 32 * self.warps(),
            vector: chunk,
            chunk,
            band: self.band,
            split_k: self.split_k,
            transpose: [false; 2],
        }
    }

    /// As `TILE_BYTES` in the kernels has it.
    fn local_bytes(&self, target: &Target) -> u32 {
        let precision = target.problem.precision;
        let elements = |extent: u32, along_k: bool| match (precision, along_k) {
            (Precision::H, _) => extent * self.tile_k,
            (_, true) => extent * (self.tile_k + 4),
            (_, false) => (extent + 4 / precision.parts()) * self.tile_k,
        };
        let [a_along_k, b_along_k] = along_k(target.problem.trans);
        let stage = (elements(self.tile_m, a_along_k) + elements(self.tile_n, b_along_k)) * precision.bytes();
        self.stages * stage + if self.mma_m == WGMMA { 1024 } else { 0 }
    }

    /// A lane's registers for sums, and for the two fragments that `mma.sync` works from.
    fn registers(&self, precision: Precision) -> (u32, u32) {
        let sums = self.warp_m * self.warp_n * precision.accumulator_bytes() / 128;
        let fragment = (self.warp_m + self.warp_n) * self.mma_k * precision.bytes() / 128;
        (sums, if self.mma_m == WGMMA { 0 } else { 2 * fragment })
    }

    /// A rough share of the peak: small tiles wait for memory, and `mma.sync` cannot fill Hopper's units.
    fn efficiency(&self, target: &Target) -> f64 {
        let is_half = target.problem.precision == Precision::H;
        let reuse = f64::from(self.tile_m * self.tile_n) / f64::from(self.tile_m + self.tile_n);
        let is_older_instruction = self.mma_m == 8 || (is_half && self.mma_m != WGMMA);
        let instruction = if is_older_instruction && target.compute_capability == Some(HOPPER) { 0.6 } else { 1.0 };
        instruction * reuse / (reuse + if is_half { 64.0 } else { 8.0 })
    }
}

/// The driver reports 48 KiB, yet builds kernels with as much as the chip gives one block.
fn shared_memory_bytes(compute_capability: (u32, u32)) -> u32 {
    match compute_capability {
        (9 | 10, _) => 227 << 10,
        (8, 0 | 7) => 163 << 10,
        _ => 99 << 10,
    }
}

impl Kernel for Tensor {
    const NAME: &str = "tensor";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(self.warp_m <= self.tile_m && self.warp_n <= self.tile_n, "a warp's sums must divide the tile")?;
        require(self.warps() <= 16, "a work-group has at most 16 warps")?;
        require(self.registers(precision).0 <= 128, "a lane keeps at most 128 registers of sums")?;
        match precision {
            Precision::H => {
                require(self.mma_m != 8 && self.mma_k == 16, "half precision needs mma_m 16 or 64, and mma_k 16")?;
                require(
                    self.tile_k == 64 && self.tile_m.min(self.tile_n) >= 64,
                    "half precision needs tile_k 64, and tiles of 64 or more",
                )?;
                // The ring must also hold each warp's strip on the way out.
                let strips = self.warps() * 16 * (self.warp_m.min(64) + 8) * 4;
                require(
                    strips <= self.stages * (self.tile_m + self.tile_n) * 128,
                    "the stages are too small for this many warps",
                )?;
                let spans_tile = self.warp_m == self.tile_m && self.warp_n == 16 && self.stages >= 3;
                require(
                    self.mma_m != WGMMA || spans_tile,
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
            Precision::S | Precision::C => Err("the precision must be h, d or z"),
        }
    }

    fn fits(&self, target: &Target) -> Rule {
        let capability = target.compute_capability.filter(|&capability| capability >= (8, 0));
        let capability = capability.ok_or("the tensor family cannot run: it needs NVIDIA compute capability 8.0")?;
        require(self.mma_m != WGMMA || capability == HOPPER, "wgmma is missing: it needs compute capability 9.0")?;
        let is_large_double = target.problem.precision.is_double() && self.mma_m == 16;
        require(
            !is_large_double || capability >= HOPPER,
            "this instruction is missing: it needs compute capability 9.0",
        )?;
        require(self.local_bytes(target) <= shared_memory_bytes(capability), "the stages need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        match (target.problem.precision, target.compute_capability) {
            (Precision::H, Some(capability)) => capability >= (8, 0),
            // Other chips run these instructions on their few ordinary double-precision units.
            (Precision::D | Precision::Z, Some(capability)) => matches!(capability, (8..=10, 0)),
            _ => false,
        }
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let is_half = target.problem.precision == Precision::H;
        match name {
            "mma_m" if is_half => value != 8,
            "mma_m" => value == if target.compute_capability >= Some(HOPPER) { 16 } else { 8 },
            "mma_k" => !is_half || value == 16,
            "tile_k" => is_half == (value == 64),
            "warp_m" => is_half || value <= 64,
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        /// Addresses, counters and the like.
        const OTHER_REGISTERS: u32 = 24;
        let precision = target.problem.precision;
        let (sums, fragments) = self.registers(precision);
        let grid = self.grid(precision);
        let chunks = (self.tile_m + self.tile_n) * self.tile_k / (grid.chunk * grid.group);
        let registers = sums + fragments + chunks + OTHER_REGISTERS;
        self.warps() >= 2
            && chunks <= 16
            && registers <= 255
            && registers * grid.group <= 1 << 16
            && grid.suits(target, 64)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let grid = self.grid(target.problem.precision);
        let cost = grid.cost(target, self.efficiency(target));
        vec![
            self.warps().into(),
            (self.warp_m * self.warp_n).into(),
            self.local_bytes(target).into(),
            grid.groups(&target.problem) as f64,
            cost,
        ]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        // The instruction, the tile, a warp's sums and the stages.
        let shapes: &[[u32; 8]] = match target.problem.precision {
            Precision::H => &[
                [64, 16, 256, 128, 64, 256, 16, 4],
                [64, 16, 128, 256, 64, 128, 16, 4],
                [64, 16, 128, 128, 64, 128, 16, 3],
                [64, 16, 128, 64, 64, 128, 16, 4],
                [64, 16, 64, 64, 64, 64, 16, 6],
                [16, 16, 256, 128, 64, 64, 64, 3],
                [16, 16, 128, 128, 64, 64, 64, 3],
                [16, 16, 128, 64, 64, 64, 32, 2],
                [16, 16, 64, 64, 64, 32, 32, 3],
            ],
            Precision::D => &[
                [16, 4, 128, 128, 8, 32, 32, 4],
                [16, 4, 128, 128, 16, 32, 64, 4],
                [16, 4, 64, 128, 16, 32, 64, 3],
                [16, 4, 64, 64, 16, 32, 32, 3],
                [16, 8, 32, 32, 16, 16, 16, 4],
                [8, 4, 64, 64, 16, 32, 32, 2],
            ],
            _ => &[
                [16, 4, 128, 64, 16, 32, 32, 3],
                [16, 4, 128, 64, 8, 32, 16, 4],
                [16, 4, 64, 64, 8, 32, 32, 4],
                [16, 4, 32, 32, 8, 16, 16, 4],
                [8, 4, 64, 64, 8, 32, 16, 2],
            ],
        };
        let guess = |&[mma_m, mma_k, tile_m, tile_n, tile_k, warp_m, warp_n, stages]: &[u32; 8]| {
            [1, 2, 4, 8, 16].map(|split_k| Self {
                mma_m,
                mma_k,
                tile_m,
                tile_n,
                tile_k,
                warp_m,
                warp_n,
                stages,
                band: 8,
                split_k,
            })
        };
        let cost = |guess: &Self| guess.grid(target.problem.precision).cost(target, guess.efficiency(target));
        let mut guesses: Vec<_> = shapes.iter().flat_map(guess).collect();
        guesses.sort_by(|one, other| cost(one).total_cmp(&cost(other)));
        guesses
    }
}

impl Template for Tensor {
    fn recipe(&self, precision: Precision, trans: Transposes) -> Recipe {
        let grid = self.grid(precision);
        let mut recipe = Recipe::new(precision, trans, grid.vector);
        let instructions = if precision == Precision::H {
            recipe.include(include_str!("../../cl/half_store_ptx.cl"));
            include_str!("../../cl/tensor_half.cl")
        } else {
            include_str!("../../cl/tensor_double.cl")
        };
        grid.add_to(&mut recipe, precision, trans);
        recipe.define([
            ("MMA_M", self.mma_m),
            ("MMA_K", self.mma_k),
            ("WARP_M", self.warp_m),
            ("WARP_N", self.warp_n),
            ("STAGES", self.stages),
        ]);
        recipe.include(instructions);
        recipe.include(include_str!("../../cl/tensor.cl"));
        if self.mma_m == WGMMA {
            recipe.program.build = Build::PtxSm90a;
        }
        recipe
    }
}
