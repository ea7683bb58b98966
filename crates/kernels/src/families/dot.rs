//! `dot`: for CPUs, where A and B are both K-major.

use gemmcrowd_core::{Operand, Precision};

use crate::{
    cost::Profile,
    families::{
        kernel::{Kernel, Rule, Template, fastest_first, parameters, require},
        micro_kernel::{check_vector, is_likely_vector, vector_registers},
    },
    plan::{
        recipe::{Recipe, k_major},
        tiling::Tiling,
    },
    target::{Class, Target},
};

parameters! {
    Dot {
        /// The micro-kernel keeps `item_m` by `item_n` dot products, each in a vector of `vector` k steps.
        vector: [2, 4, 8, 16],
        item_m: [1, 2, 4, 8],
        item_n: [1, 2, 3, 4, 6, 8],
        /// A work-item's tile of C.
        tile_m: [16, 32, MOST_TILE_M],
        tile_n: [1, 2, 4, 8, 12, 16, 24, 32, MOST_TILE_N],
        tile_k: [256, 512, 1024, 2048, 4096],
        /// As in `tiled`.
        fill: [0, 1, 2],
    }
}

const MOST_TILE_M: u32 = 64;
const MOST_TILE_N: u32 = 48;
/// The vectors of a row of A that stay in L1 for further panels of B.
const REUSED_VECTORS: u32 = 64;

impl Dot {
    /// The tile's sums, and a decoded panel of A. For the guesses that is within OpenCL's least, 32 KiB.
    fn local_bytes(&self, target: &Target) -> u32 {
        let precision = target.problem.precision;
        let decodes = precision.unit_bytes(Operand::A) < precision.accumulator_bytes();
        let decoded = if decodes { REUSED_VECTORS } else { 1 };
        let elements = MOST_TILE_M * (MOST_TILE_N + self.item_n) + decoded * self.vector * self.item_m;
        elements * precision.accumulator_bytes()
    }
}

impl Kernel for Dot {
    const NAME: &str = "dot";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(!precision.is_complex(), "the precision must be real")?;
        check_vector(self.vector, precision)
    }

    fn fits(&self, target: &Target) -> Rule {
        require(k_major(target.problem.trans) == [true; 2], "dot cannot run: it needs the transposes tn")?;
        require(!target.truncates_loops, "this driver truncates long loops, and a work-item loops over a whole tile")?;
        require(u64::from(self.local_bytes(target)) <= target.local_memory, "the tile needs too much local memory")
    }

    fn suits(target: &Target) -> bool {
        let problem = &target.problem;
        let is_real_tn = !problem.precision.is_complex() && k_major(problem.trans) == [true; 2];
        target.class == Class::Cpu && !target.truncates_loops && is_real_tn
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        match name {
            "vector" => is_likely_vector(value, target),
            "tile_k" => value <= target.problem.k.next_power_of_two().max(2048),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.item_n * (self.item_m + 1) < vector_registers(target) && self.tiling(target).suits(target, 1)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let sizes = [self.item_m * self.item_n, self.tile_n * self.tile_k, self.item_m * self.tile_k];
        sizes.map(f64::from).into_iter().chain([self.predicted_nanoseconds(target)]).collect()
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let (vector, item_m, item_n) = (target.native_vector(), 4, if vector_registers(target) > 16 { 4 } else { 2 });
        let tiles = itertools::iproduct!([64, 16], [1, 2, 4, 8, 16, 32, MOST_TILE_N], [0, 1]);
        let guess = |(tile_m, tile_n, fill)| Self { vector, item_m, item_n, tile_m, tile_n, tile_k: 2048, fill };
        fastest_first(tiles.map(guess), target)
    }
}

impl Template for Dot {
    const MAY_BE_DEFAULT: bool = true;

    fn run_time_parameters(&self) -> &'static [&'static str] {
        &["tile_m", "tile_n", "fill"]
    }

    fn is_handicapped(&self, target: &Target) -> bool {
        // Adding up a vector's elements costs as much as a few iterations of the main loop.
        target.problem.k < 16 * self.vector
    }

    fn tiling(&self, target: &Target) -> Tiling {
        Tiling::for_one_item([self.tile_m, self.tile_n, self.tile_k], self.vector, self.fill, target)
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of a load, in multiply-adds. Those of B come from L2.
        const LOAD: f32 = 1.0;
        let columns = if self.tile_n == 1 { 1 } else { self.item_n };
        let panels = self.tile_n.div_ceil(columns) as f32;
        let useful = (self.item_m * self.tile_n) as f32 / panels;
        let instructions = (self.item_m * columns) as f32
            + LOAD * (self.item_m + columns) as f32
            + target.decoding_instructions() * self.item_m as f32 / panels;
        Profile {
            compute_efficiency: target.precision_rate() * useful / instructions,
            // Only the last vector of a column needs scalar stores.
            scalar_store_bytes: 0.5,
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        const BAND: u32 = 1;
        let mut recipe = Recipe::for_simd(&target.problem, self.vector);
        let sources = [include_str!("../../cl/packing.cl"), include_str!("../../cl/dot.cl")];
        self.tiling(target).add_with_run_time_tile(&mut recipe, &target.problem, BAND, &sources);
        recipe.define([
            ("ITEM_M", self.item_m),
            ("ITEM_N", self.item_n),
            ("REUSED_VECTORS", REUSED_VECTORS),
            ("MOST_TILE_M", MOST_TILE_M),
            ("MOST_TILE_N", MOST_TILE_N),
        ]);
        recipe
    }
}
