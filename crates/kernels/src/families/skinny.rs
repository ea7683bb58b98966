//! `skinny`: for a short m or n, a long k, and tiny products.

use gemmcrowd_core::{Operand, Precision};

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
    Skinny {
        /// A work-item's accumulators, and the consecutive k steps that it loads as one block.
        item_m: [1, 2, 4, 8, 16],
        item_n: [1, 2, 4, 8, 16],
        depth: [1, 2, 4, 8],
        /// Blocks that it loads before it multiplies the first.
        unroll: [1, 2, 4, 8],
        /// The work-items of one job.
        lanes_m: [1, 2, 4, 8, 16, 32, 64],
        lanes_n: [1, 2, 4, 8, 16, 32, 64],
        lanes_k: [1, 2, 4, 8, 16, 32, 64, 128, 256],
        /// Consecutive work-items lie along k, and not along m or n.
        k_first: [0, 1],
        /// Jobs in one work-group.
        jobs: [1, 2, 4, 8, 16, 32],
        /// As in `tiled`.
        fill: FILLS,
    }
}

/// How a work-group walks through the large operand, here called A.
struct Stream {
    /// One work-item's rows if A is K-major. Otherwise it takes the rows of one vector load.
    rows: u32,
    unroll: u32,
    lanes_m: u32,
    lanes_k: u32,
}

const K_MAJOR: &[Stream] = &[
    Stream { rows: 1, unroll: 4, lanes_m: 4, lanes_k: 32 },
    Stream { rows: 2, unroll: 2, lanes_m: 4, lanes_k: 32 },
    Stream { rows: 8, unroll: 1, lanes_m: 2, lanes_k: 32 },
    Stream { rows: 4, unroll: 1, lanes_m: 16, lanes_k: 8 },
    Stream { rows: 4, unroll: 1, lanes_m: 1, lanes_k: 128 },
    Stream { rows: 2, unroll: 2, lanes_m: 1, lanes_k: 128 },
];

const M_MAJOR: &[Stream] = &[
    Stream { rows: 1, unroll: 2, lanes_m: 8, lanes_k: 16 },
    Stream { rows: 1, unroll: 1, lanes_m: 8, lanes_k: 32 },
    Stream { rows: 1, unroll: 1, lanes_m: 4, lanes_k: 32 },
    Stream { rows: 1, unroll: 1, lanes_m: 32, lanes_k: 4 },
];

/// If both m and n exceed this, `tiled` has enough reuse to win.
const LONGEST_SHORT_SIDE: u32 = 64;

impl Skinny {
    fn group(&self) -> u32 {
        self.lanes_m * self.lanes_n * self.lanes_k * self.jobs
    }

    fn accumulators(&self) -> u32 {
        self.item_m * self.item_n
    }

    fn local_bytes(&self, target: &Target) -> u32 {
        let shares = if self.lanes_k > 1 { self.group() / 2 } else { 1 };
        shares * self.accumulators() * target.problem.precision.accumulator_bytes()
    }

    /// A work-item's accumulators, and the loads that it has in flight.
    fn registers(&self, target: &Target) -> u32 {
        let bytes = |input| self.item(input) * target.problem.precision.unit_bytes(input);
        let loaded = (bytes(Operand::A) + bytes(Operand::B)) * self.depth * self.unroll / 4;
        target.registers(self.accumulators()) + loaded
    }

    /// A work-item's rows of A, or columns of B.
    fn item(&self, input: Operand) -> u32 {
        if input == Operand::A { self.item_m } else { self.item_n }
    }

    /// The cache lines that a warp's loads touch in one k step. It is least where they coalesce.
    fn cache_lines(&self, target: &Target) -> f32 {
        const LINE_BYTES: u32 = 128;
        // A warp's lanes along m, n and k, and the jobs that it spans.
        let (mut lanes, mut jobs) = ([self.lanes_m, self.lanes_n, self.lanes_k], target.warp_size);
        for axis in if self.k_first == 1 { [2, 0, 1] } else { [0, 1, 2] } {
            lanes[axis] = lanes[axis].min(jobs);
            jobs /= lanes[axis];
        }
        let [lanes_m, lanes_n, lanes_k] = lanes;
        let of_input = |input: Operand, lanes: u32| {
            let (bytes, item) = (target.problem.precision.unit_bytes(input), self.item(input));
            let lines = |elements: u32| (elements * bytes).div_ceil(LINE_BYTES);
            let (contiguous, in_a_load) = match target.problem.trans.is_k_major(input) {
                true => (self.depth, lanes * lines(lanes_k * self.depth)),
                false => (item, lanes_k * lines(lanes * item)),
            };
            (jobs * in_a_load * item) as f32 / contiguous.min(widest(target, input)) as f32
        };
        of_input(Operand::A, lanes_m) + of_input(Operand::B, lanes_n)
    }

