//! `tiled`: for GPUs with local memory.

use gemmcrowd_core::{Added, Addition, Operand, Precision};

use crate::{
    cost::Profile,
    families::kernel::{Kernel, Rule, Template, fastest_first, likely_fills, parameters, require},
    plan::{
        recipe::{Recipe, k_major},
        split::{FILLS, SplitK},
        tiling::{Copying, Tiling},
    },
    target::{Class, Target},
};

parameters! {
    Tiled {
        /// A work-group's tile of C, and the k steps that it stages at a time.
        tile_m: [16, 32, 64, 128, 256],
        tile_n: [16, 32, 64, 128, 256],
        tile_k: [4, 8, 16, 32],
        /// A work-item's accumulators.
        item_m: [1, 2, 4, 8, 16],
        item_n: [1, 2, 4, 8, 16],
        /// The warp size, and how many of a warp's lanes lie along m.
        wave: [8, 16, 32, 64],
        lanes_m: [2, 4, 8, 16],
        vector: [1, 2, 4],
        /// Loads A and B by vectors. With 1, one that is not aligned is copied first; with 2, it is gathered.
        vector_loads: [0, 1, GATHERING],
        buffers: [1, 2],
        /// k steps in one iteration of the inner loop.
        unroll: [2, 4, 8],
        /// Reads the next fragment from local memory while the current one is multiplied.
        prefetch: [0, 1],
        /// Padding against bank conflicts, for each line of a tile that is transposed into local memory.
        pad: [0, 1, 2, 4],
        band: [1, 4, 16],
        /// Slices of k for every tile.
        split_k: [1, 2, 3, 4, 6, 8, 16, 32],
        /// Work-groups on each compute unit in one wave. The last wave's tiles are split along k to fill the device.
        fill: FILLS,
        /// Transposes a K-major operand in a launch of its own.
        transpose_a: [0, 1],
        transpose_b: [0, 1],
    }
}

const GATHERING: u32 = 2;

/// A work-group's tile and a work-item's accumulators, from which the rest of a guess follows.
#[derive(Clone, Copy)]
struct Tiles {
    tile_m: u32,
    tile_n: u32,
    item_m: u32,
    item_n: u32,
}

/// From those with the most reuse to those that fill a device with the least work.
const TILES: &[Tiles] = &[
    Tiles { tile_m: 128, tile_n: 128, item_m: 8, item_n: 16 },
    Tiles { tile_m: 256, tile_n: 128, item_m: 16, item_n: 8 },
    Tiles { tile_m: 128, tile_n: 128, item_m: 8, item_n: 8 },
    Tiles { tile_m: 128, tile_n: 64, item_m: 8, item_n: 8 },
    Tiles { tile_m: 64, tile_n: 128, item_m: 8, item_n: 8 },
    Tiles { tile_m: 64, tile_n: 64, item_m: 8, item_n: 8 },
    Tiles { tile_m: 256, tile_n: 32, item_m: 8, item_n: 8 },
    Tiles { tile_m: 32, tile_n: 256, item_m: 8, item_n: 8 },
    Tiles { tile_m: 128, tile_n: 32, item_m: 8, item_n: 8 },
    Tiles { tile_m: 32, tile_n: 128, item_m: 4, item_n: 8 },
    Tiles { tile_m: 128, tile_n: 16, item_m: 4, item_n: 8 },
    Tiles { tile_m: 128, tile_n: 16, item_m: 4, item_n: 4 },
    Tiles { tile_m: 16, tile_n: 128, item_m: 4, item_n: 4 },
    Tiles { tile_m: 128, tile_n: 64, item_m: 8, item_n: 4 },
    Tiles { tile_m: 64, tile_n: 64, item_m: 8, item_n: 4 },
    Tiles { tile_m: 64, tile_n: 64, item_m: 4, item_n: 4 },
    Tiles { tile_m: 32, tile_n: 64, item_m: 4, item_n: 8 },
    Tiles { tile_m: 64, tile_n: 32, item_m: 4, item_n: 4 },
    Tiles { tile_m: 32, tile_n: 64, item_m: 4, item_n: 4 },
    Tiles { tile_m: 32, tile_n: 32, item_m: 4, item_n: 4 },
    Tiles { tile_m: 32, tile_n: 32, item_m: 2, item_n: 2 },
    Tiles { tile_m: 64, tile_n: 16, item_m: 4, item_n: 1 },
    Tiles { tile_m: 16, tile_n: 64, item_m: 1, item_n: 4 },
    Tiles { tile_m: 16, tile_n: 16, item_m: 1, item_n: 1 },
];

