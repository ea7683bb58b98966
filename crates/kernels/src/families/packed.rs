//! `packed`: for CPUs.

use gemmcrowd_core::{Precision, Transposes};

use crate::{
    BufferName, Recipe,
    expr::Expr,
    kernel::{Kernel, Rule, Template, parameters, require},
    recipe::{ALPHA, BETA, K, M, N, Slot, Step, along_k, callers},
    target::{Class, Target},
};

parameters! {
    /// The blocks are arguments and not macros, so most candidates need no new build.
    Packed {
        /// The register tile is `vectors` vectors of `vector` elements, by `item_n` columns.
        vector: [1, 2, 4, 8, 16],
        vectors: [1, 2, 3, 4],
        item_n: [2, 3, 4, 5, 6, 8, 12, 14],
        unroll: [1, 2, 4, 8],
        /// The most rows, columns and terms in a cache block.
        block_m: [32, 48, 64, 96, 128, 192, 256, 384, 512],
        block_n: [32, 64, 128, 256, 512, 1024, 2048],
        block_k: [64, 128, 192, 256, 384, 512, 768, 1024],
    }
}

/// Rows or columns that one work-item packs, at most.
const PACKED_EXTENT: u32 = 128;

/// A register tile, from which the rest of a guess follows.
#[derive(Clone, Copy)]
struct Tile {
    vectors: u32,
    item_n: u32,
}

impl Packed {
    fn with_tile(Tile { vectors, item_n }: Tile, target: &Target) -> Self {
        // A block of A of about 256 KiB leaves room in any second-level cache of the last ten years.
        let block_m = 1024 / target.problem.precision.accumulator_bytes();
        let mut guess =
            Self { vector: native_vector(target), vectors, item_n, unroll: 4, block_m, block_n: 512, block_k: 256 };
        // Several blocks for each core even out their speeds.
        while guess.blocks(target) < 4 * target.compute_units && guess.block_m.max(guess.block_n) > 64 {
            if guess.block_n >= guess.block_m {
                guess.block_n /= 2;
            } else {
                guess.block_m /= 2;
            }
        }
        guess
    }

    fn item_m(&self) -> u32 {
        self.vector * self.vectors
    }

    /// The hardware vectors that the inner loop keeps: the sums, a line of A, and an element of B.
    fn live_vectors(&self, precision: Precision) -> u32 {
        self.vectors * (self.item_n + precision.parts()) + 1
    }

    fn blocks(&self, target: &Target) -> u32 {
        target.problem.m.div_ceil(self.block_m) * target.problem.n.div_ceil(self.block_n)
    }
}

fn native_vector(target: &Target) -> u32 {
    target.vector_bytes / target.problem.precision.accumulator_bytes()
}

/// OpenCL has no query for this. AVX has 16 vector registers; AVX-512 and 64-bit Arm have 32.
fn vector_registers(target: &Target) -> u32 {
    if target.vector_bytes == 32 { 16 } else { 32 }
}

/// Tiles that nearly fill the vector registers, the best first.
fn register_tiles(target: &Target) -> &'static [Tile] {
    match (vector_registers(target), target.problem.precision.is_complex()) {
        (16, false) => &[Tile { vectors: 2, item_n: 6 }, Tile { vectors: 3, item_n: 4 }],
        (16, true) => &[Tile { vectors: 2, item_n: 5 }, Tile { vectors: 2, item_n: 4 }],
        (_, false) => {
            &[Tile { vectors: 3, item_n: 8 }, Tile { vectors: 2, item_n: 12 }, Tile { vectors: 2, item_n: 6 }]
        }
        (_, true) => &[Tile { vectors: 3, item_n: 6 }, Tile { vectors: 2, item_n: 8 }, Tile { vectors: 2, item_n: 4 }],
    }
}