    /// With m and n exchanged.
    fn mirrored(self) -> Self {
        Self { item_m: self.item_n, item_n: self.item_m, lanes_m: self.lanes_n, lanes_n: self.lanes_m, ..self }
    }

    /// Shrinks the work-group to the device's limit.
    fn within(mut self, target: &Target) -> Self {
        while self.group() > target.max_group && self.lanes_k * self.jobs > 1 {
            (self.lanes_k, self.jobs) =
                if self.jobs > 1 { (self.lanes_k, self.jobs / 2) } else { (self.lanes_k / 2, 1) };
        }
        self
    }

    /// Guesses for a `large` operand, taken to be A, and `item_n` columns.
    fn streaming(item_n: u32, large: Operand, target: &Target) -> Vec<Self> {
        let (is_k_major, widest) = (target.problem.trans.is_k_major(large), widest(target, large));
        let guess = |&Stream { rows, unroll, lanes_m, lanes_k }: &Stream| {
            let (item_m, depth) = if is_k_major { (rows, widest) } else { (widest, 4) };
            Self {
                item_m,
                item_n,
                depth,
                unroll,
                lanes_m,
                lanes_n: 1,
                lanes_k,
                k_first: is_k_major.into(),
                jobs: 1,
                fill: 0,
            }
        };
        if is_k_major { K_MAJOR } else { M_MAJOR }.iter().map(guess).collect()
    }

    /// Guesses for a C that is small both ways: for many products, and for a long k.
    fn tiny(target: &Target) -> Vec<Self> {
        let item = target.widest_load().max(2);
        let k_first = (k_major(target.problem.trans) == [true; 2]).into();
        let plain = Self {
            item_m: item,
            item_n: item,
            depth: item,
            unroll: 1,
            lanes_m: 4,
            lanes_n: 4,
            lanes_k: 1,
            k_first: 0,
            jobs: 8,
            fill: 0,
        };
        vec![
            plain,
            Self { lanes_m: 1, lanes_n: 1, jobs: 32, ..plain },
            Self { lanes_m: 2, lanes_n: 2, jobs: 32, ..plain },
            Self { lanes_m: 8, lanes_n: 8, jobs: 2, ..plain },
            Self { lanes_k: 8, k_first, jobs: 1, ..plain },
            Self { item_m: 2, item_n: 2, unroll: 2, lanes_k: 16, k_first, jobs: 1, ..plain },
        ]
    }
}

/// Elements in one load.
fn widest(target: &Target, input: Operand) -> u32 {
    16 / target.problem.precision.unit_bytes(input)
}

impl Kernel for Skinny {
    const NAME: &str = "skinny";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(!precision.has_quantized_weights(), "quantized weights need dequant")?;
        require(self.group() <= 1024, "a work-group has at most 1024 items")?;
        require(self.accumulators() <= 128, "a work-item keeps at most 128 accumulators")?;
        require(self.accumulators() * self.depth * self.unroll <= 2048, "a k-tile has at most 2048 multiply-adds")
    }

    fn fits(&self, target: &Target) -> Rule {
        let local_bytes =
            self.local_bytes(target).max(self.tiling(target).helpers_local_bytes(target.problem.precision));
        require(self.group() <= target.max_group, "the work-group is too large")?;
        require(u64::from(local_bytes) <= target.local_memory, "the reduction needs too much local memory")
    }

    fn suits(target: &Target) -> bool {
        let problem = &target.problem;
        let is_quantized = problem.precision.has_quantized_weights();
        target.class != Class::Cpu && !is_quantized && problem.m.min(problem.n) <= LONGEST_SHORT_SIDE
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        let problem = &target.problem;
        match name {
            "item_m" | "lanes_m" => value <= problem.m.next_power_of_two(),
            "item_n" | "lanes_n" => value <= problem.n.next_power_of_two(),
            "depth" | "lanes_k" => value <= problem.k.next_power_of_two(),
            _ => true,
        }
    }

    fn is_promising(&self, target: &Target) -> bool {
        let tiling = self.tiling(target);
        let fills_a_warp = target.class == Class::Cpu || self.group() >= target.warp_size.min(target.max_group);
        fills_a_warp
            && self.group() <= 512
            && (self.jobs == 1 || self.group() <= 256)
            && (self.lanes_k > 1 || self.k_first == 0)
            && self.registers(target) <= 5 * target.accumulator_registers() / 4
            && tiling.tile_k <= target.problem.k.next_power_of_two().max(8)
            && tiling.suits(target, 4)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let jobs = self.tiling(target).job_count(&target.problem) as f64;
        vec![
            self.group().into(),
            self.accumulators().into(),
            self.registers(target).into(),
            jobs,
            self.predicted_nanoseconds(target),
        ]
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let problem = &target.problem;
        let short = problem.m.min(problem.n).next_power_of_two().min(8);
        let streaming = match problem.m >= problem.n {
            true => Self::streaming(short, Operand::A, target),
            false => Self::streaming(short, Operand::B, target).into_iter().map(Self::mirrored).collect(),
        };
        let mut guesses: Vec<_> =
            streaming.into_iter().chain(Self::tiny(target)).map(|guess| guess.within(target)).collect();
        guesses.retain(|guess| guess.registers(target) <= target.default_accumulator_registers());
        let filled =
            guesses.into_iter().flat_map(|guess| likely_fills(&guess, target).map(move |fill| Self { fill, ..guess }));
        fastest_first(filled, target)
    }
}

