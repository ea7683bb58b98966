//! `dequant`: for GPUs, with quantized weights and a few columns.

use gemmcrowd_core::{Operand, PerOperand, Precision};

use crate::{
    cost::Profile,
    families::kernel::{Kernel, Rule, Template, fastest_first, likely_fills, parameters, require},
    plan::{
        recipe::Recipe,
        split::{FILLS, SplitK},
        tiling::{Copying, Tiling},
    },
    target::{Class, Target},
};

parameters! {
    Dequant {
        /// A work-item's accumulators. It has all of its work-group's columns.
        item_m: [1, 2, 4],
        item_n: [1, 2, 4, 8],
        /// The work-items of a group. Each takes two blocks of a k-tile.
        lanes_m: [8, 16, 32, 64],
        lanes_k: [4, 8, 16],
        /// As in `tiled`.
        fill: FILLS,
    }
}

/// With more columns, `tiled` has enough reuse to win.
const MOST_COLUMNS: u32 = 64;

/// `item_m`, `lanes_m` and `lanes_k` of the guesses.
const GROUPS: &[[u32; 3]] = &[[2, 16, 8], [2, 8, 8], [1, 16, 8], [1, 8, 8], [2, 16, 4], [1, 32, 4], [2, 32, 4]];

impl Dequant {
    fn group(&self) -> u32 {
        self.lanes_m * self.lanes_k
    }

    fn accumulators(&self) -> u32 {
        self.item_m * self.item_n
    }

    /// The k steps that a work-item takes of each k-tile.
    fn span(target: &Target) -> u32 {
        2 * target.problem.precision.element(Operand::A).block_elements
    }

    /// Those of one k-tile of A and B.
    fn tile_bytes(&self, target: &Target) -> u32 {
        let Tiling { tile_m, tile_n, tile_k, .. } = self.tiling(target);
        tile_m * target.problem.precision.element(Operand::A).units(tile_k) + 4 * tile_n * tile_k
    }

    /// The tiles, with a chunk of padding for each row of A and each span of B, or the accumulators that replace them.
    fn local_bytes(&self, target: &Target) -> u32 {
        let tiles = self.tile_bytes(target) + 16 * (self.tiling(target).tile_m + self.lanes_k);
        tiles.max(4 * self.accumulators() * self.group())
    }

    /// A work-item's accumulators, the sums of one block, and its share of the next k-tile.
    fn registers(&self, target: &Target) -> u32 {
        2 * self.accumulators() + self.tile_bytes(target).div_ceil(4 * self.group())
    }
}

impl Kernel for Dequant {
    const NAME: &str = "dequant";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(precision.has_quantized_weights(), "the weights must be quantized")
    }

    fn fits(&self, target: &Target) -> Rule {
        require(self.group() <= target.max_group, "the work-group is too large")?;
        require(u64::from(self.local_bytes(target)) <= target.local_memory, "the tiles need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        let problem = &target.problem;
        target.class != Class::Cpu && problem.precision.has_quantized_weights() && problem.n <= MOST_COLUMNS
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        name != "item_n" || value <= target.problem.n.next_power_of_two()
    }

    fn is_promising(&self, target: &Target) -> bool {
        (target.warp_size.min(target.max_group)..=512).contains(&self.group())
            && self.registers(target) <= 5 * target.accumulator_registers() / 4
            && self.tiling(target).suits(target, 16)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        vec![
            self.group().into(),
            self.accumulators().into(),
            self.registers(target).into(),
            self.tiling(target).job_count(&target.problem) as f64,
            self.predicted_nanoseconds(target),
        ]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let guesses = itertools::iproduct!(GROUPS, [1, 2, 4, 8])
            .map(|(&[item_m, lanes_m, lanes_k], item_n)| Self { item_m, item_n, lanes_m, lanes_k, fill: 0 })
            .filter(|guess| Self::keeps_value("item_n", guess.item_n, target))
            .filter(|guess| guess.registers(target) <= target.default_accumulator_registers());
        let filled = guesses.flat_map(|guess| likely_fills(&guess, target).map(move |fill| Self { fill, ..guess }));
        fastest_first(filled, target)
    }
}

impl Template for Dequant {
    const MAY_BE_DEFAULT: bool = true;

    fn tiling(&self, target: &Target) -> Tiling {
        let tile_k = self.lanes_k * Self::span(target);
        Tiling {
            tile_m: self.lanes_m * self.item_m,
            tile_n: self.item_n,
            tile_k,
            group: self.group(),
            jobs: 1,
            vector: 1,
            split: SplitK::new(1, self.fill, target.compute_units, tile_k),
            copies: PerOperand::all(Copying::NEVER),
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of reading an element of B from local memory, in multiply-adds.
        const LOCAL_READ: f32 = 0.85;
        let multiply_adds = self.accumulators() as f32;
        let instructions =
            multiply_adds + target.decoding_instructions() * self.item_m as f32 + LOCAL_READ * self.item_n as f32;
        Profile {
            compute_efficiency: multiply_adds / instructions,
            k_tile_latency: 400.0 + 1.6 * instructions * Self::span(target) as f32,
            registers: 3 * self.registers(target) / 2 + 40,
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        /// Consecutive work-groups then share their rows of A in the cache.
        const BAND: u32 = 1;
        let mut recipe = Recipe::new(&target.problem, 1);
        self.tiling(target).add_to(&mut recipe, &target.problem, BAND, &[include_str!("../../cl/dequant.cl")]);
        recipe.define([("ITEM_M", self.item_m), ("LANES_M", self.lanes_m), ("LANES_K", self.lanes_k)]);
        recipe
    }
}