impl Tiled {
    /// The first guess with those tiles.
    fn with_tiles(tiles: Tiles, target: &Target) -> Self {
        /// Real multiply-adds in one iteration of the inner loop.
        const PASS: u32 = 128;
        let Tiles { tile_m, tile_n, item_m, item_n } = tiles;
        // A nearly square warp tile reads the least local memory. It must also fit in the work-group's tile.
        let lanes_n = if item_m > item_n { 8 } else { 4 };
        let lanes_m =
            (target.warp_size / lanes_n).clamp(2, 8).min(tile_m / item_m).max(target.warp_size * item_n / tile_n);
        Self {
            tile_m,
            tile_n,
            tile_k: 16,
            item_m,
            item_n,
            wave: target.warp_size,
            lanes_m,
            vector: target.widest_load().min(item_m).min(item_n),
            vector_loads: 1,
            buffers: 2,
            unroll: (PASS / (item_m * item_n * target.problem.precision.parts().pow(2))).clamp(2, 8),
            prefetch: (target.class == Class::Large).into(),
            pad: if k_major(target.problem.trans).contains(&true) { target.widest_load() } else { 0 },
            band: 16,
            split_k: 1,
            fill: 0,
            transpose_a: 0,
            transpose_b: 0,
        }
    }

    /// This guess with each choice of loads, k-tile and split-K.
    fn variants(self, target: &Target) -> Vec<Self> {
        let mut variants = Vec::new();
        // Gathering elements of 16 bits waits for each load, to pack them.
        let gathers_well = self.vector > 1 && target.problem.precision.unit_bytes(Operand::A) != 2;
        for (vector_loads, tile_k) in itertools::iproduct!([1, if gathers_well { GATHERING } else { 0 }], [16, 8]) {
            let guess = Self { tile_k, vector_loads, ..self };
            variants.extend(likely_fills(&guess, target).map(|fill| Self { fill, ..guess }));
        }
        variants
    }

    fn group(&self) -> u32 {
        (self.tile_m / self.item_m) * (self.tile_n / self.item_n)
    }

    fn chunk(&self) -> u32 {
        if self.vector_loads == 0 { 1 } else { self.vector }
    }

    fn local_bytes(&self, target: &Target) -> u32 {
        let padded = self.tiling(target).k_major(&target.problem).into_iter().filter(|&k_major| k_major).count() as u32;
        let elements = self.buffers * self.tile_k * (self.tile_m + self.tile_n + padded * self.pad);
        elements * target.problem.precision.accumulator_bytes()
    }

    /// Elements that a work-item copies from global to local memory for each k-tile.
    fn staged_elements(&self) -> u32 {
        (self.tile_k * (self.tile_m + self.tile_n)).div_ceil(self.group())
    }

    /// A work-item's real multiply-adds in one k step.
    fn multiply_adds(&self, precision: Precision) -> u32 {
        self.item_m * self.item_n * precision.parts().pow(2)
    }

    /// A work-item's registers besides its accumulators.
    fn other_registers(&self, target: &Target) -> u32 {
        target.registers(self.staged_elements() + (1 + self.prefetch) * (self.item_m + self.item_n))
    }
}

impl Kernel for Tiled {
    const NAME: &str = "tiled";
    const REVISION: u32 = 3;

    fn additions(_: Precision) -> &'static [Addition] {
        &[
            Addition { revision: 2, parameter: "fill", added: Added::Parameter },
            Addition { revision: 3, parameter: "vector_loads", added: Added::Values(&[GATHERING]) },
        ]
    }

    fn check(&self, precision: Precision) -> Rule {
        require(self.vector * precision.accumulator_bytes() <= 16, "a vector holds at most 16 bytes")?;
        require(self.split_k == 1 || self.fill == 0, "fill needs split_k 1")?;
        require(self.vector <= self.item_m.min(self.item_n), "vector must divide item_m and item_n")?;
        require(self.transpose_a == 0 || !precision.has_weights(), "transpose_a needs A and B of one type")?;
        require(self.pad.is_multiple_of(self.vector), "vector must divide pad")?;
        require(self.unroll <= self.tile_k, "unroll must divide tile_k")?;
        require(self.lanes_m <= self.wave, "lanes_m must divide wave")?;
        require(self.lanes_m * self.item_m <= self.tile_m, "a warp's rows must divide tile_m")?;
        require(self.wave / self.lanes_m * self.item_n <= self.tile_n, "a warp's columns must divide tile_n")?;
        require(self.staged_elements() <= 64, "a work-item stages at most 64 elements of a tile")
    }

    fn fits(&self, target: &Target) -> Rule {
        let local_bytes =
            self.local_bytes(target).max(self.tiling(target).helpers_local_bytes(target.problem.precision));
        require(self.group() <= target.max_group, "the work-group is too large")?;
        require(u64::from(local_bytes) <= target.local_memory, "the tiles need too much local memory")
    }

    fn suits(target: &Target) -> bool {
        target.class != Class::Cpu
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let [a_k_major, b_k_major] = k_major(target.problem.trans);
        match name {
            "wave" => value == target.warp_size,
            "vector" => value <= target.widest_load(),
            "pad" => value == 0 || a_k_major || b_k_major,
            "transpose_a" => value == 0 || (a_k_major && !target.problem.precision.has_weights()),
            "transpose_b" => value == 0 || b_k_major,
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        /// The registers of a compute unit, on the GPUs that have the most.
        const GROUP_REGISTERS: u32 = 1 << 16;
        let tiling = self.tiling(target);
        let accumulators = target.registers(self.item_m * self.item_n);
        let others = self.other_registers(target);
        let pad_matters = tiling.k_major(&target.problem).contains(&true);
        // A shorter inner loop is mostly overhead, and a longer one only builds more slowly.
        let pass = self.unroll * self.multiply_adds(target.problem.precision);
        let is_fair_pass = pass <= 1024 && (pass >= 64 || self.unroll == self.tile_k.min(8));
        is_fair_pass
            && accumulators <= target.accumulator_registers()
            && accumulators + others <= 7 * target.accumulator_registers() / 4
            && (accumulators + others) * self.group() < GROUP_REGISTERS
            && self.group() <= 512
            && (self.pad == 0 || pad_matters)
            && (self.vector > 1 || self.vector_loads == 0)
            && tiling.suits(target, 32)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        vec![
            self.group().into(),
            (self.item_m * self.item_n).into(),
            self.staged_elements().into(),
            self.tiling(target).job_count(&target.problem) as f64,
            self.predicted_nanoseconds(target),
        ]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let is_light =
            |tiles: &&Tiles| target.registers(tiles.item_m * tiles.item_n) <= target.default_accumulator_registers();
        let guesses = TILES.iter().filter(is_light).flat_map(|&tiles| Self::with_tiles(tiles, target).variants(target));
        let guesses =
            guesses.filter(|guess| u64::from(guess.local_bytes(target)) <= target.default_local_memory(guess.group()));
        fastest_first(guesses, target)
    }
}