impl Template for Skinny {
    const MAY_BE_DEFAULT: bool = true;

    fn is_handicapped(&self, target: &Target) -> bool {
        // An MN-major operand is read in pieces of a tile's width, and one below a sector wastes bandwidth.
        const SECTOR_BYTES: u32 = 32;
        let problem = &target.problem;
        Operand::INPUTS.into_iter().any(|input| {
            !problem.trans.is_k_major(input)
                && problem.side(input) > LONGEST_SHORT_SIDE
                && self.tiling(target).side(input) * problem.precision.unit_bytes(input) < SECTOR_BYTES
        })
    }

    fn tiling(&self, target: &Target) -> Tiling {
        let copying = |input| match target.problem.trans.is_k_major(input) {
            true => Copying::Never { chunk: widest(target, input).min(self.depth) },
            false => Copying::Never { chunk: widest(target, input).min(self.item(input)) },
        };
        let tile_k = self.lanes_k * self.depth * self.unroll;
        Tiling {
            tile_m: self.lanes_m * self.item_m,
            tile_n: self.lanes_n * self.item_n,
            tile_k,
            group: self.group(),
            jobs: self.jobs,
            vector: self.item_m.min(target.widest_load()),
            split: SplitK::new(1, self.fill * self.jobs, target.compute_units, tile_k),
            copies: Copying::of_inputs(copying),
            uses_tma: false,
        }
    }

    fn profile(&self, target: &Target) -> Profile {
        /// The cost of loading an element, and of each cache line that a warp's load touches, in multiply-adds.
        const LOAD: f32 = 1.25;
        const CACHE_LINE: f32 = 0.45;
        let multiply_adds =
            (self.accumulators() * target.problem.precision.parts().pow(2)) as f32 / target.precision_rate();
        let loads = LOAD * (self.item_m + self.item_n) as f32 + CACHE_LINE * self.cache_lines(target);
        Profile {
            compute_efficiency: target.precision_rate() * multiply_adds / (multiply_adds + loads),
            k_tile_latency: 950.0 + 1.3 * (multiply_adds + loads) * (self.depth * self.unroll) as f32,
            bandwidth_efficiency: 1.15,
            epilogue_instructions: 30.0 + if self.lanes_k > 1 { 65.0 * self.accumulators() as f32 } else { 0.0 },
            registers: self.registers(target) + 40,
            local_bytes: self.local_bytes(target),
            ..Profile::USUAL
        }
    }

    fn recipe(&self, target: &Target) -> Recipe {
        /// If both sides have several tiles, consecutive work-groups then reuse the larger operand in the cache.
        const BAND: u32 = 4;
        let tiling = self.tiling(target);
        let mut recipe = Recipe::new(&target.problem, tiling.vector);
        tiling.add_to(&mut recipe, &target.problem, BAND, &[include_str!("../../cl/skinny.cl")]);
        recipe.define([
            ("ITEM_M", self.item_m),
            ("ITEM_N", self.item_n),
            ("DEPTH", self.depth),
            ("UNROLL", self.unroll),
            ("LANES_M", self.lanes_m),
            ("LANES_N", self.lanes_n),
            ("LANES_K", self.lanes_k),
            ("K_FIRST", self.k_first),
        ]);
        recipe
    }
}
