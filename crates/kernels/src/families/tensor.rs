//! `tensor`: NVIDIA's matrix units. Single precision has none that keep all of its bits.

use gemmcrowd_core::{Precision, Transposes};

use crate::{
    Build, Recipe,
    grid::Grid,
    kernel::{Kernel, Rule, Template, cheapest_first, parameters, require},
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
/// One register of each of a warp's 32 lanes.
const WARP_REGISTER_BYTES: u32 = 128;

/// A guess, but for the way in which its tiles are dealt out to work-groups.
#[derive(Clone, Copy)]
struct Shape {
    mma_m: u32,
    mma_k: u32,
    tile_m: u32,
    tile_n: u32,
    tile_k: u32,
    warp_m: u32,
    warp_n: u32,
    stages: u32,
}

const HALF_SHAPES: &[Shape] = &[
    Shape { mma_m: WGMMA, mma_k: 16, tile_m: 256, tile_n: 128, tile_k: 64, warp_m: 256, warp_n: 16, stages: 4 },
    Shape { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 256, tile_k: 64, warp_m: 128, warp_n: 16, stages: 4 },
    Shape { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 128, tile_k: 64, warp_m: 128, warp_n: 16, stages: 3 },
    Shape { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 64, tile_k: 64, warp_m: 128, warp_n: 16, stages: 4 },
    Shape { mma_m: WGMMA, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 64, warp_m: 64, warp_n: 16, stages: 6 },
    Shape { mma_m: 16, mma_k: 16, tile_m: 256, tile_n: 128, tile_k: 64, warp_m: 64, warp_n: 64, stages: 3 },
    Shape { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 128, tile_k: 64, warp_m: 64, warp_n: 64, stages: 3 },
    Shape { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 64, tile_k: 64, warp_m: 64, warp_n: 32, stages: 2 },
    Shape { mma_m: 16, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 64, warp_m: 32, warp_n: 32, stages: 3 },
    Shape { mma_m: 16, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 64, warp_m: 32, warp_n: 32, stages: 2 },
];

const DOUBLE_SHAPES: &[Shape] = &[
    Shape { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 128, tile_k: 8, warp_m: 32, warp_n: 32, stages: 4 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 128, tile_k: 16, warp_m: 32, warp_n: 64, stages: 4 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 128, tile_k: 16, warp_m: 32, warp_n: 64, stages: 3 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 3 },
    Shape { mma_m: 16, mma_k: 8, tile_m: 32, tile_n: 32, tile_k: 16, warp_m: 16, warp_n: 16, stages: 4 },
    Shape { mma_m: 8, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 2 },
];

const COMPLEX_SHAPES: &[Shape] = &[
    Shape { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 3 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 16, stages: 4 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 32, stages: 4 },
    Shape { mma_m: 16, mma_k: 4, tile_m: 32, tile_n: 32, tile_k: 8, warp_m: 16, warp_n: 16, stages: 4 },
    Shape { mma_m: 8, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 16, stages: 2 },
];

impl Tensor {
    fn with_shape(shape: Shape, split_k: u32) -> Self {
        let Shape { mma_m, mma_k, tile_m, tile_n, tile_k, warp_m, warp_n, stages } = shape;
        Self { mma_m, mma_k, tile_m, tile_n, tile_k, warp_m, warp_n, stages, band: 8, split_k }
    }

    fn warps(&self) -> u32 {
        (self.tile_m / self.warp_m) * (self.tile_n / self.warp_n)
    }

    fn grid(&self, precision: Precision) -> Grid {
        let chunk = 16 / precision.bytes();
        Grid {
            tile_m: self.tile_m,
            tile_n: self.tile_n,
            tile_k: self.tile_k,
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
        let alignment = if self.mma_m == WGMMA { 1024 } else { 0 };
        self.stages * stage + alignment
    }

    /// A lane's registers for sums.
    fn sum_registers(&self, precision: Precision) -> u32 {
        self.warp_m * self.warp_n * precision.accumulator_bytes() / WARP_REGISTER_BYTES
    }

    /// A lane's registers for the two fragments that `mma.sync` works from. `wgmma` reads local memory itself.
    fn fragment_registers(&self, precision: Precision) -> u32 {
        let fragment = (self.warp_m + self.warp_n) * self.mma_k * precision.bytes() / WARP_REGISTER_BYTES;
        if self.mma_m == WGMMA { 0 } else { 2 * fragment }
    }

    fn cost(&self, target: &Target) -> f64 {
        self.grid(target.problem.precision).cost(target, self.efficiency(target))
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

impl Kernel for Tensor {
    const NAME: &str = "tensor";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(self.warp_m <= self.tile_m && self.warp_n <= self.tile_n, "a warp's sums must divide the tile")?;
        require(self.warps() <= 16, "a work-group has at most 16 warps")?;
        require(self.sum_registers(precision) <= 128, "a lane keeps at most 128 registers of sums")?;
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
        let local_bytes = u64::from(self.local_bytes(target));
        require(local_bytes <= target.local_memory, "the stages need too much local memory")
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
        let grid = self.grid(precision);
        let chunks = (self.tile_m + self.tile_n) * self.tile_k / (grid.chunk * grid.group);
        let registers = self.sum_registers(precision) + self.fragment_registers(precision) + chunks + OTHER_REGISTERS;
        self.warps() >= 2
            && chunks <= 16
            && registers <= 255
            && registers * grid.group <= 1 << 16
            && grid.suits(target, 64)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        vec![
            self.warps().into(),
            (self.warp_m * self.warp_n).into(),
            self.local_bytes(target).into(),
            self.grid(target.problem.precision).groups(&target.problem) as f64,
            self.cost(target),
        ]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let shapes = match target.problem.precision {
            Precision::H => HALF_SHAPES,
            Precision::D => DOUBLE_SHAPES,
            Precision::Z => COMPLEX_SHAPES,
            Precision::S | Precision::C => &[],
        };
        let guesses = shapes.iter().flat_map(|&shape| [1, 2, 4, 8, 16].map(|split_k| Self::with_shape(shape, split_k)));
        cheapest_first(guesses, |guess| guess.cost(target))
    }
}

impl Template for Tensor {
    const IS_PORTABLE: bool = false;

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
