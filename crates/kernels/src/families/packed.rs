//! `packed`: for CPUs.

use gemmcrowd_core::{Operand, PerOperand, Precision};

use crate::{
    cost::Profile,
    families::{
        kernel::{Kernel, Rule, Template, parameters, require},
        micro_kernel::{MicroKernel, check_vector, is_likely_vector},
    },
    plan::{
        expr::Expr,
        recipe::{ALPHA, K, M, N, Recipe, Slot, Step, callers, k_major, output_arguments},
        schedule::BufferName,
        split::SplitK,
        tiling::{Copying, Tiling},
    },
    target::{Class, Target},
};

parameters! {
    Packed {
        /// The micro-kernel's tile is `vectors` vectors of `vector` elements, by `item_n` columns.
        vector: [1, 2, 4, 8, 16],
        vectors: [1, 2, 3, 4],
        item_n: [2, 3, 4, 5, 6, 8, 12, 14],
        unroll: [1, 2, 4, 8],
        /// The most rows, columns and k steps in a cache block.
        block_m: [32, 48, 64, 96, 128, 192, 256, 384, 512],
        block_n: [32, 64, 128, 256, 512, 1024, 2048],
        block_k: [64, 128, 192, 256, 384, 512, 768, 1024],
    }
}

/// Rows or columns that one work-item packs, at most.
const PACKED_EXTENT: u32 = 128;

impl Packed {
    fn with_tile(MicroKernel { vector, vectors, item_n }: MicroKernel, target: &Target) -> Self {
        // A block of A of about 256 KiB leaves room in any second-level cache of the last ten years.
        let block_m = 1024 / target.problem.precision.accumulator_bytes();
        let mut guess = Self { vector, vectors, item_n, unroll: 4, block_m, block_n: 512, block_k: 256 };
        // Several blocks for each core balance the load.
        while guess.blocks(target) < 4 * u64::from(target.compute_units) && guess.block_m.max(guess.block_n) > 64 {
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

    fn micro_kernel(&self) -> MicroKernel {
        MicroKernel { vector: self.vector, vectors: self.vectors, item_n: self.item_n }
    }

    fn blocks(&self, target: &Target) -> u64 {
        self.tiling(target).tiles(&target.problem)
    }
}

impl Kernel for Packed {
    const NAME: &str = "packed";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        check_vector(self.vector, precision)?;
        require(!precision.has_weights(), "A and B must have one type")?;
        require(self.item_m() <= self.block_m, "the micro-kernel's tile must fit in block_m")
    }

    fn fits(&self, _: &Target) -> Rule {
        Ok(())
    }

    fn suits(target: &Target) -> bool {
        // Each work-item here loops over a whole block.
        target.class == Class::Cpu && !target.truncates_loops && !target.problem.precision.has_weights()
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let problem = &target.problem;
        // All blocks that are larger than the matrix behave the same.
        let is_distinct = |size: u32| value <= size.next_power_of_two().max(64);
        match name {
            "vector" => is_likely_vector(value, target),
            "block_m" => is_distinct(problem.m),
            "block_n" => is_distinct(problem.n),
            "block_k" if problem.precision.is_narrow() => value == 1024,
            "block_k" => is_distinct(problem.k),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.micro_kernel().is_sound(target) && self.tiling(target).keeps_copies_small(&target.problem)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let blocks = self.blocks(target);
        let balance = blocks as f64 / blocks.next_multiple_of(target.compute_units.into()) as f64;
        vec![(self.item_m() * self.item_n).into(), (self.block_m * self.block_k).into(), blocks as f64, balance]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let guesses = MicroKernel::fullest(target).into_iter().map(|tile| Self::with_tile(tile, target));
        let deeper = |guess: Self| Self { block_m: guess.block_m / 2, block_k: 512, ..guess };
        let smallest = guesses.clone().take(1).map(|guess| Self { block_m: 32, block_n: 32, block_k: 64, ..guess });
        if target.truncates_loops {
            smallest.collect()
        } else {
            guesses.flat_map(|guess| [guess, deeper(guess)]).collect()
        }
    }
}

impl Template for Packed {
    const MAY_BE_DEFAULT: bool = true;

    fn run_time_parameters(&self) -> &'static [&'static str] {
        &["block_m", "block_n", "block_k"]
    }

    fn tiling(&self, _: &Target) -> Tiling {
        Tiling {
            tile_m: self.block_m,
            tile_n: self.block_n,
            tile_k: 1,
            group: 1,
            jobs: 1,
            vector: 1,
            split: SplitK::Never,
            copies: PerOperand {
                a: Copying::Packed { width: self.item_m() },
                b: Copying::Packed { width: self.item_n },
                c: Copying::NEVER,
            },
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        // Elements of 16 bits are converted each time that they are used.
        let conversion = if target.problem.precision.is_narrow() { 0.5 } else { 1.0 };
        let compute_efficiency = conversion * self.micro_kernel().compute_efficiency(target);
        // Packing reads the operand, and its stores fetch each line of the copy before they write it back.
        Profile { compute_efficiency, copying_passes: 3.0, ..Profile::USUAL }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        let precision = target.problem.precision;
        let mut recipe = Recipe::for_simd(&target.problem, self.vector);
        recipe.define_layout(k_major(target.problem.trans));
        recipe.define([("VECTORS", self.vectors), ("ITEM_N", self.item_n), ("UNROLL", self.unroll)]);
        recipe.include(include_str!("../../cl/epilogue.cl"));
        recipe.include(include_str!("../../cl/packing.cl"));
        recipe.include(include_str!("../../cl/packed.cl"));

        let panels =
            |extent: Expr, width| extent.round_up(width) * Expr::K * Expr::Batch * precision.unit_bytes(Operand::C);
        recipe.scratch = vec![
            (BufferName::PackedA, panels(Expr::M, self.item_m())),
            (BufferName::PackedB, panels(Expr::N, self.item_n)),
        ];

        // Accumulators pass through C between blocks of k, which would round them to 16 bits.
        let (block_k, blocks_k) = match precision.is_narrow() {
            true => (Expr::K, 1.into()),
            false => (self.block_k.into(), Expr::K.div_ceil(self.block_k)),
        };
        let sizes = [M, N, K, Slot::Int(block_k), Slot::List];
        let [packed_a, packed_b] = [BufferName::PackedA, BufferName::PackedB].map(|name| [Slot::Buffer(name)]);
        recipe.steps = vec![
            Step::new(
                "pack",
                vec![((Expr::M + Expr::N).div_ceil(2 * PACKED_EXTENT), 1), (blocks_k, 1), (Expr::Batch, 1)],
                [&sizes[..], &callers(Operand::A), &packed_a, &callers(Operand::B), &packed_b].concat(),
            ),
            Step::new(
                "gemm",
                vec![(Expr::M.div_ceil(self.block_m), 1), (Expr::N.div_ceil(self.block_n), 1), (Expr::Batch, 1)],
                [&sizes[..], &[ALPHA], &packed_a, &packed_b, &output_arguments()].concat(),
            ),
        ];
        recipe
    }
}