impl Kernel for Packed {
    const NAME: &str = "packed";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(self.vector * precision.accumulator_bytes() <= 64, "a vector holds at most 64 bytes")?;
        require(self.item_m() <= self.block_m, "the register tile must fit in block_m")
    }

    fn fits(&self, _: &Target) -> Rule {
        Ok(())
    }

    fn suits(target: &Target) -> bool {
        // Each work-item here loops over a whole block.
        target.class == Class::Cpu && !target.cuts_loops
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let problem = &target.problem;
        // Blocks beyond the matrix are all alike.
        let is_distinct = |size: u32| value <= size.next_power_of_two().max(64);
        match name {
            // Some runtimes report less than the hardware has.
            "vector" => [1, 2].map(|factor| factor * native_vector(target)).contains(&value),
            "block_m" => is_distinct(problem.m),
            "block_n" => is_distinct(problem.n),
            "block_k" if problem.precision == Precision::H => value == 1024,
            "block_k" => is_distinct(problem.k),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let problem = &target.problem;
        let padded = problem.m.next_multiple_of(self.item_m()) + problem.n.next_multiple_of(self.item_n);
        let scratch = u64::from(padded) * u64::from(problem.k) * u64::from(problem.precision.bytes());
        let registers = if self.vector > native_vector(target) { 32 } else { vector_registers(target) };
        // Two multiply-add units of four cycles each need eight sums in flight.
        let hides_latency = self.vectors * self.item_n * problem.precision.parts() >= 8;
        hides_latency && self.live_vectors(problem.precision) <= registers + 1 && scratch <= problem.bytes()
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let blocks = self.blocks(target);
        let balance = f64::from(blocks) / f64::from(blocks.next_multiple_of(target.compute_units));
        vec![(self.item_m() * self.item_n).into(), (self.block_m * self.block_k).into(), blocks.into(), balance]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let guesses = register_tiles(target).iter().map(|&tile| Self::with_tile(tile, target));
        let deeper = |guess: Self| Self { block_m: guess.block_m / 2, block_k: 512, ..guess };
        let smallest = guesses.clone().take(1).map(|guess| Self { block_m: 32, block_n: 32, block_k: 64, ..guess });
        if target.cuts_loops { smallest.collect() } else { guesses.flat_map(|guess| [guess, deeper(guess)]).collect() }
    }
}

impl Template for Packed {
    fn recipe(&self, precision: Precision, trans: Transposes) -> Recipe {
        let mut recipe = Recipe::new(precision, trans, self.vector);
        recipe.define_layout(along_k(trans));
        recipe.define([("VECTORS", self.vectors), ("ITEM_N", self.item_n), ("UNROLL", self.unroll)]);
        recipe.include(include_str!("../../cl/update.cl"));
        recipe.include(include_str!("../../cl/packed.cl"));

        let panels = |extent: Expr, width| extent.round_up(width) * Expr::K * precision.bytes();
        recipe.scratch = vec![
            (BufferName::PackedA, panels(Expr::M, self.item_m())),
            (BufferName::PackedB, panels(Expr::N, self.item_n)),
        ];

        // Sums pass through C between blocks of k, which would round them to half precision.
        let (block_k, blocks_k) = match precision {
            Precision::H => (Expr::K, 1.into()),
            _ => (self.block_k.into(), Expr::K.div_ceil(self.block_k)),
        };
        let sizes = [M, N, K, Slot::Int(block_k)];
        let [packed_a, packed_b] = [BufferName::PackedA, BufferName::PackedB].map(|name| [Slot::Buffer(name)]);
        recipe.steps = vec![
            Step::new(
                "pack",
                vec![((Expr::M + Expr::N).div_ceil(2 * PACKED_EXTENT), 1), (blocks_k, 1)],
                [&sizes[..], &callers(0), &packed_a, &callers(1), &packed_b].concat(),
            ),
            Step::new(
                "gemm",
                vec![(Expr::M.div_ceil(self.block_m), 1), (Expr::N.div_ceil(self.block_n), 1)],
                [&sizes[..], &[ALPHA], &packed_a, &packed_b, &[BETA], &callers(2)].concat(),
            ),
        ];
        recipe
    }
}