impl Template for Tiled {
    const MAY_BE_DEFAULT: bool = true;

    fn tiling(&self, target: &Target) -> Tiling {
        let transposes = |input| 1 == if input == Operand::A { self.transpose_a } else { self.transpose_b };
        let copies = Copying::by_chunks(self.chunk(), transposes, &target.problem).map(|copying| match copying {
            Copying::IfUnaligned { chunk } if self.vector_loads == GATHERING => Copying::Never { chunk },
            other => other,
        });
        Tiling {
            tile_m: self.tile_m,
            tile_n: self.tile_n,
            tile_k: self.tile_k,
            group: self.group(),
            jobs: 1,
            vector: self.vector,
            split: SplitK::new(self.split_k, self.fill, target.compute_units, self.tile_k),
            copies,
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The main loop's barrier and bookkeeping for one k-tile, in instructions.
        const STEP: f32 = 240.0;
        /// Moving one chunk from global to local memory, likewise.
        const TRANSFER: f32 = 14.0;
        /// Reading one register from local memory, likewise.
        const LOCAL_READ: f32 = 0.5;
        let multiply_adds =
            (self.multiply_adds(target.problem.precision) * self.tile_k) as f32 / target.precision_rate();
        let local_reads = LOCAL_READ * (target.registers(self.item_m + self.item_n) * self.tile_k) as f32;
        let transfers = TRANSFER * self.staged_elements().div_ceil(self.chunk()) as f32;
        // A K-major tile is transposed by scalar stores to local memory.
        let [a_k_major, b_k_major] = self.tiling(target).k_major(&target.problem).map(u32::from);
        let transposing =
            (self.tile_k * (a_k_major * self.tile_m + b_k_major * self.tile_n)) as f32 / self.group() as f32;
        let decoding = target.decoding_instructions() * (self.tile_k * self.tile_m) as f32 / self.group() as f32;
        // The branches between vectors and gathering also slow down an aligned call.
        let branching = if self.vector_loads == GATHERING { 1.04 } else { 1.0 };
        let instructions = branching * (multiply_adds + local_reads + transfers + transposing + decoding + STEP);
        // As `STAGES_UNALIGNED_C` in the kernel has it.
        let staged_bytes = self.group() * self.item_m * target.problem.precision.accumulator_bytes();
        let stores_coalesce = self.vector == 4 && staged_bytes <= self.local_bytes(target);
        Profile {
            scalar_store_bytes: if stores_coalesce { 4.0 } else { Profile::USUAL.scalar_store_bytes },
            copying_passes: if self.vector_loads == GATHERING { 2.0 } else { Profile::USUAL.copying_passes },
            compute_efficiency: target.precision_rate() * multiply_adds / instructions,
            k_tile_latency: 500.0 + 0.45 * instructions,
            registers: target.registers(self.item_m * self.item_n) + self.other_registers(target) + 24,
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        let mut recipe = Recipe::new(&target.problem, self.vector);
        let sources = [
            include_str!("../../cl/chunks.cl"),
            include_str!("../../cl/tiled_feed.cl"),
            include_str!("../../cl/tiled.cl"),
        ];
        self.tiling(target).add_to(&mut recipe, &target.problem, self.band, &sources);
        recipe.define([
            ("CHUNK", self.chunk()),
            ("GATHERS", (self.vector_loads == GATHERING).into()),
            ("ITEM_M", self.item_m),
            ("ITEM_N", self.item_n),
            ("LANES_M", self.lanes_m),
            ("LANES_N", self.wave / self.lanes_m),
            ("BUFFERS", self.buffers),
            ("UNROLL", self.unroll),
            ("PREFETCH", self.prefetch),
            ("PAD", self.pad),
        ]);
        recipe
    }
}
