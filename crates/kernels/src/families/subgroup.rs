//! `subgroup`: for devices whose sub-groups exchange registers, as Intel's and Adreno's do.

use gemmcrowd_core::{Operand, Precision};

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
    Subgroup {
        /// Work-items in a sub-group.
        wave: [4, 8, 16, 32, 64],
        /// A work-item's accumulators. All items of a sub-group have the same columns.
        item_m: [1, 2, 4, 8],
        item_n: [4, 8, 16, 32],
        tile_k: [2, 4, 8, 16],
        /// Sub-groups in a work-group.
        waves_m: [1, 2, 4],
        waves_n: [1, 2, 4, 8],
        band: [1, 4, 16],
        /// As in `tiled`.
        fill: FILLS,
        transpose_a: [0, 1],
    }
}

impl Subgroup {
    fn group(&self) -> u32 {
        self.wave * self.waves_m * self.waves_n
    }

    /// The registers that its accumulators cost. On a GPU a wider sub-group has the same register file as the smallest,
    /// so each register of a work-item costs more.
    fn accumulator_registers(&self, target: &Target) -> u32 {
        let widening = match target.sub_groups {
            Some(sub_groups) if target.class != Class::Cpu => (self.wave / sub_groups.smallest()).max(1),
            _ => 1,
        };
        target.registers(self.item_m * self.item_n) * widening
    }

    /// The elements of B that each work-item holds.
    fn held(&self) -> u32 {
        self.tile_k * self.item_n / self.wave
    }
}

impl Kernel for Subgroup {
    const NAME: &str = "subgroup";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(!precision.has_weights(), "A and B must have one type")?;
        require((1..=16).contains(&self.held()), "tile_k times item_n must be 1 to 16 times wave")
    }

    fn fits(&self, target: &Target) -> Rule {
        let sub_groups =
            target.sub_groups.ok_or("subgroup cannot run: it needs cl_khr_subgroups or cl_intel_subgroups")?;
        require(sub_groups.has(self.wave), "there are no sub-groups of that size")?;
        require(self.group() <= target.max_group, "the work-group is too large")?;
        let local_bytes = self.tiling(target).helpers_local_bytes(target.problem.precision);
        require(u64::from(local_bytes) <= target.local_memory, "the launches around it need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        target.sub_groups.is_some() && !target.truncates_loops && !target.problem.precision.has_weights()
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        match name {
            "wave" => target.sub_groups.is_some_and(|sub_groups| sub_groups.has(value)),
            "transpose_a" => value == 0 || target.problem.trans.is_k_major(Operand::A),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let accumulators = self.item_m * self.item_n;
        self.accumulator_registers(target) <= target.accumulator_registers()
            && accumulators * self.tile_k <= 512
            && self.group() <= 256
            && self.tiling(target).suits(target, 64)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let jobs = self.tiling(target).job_count(&target.problem) as f64;
        vec![self.group().into(), (self.item_m * self.item_n).into(), self.held().into(), jobs]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let mut guesses = Vec::new();
        for wave in [8, 16, 32, 64, 4] {
            for (item_m, item_n) in [(4, 8), (2, 16), (2, 8), (1, 8)] {
                let tile_k = (wave / item_n).max(4);
                let guess =
                    Self { wave, item_m, item_n, tile_k, waves_m: 1, waves_n: 4, band: 4, fill: 0, transpose_a: 0 };
                guesses.extend(likely_fills(&guess, target).take(3).map(|fill| Self { fill, ..guess }));
            }
        }
        guesses.retain(|guess| guess.accumulator_registers(target) <= target.default_accumulator_registers());
        // A CPU emulates a sub-group that is wider than its vectors, which takes long to compile.
        guesses.retain(|guess| target.class != Class::Cpu || guess.wave * 4 <= target.vector_bytes);
        fastest_first(guesses, target)
    }
}

impl Template for Subgroup {
    const IS_PORTABLE: bool = false;
    const MAY_BE_DEFAULT: bool = false;

    fn tiling(&self, target: &Target) -> Tiling {
        Tiling {
            tile_m: self.waves_m * self.wave * self.item_m,
            tile_n: self.waves_n * self.item_n,
            tile_k: self.tile_k,
            group: self.group(),
            jobs: 1,
            vector: 1,
            split: SplitK::new(1, self.fill, target.compute_units, self.tile_k),
            copies: Copying::by_chunks(1, |input| input == Operand::A && self.transpose_a == 1, &target.problem),
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of loading an element from the cache, in multiply-adds.
        const LOAD: u32 = 4;
        let accumulators = self.item_m * self.item_n;
        let others = LOAD * self.item_m + self.item_n;
        Profile {
            compute_efficiency: target.precision_rate() * accumulators as f32 / (accumulators + others) as f32,
            k_tile_latency: if target.class == Class::Cpu { 1.0 } else { 600.0 },
            bandwidth_efficiency: 0.6,
            registers: target.registers(accumulators + self.held() + self.item_m * self.tile_k) + 16,
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        let mut recipe = Recipe::new(&target.problem, 1);
        self.tiling(target).add_to(&mut recipe, &target.problem, self.band, &[include_str!("../../cl/subgroup.cl")]);
        recipe.define([
            ("WARP_SIZE", self.wave),
            ("WARPS_M", self.waves_m),
            ("ITEM_M", self.item_m),
            ("ITEM_N", self.item_n),
        ]);
        if let Some(language) = target.sub_groups.and_then(|sub_groups| sub_groups.language) {
            recipe.program.options += &format!(" {language}");
        }
        recipe
    }
}
