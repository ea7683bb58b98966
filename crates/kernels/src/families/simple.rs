//! `simple`: for every device, and the family of choice for mobile GPUs.

use gemmcrowd_core::{Config, Operand, PerOperand, Precision};

use crate::{
    cost::Profile,
    families::{
        family::Family,
        kernel::{Kernel, Point, Rule, Template, parameters, require},
    },
    plan::{
        expr::Expr,
        recipe::{Recipe, Step, callers, gemm_arguments, k_major},
        split::SplitK,
        tiling::{Copying, Tiling},
    },
    target::{Class, Target},
};

parameters! {
    Simple {
        /// Rows and columns of C for each work-item.
        item_m: [1, 2, 4, 8, 16],
        item_n: [1, 2, 4, 8],
        vector: [1, 2, 4, 8],
        /// k steps in one iteration of the main loop.
        unroll: [1, 2, 4, 8],
        barrier: [0, 1],
        /// The local size.
        group_m: [1, 2, 4, 8, 16, 32, 64],
        group_n: [1, 2, 4, 8, 16, 32],
    }
}

/// What a work-item multiplies in one iteration, from which the rest of a guess follows.
#[derive(Clone, Copy)]
struct Block {
    item_m: u32,
    item_n: u32,
    unroll: u32,
}

impl Simple {
    fn with_block(block: Block, target: &Target) -> Self {
        let problem = &target.problem;
        let item_m = block.item_m.min(problem.m.next_power_of_two());
        let item_n = block.item_n.min(problem.n.next_power_of_two());
        let group = largest_group(target).min(64);
        let group_n = problem.n.div_ceil(item_n).next_power_of_two().min(8).min(group);
        let vector = target.widest_load().min(item_m);
        Self { item_m, item_n, vector, unroll: block.unroll, barrier: 0, group_m: group / group_n, group_n }
    }

    fn last_resort(target: &Target) -> Self {
        let smallest = Self::with_block(Block { item_m: 1, item_n: 1, unroll: 1 }, target);
        // Some CPU runtimes allow one work-item in a group's second dimension.
        if target.class == Class::Cpu { Self { group_m: 1, group_n: 1, ..smallest } } else { smallest }
    }

    fn group(&self) -> u32 {
        self.group_m * self.group_n
    }
}

/// The Config that asks the least of a driver.
pub(crate) fn last_resort(target: &Target) -> Config {
    Family::of::<Simple>().space(target.problem.precision).config(&Simple::last_resort(target).values())
}

/// Our work-groups are powers of two, and a device's limit need not be one.
fn largest_group(target: &Target) -> u32 {
    1 << target.max_group.ilog2()
}

impl Kernel for Simple {
    const NAME: &str = "simple";
    const REVISION: u32 = 1;

    fn check(&self, _: Precision) -> Rule {
        require(self.item_m.is_multiple_of(self.vector), "vector must divide item_m")
    }

    fn fits(&self, target: &Target) -> Rule {
        require(self.group() <= target.max_group, "the work-group is too large")
    }

    fn suits(_: &Target) -> bool {
        true
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let is_cpu = target.class == Class::Cpu;
        match name {
            "vector" => is_cpu || value <= target.widest_load(),
            "barrier" => !is_cpu || value == 0,
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let snug = |item: u32, size: u32| item <= size.next_power_of_two();
        let fills_a_warp = target.class == Class::Cpu || self.group() >= target.warp_size.min(largest_group(target));
        fills_a_warp
            && self.group() <= 256
            && snug(self.item_m, target.problem.m)
            && snug(self.item_n, target.problem.n)
            && target.registers(self.item_m * self.item_n) <= target.accumulator_registers()
            && target.registers((self.item_m + self.item_n) * self.unroll) <= target.accumulator_registers()
    }

    fn traits(&self, _: &Target) -> Vec<f64> {
        [self.group(), self.item_m * self.item_n, self.item_m * self.group_m, self.item_n * self.group_n]
            .map(f64::from)
            .to_vec()
    }

    fn guesses(target: &Target) -> Vec<Self> {
        /// Enough for 64 work-items with 16 accumulators each.
        const OUTPUTS_PER_UNIT: u64 = 16 * 64;
        let single = Block { item_m: 1, item_n: 1, unroll: 8 };
        let outputs = u64::from(target.problem.m) * u64::from(target.problem.n) * u64::from(target.problem.batch);
        // A matrix too small to fill the device with blocks gets an item for each element.
        let block = if outputs >= OUTPUTS_PER_UNIT * u64::from(target.compute_units) {
            Block { item_m: target.widest_load().max(2), item_n: 4, unroll: 4 }
        } else {
            single
        };
        vec![Self::with_block(block, target), Self::last_resort(target)]
    }
}

impl Template for Simple {
    const MAY_BE_DEFAULT: bool = true;

    fn tiling(&self, _: &Target) -> Tiling {
        Tiling {
            tile_m: self.item_m * self.group_m,
            tile_n: self.item_n * self.group_n,
            tile_k: self.unroll,
            group: self.group(),
            jobs: 1,
            vector: 1,
            split: SplitK::Never,
            copies: PerOperand::all(Copying::NEVER),
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of loading an element from the cache, in multiply-adds.
        const LOAD: f32 = 8.0;
        let (accumulators, loads) = (self.item_m * self.item_n, self.item_m + self.item_n);
        Profile {
            compute_efficiency: 0.5 * target.precision_rate() * accumulators as f32
                / (accumulators as f32 + LOAD * loads as f32),
            k_tile_latency: if target.class == Class::Cpu { 1.0 } else { 600.0 },
            bandwidth_efficiency: 0.4,
            registers: target.registers(accumulators + loads * self.unroll) + 16,
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        let mut recipe = Recipe::new(&target.problem, self.vector);
        recipe.define_layout(k_major(target.problem.trans));
        recipe.define([
            ("ITEM_M", self.item_m),
            ("ITEM_N", self.item_n),
            ("DEPTH", self.unroll),
            ("BARRIER", self.barrier),
            ("GROUP_M", self.group_m),
            ("GROUP_N", self.group_n),
        ]);
        recipe.include(include_str!("../../cl/epilogue.cl"));
        recipe.include(include_str!("../../cl/simple.cl"));
        let Tiling { tile_m, tile_n, .. } = self.tiling(target);
        let tiles = Expr::M.div_ceil(tile_m) * Expr::N.div_ceil(tile_n) * Expr::Batch;
        let groups = vec![(tiles, self.group_m), (1.into(), self.group_n)];
        recipe.steps.push(Step::new("gemm", groups, gemm_arguments(&callers(Operand::A), &callers(Operand::B))));
        recipe
    }
}
