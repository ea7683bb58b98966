//! `blocked`: for CPUs, without a copy in main memory.

use gemmcrowd_core::{Operand, Precision};

use crate::{
    cost::Profile,
    families::{
        kernel::{Kernel, Rule, Template, fastest_first, parameters, require},
        micro_kernel::{MicroKernel, check_vector, is_likely_vector},
    },
    plan::{recipe::Recipe, tiling::Tiling},
    target::{Class, Target},
};

parameters! {
    Blocked {
        /// The micro-kernel's tile is `vectors` vectors of `vector` elements, by `item_n` columns.
        vector: [1, 2, 4, 8, 16],
        vectors: [1, 2, 3, 4, 5, 8],
        item_n: [1, 2, 3, 4, 5, 6, 8, 12],
        /// Micro-kernel tiles in a work-item's tile of C.
        panels_m: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32],
        panels_n: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64],
        tile_k: [16, 32, 64, 128, 256, 512, 1024],
        /// As in `tiled`.
        fill: [0, 1, 2],
    }
}

/// Configs that need at most this much local memory share a program.
const MOST_SHARED_BYTES: u64 = 2 << 20;

impl Blocked {
    fn micro_kernel(&self) -> MicroKernel {
        MicroKernel { vector: self.vector, vectors: self.vectors, item_n: self.item_n }
    }

    fn tile_m(&self) -> u32 {
        self.panels_m * self.vectors * self.vector
    }

    fn tile_n(&self) -> u32 {
        self.panels_n * self.item_n
    }

    /// The packed blocks of A and B, with B's padding, and the accumulators.
    fn local_bytes(&self, target: &Target) -> u32 {
        let (rows, columns) = (self.tile_m(), self.tile_n());
        let elements = rows * self.tile_k + columns * (self.tile_k + 16) + rows * columns;
        elements * target.problem.precision.accumulator_bytes()
    }
}

impl Kernel for Blocked {
    const NAME: &str = "blocked";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        check_vector(self.vector, precision)
    }

    fn fits(&self, target: &Target) -> Rule {
        require(!target.truncates_loops, "this driver truncates long loops, and a work-item loops over a whole tile")?;
        require(u64::from(self.local_bytes(target)) <= target.local_memory, "the blocks need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        target.class == Class::Cpu && !target.truncates_loops
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        match name {
            "vector" => is_likely_vector(value, target),
            "tile_k" => value <= target.problem.k.next_power_of_two().max(32),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let (tile, problem) = (self.micro_kernel(), &target.problem);
        let is_thin = problem.n <= 4 || problem.m <= self.vector;
        let snug = |panels: u32, tile: u32, size: u32| panels == 1 || tile < 2 * size;
        tile.fits_registers(target)
            && (is_thin || tile.is_sound(target))
            && snug(self.panels_m, self.tile_m(), problem.m)
            && snug(self.panels_n, self.tile_n(), problem.n)
            && self.tiling(target).suits(target, u32::MAX)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let sizes = [self.vectors * self.item_n, self.tile_m(), self.tile_n(), self.local_bytes(target)];
        sizes.map(f64::from).into_iter().chain([self.predicted_nanoseconds(target)]).collect()
    }

    fn guesses(target: &Target) -> Vec<Self> {
        /// Rows and columns of a tile. They are rounded to whole micro-kernel tiles: rows down, and columns up, so
        /// that an `item_n` of 6 still covers a power of two with one tile.
        const TILES: [(u32, u32); 13] = [
            (256, 256),
            (192, 192),
            (256, 128),
            (128, 256),
            (128, 128),
            (96, 96),
            (64, 192),
            (256, 64),
            (64, 64),
            (32, 32),
            (256, 32),
            (256, 16),
            (16, 192),
        ];
        let vector = target.native_vector();
        let thin = |vectors, item_n| MicroKernel { vector, vectors, item_n };
        let micro_kernels = [MicroKernel::fullest(target), vec![thin(2, 4), thin(4, 2), thin(4, 1), thin(1, 12)]];
        const PANELS: [u32; 11] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48];
        let within = |length: u32, width: u32| PANELS.into_iter().rfind(|count| count * width <= length).unwrap_or(1);
        let covering = |length: u32, width: u32| PANELS.into_iter().find(|count| count * width >= length).unwrap_or(48);
        let mut guesses = Vec::new();
        for MicroKernel { vector, vectors, item_n } in micro_kernels.concat() {
            for (rows, columns) in TILES.into_iter().chain([(256, item_n), (64, item_n)]) {
                let (panels_m, panels_n) = (within(rows, vector * vectors), covering(columns, item_n));
                for (tile_k, fill) in [(256, 0), (256, 1), (128, 0), (128, 1), (32, 0), (32, 1)] {
                    guesses.push(Self { vector, vectors, item_n, panels_m, panels_n, tile_k, fill });
                }
            }
        }
        guesses.retain(|guess| u64::from(guess.local_bytes(target)) <= MOST_SHARED_BYTES);
        fastest_first(guesses, target)
    }
}

impl Template for Blocked {
    const MAY_BE_DEFAULT: bool = true;

    fn run_time_parameters(&self) -> &'static [&'static str] {
        &["panels_m", "panels_n", "fill"]
    }

    fn tiling(&self, target: &Target) -> Tiling {
        Tiling::for_one_item([self.tile_m(), self.tile_n(), self.tile_k], self.vector, self.fill, target)
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of packing an element, and of saving an accumulator between k-tiles, in multiply-adds.
        const PACKING: f32 = 18.0;
        const TRANSPOSING: f32 = 20.0;
        const SAVING: f32 = 16.0;
        let a = if target.problem.trans.is_k_major(Operand::A) { TRANSPOSING } else { PACKING };
        let overhead = a / self.tile_n() as f32 + PACKING / self.tile_m() as f32 + SAVING / self.tile_k as f32;
        Profile {
            compute_efficiency: 1.0 / (1.0 / self.micro_kernel().compute_efficiency(target) + overhead),
            // Only the last vector of a column needs scalar stores.
            scalar_store_bytes: 0.5,
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        const BAND: u32 = 4;
        let mut recipe = Recipe::for_simd(&target.problem, self.vector);
        self.tiling(target).add_with_run_time_tile(
            &mut recipe,
            &target.problem,
            BAND,
            &[include_str!("../../cl/packing.cl"), include_str!("../../cl/blocked.cl")],
        );
        // Declaring all of the device's local memory gives every tile that fits the same program. A CPU pays only
        // for the part that is used.
        let local_bytes = self.local_bytes(target).max(target.local_memory.min(MOST_SHARED_BYTES) as u32);
        let local_vectors = local_bytes / (self.vector * target.problem.precision.accumulator_bytes());
        recipe.define([("VECTORS", self.vectors), ("ITEM_N", self.item_n), ("LOCAL_VECTORS", local_vectors)]);
        recipe
    }
}
