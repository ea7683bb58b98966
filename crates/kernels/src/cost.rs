//! The cost model: a roofline with wave quantization, which predicts the time of one call.
//!
//! Each term is a feature of the call times a coefficient of the Config. The defaults use prior coefficients, which
//! follow from the Config and the device's limits. A selector's are fitted to measured times.

use gemmcrowd_core::{Operand, Problem};

use crate::{
    plan::{split::SplitTiles, tiling::Tiling},
    target::{Class, Hardware, Target},
};

/// Declares [`CostTerms`], with its conversions to and from an array in the order of the fields.
macro_rules! cost_terms {
    ($($(#[$doc:meta])* $term:ident,)+) => {
        /// One number for each term of the model: a call's features, a Config's coefficients in nanoseconds, or
        /// their products.
        #[derive(Debug, Clone, Copy, Default, PartialEq)]
        pub(crate) struct CostTerms { $($(#[$doc])* pub $term: f32,)+ }

        impl CostTerms {
            pub(crate) const COUNT: usize = [$(stringify!($term)),+].len();

            pub(crate) fn to_array(self) -> [f32; Self::COUNT] {
                [$(self.$term),+]
            }

            pub(crate) fn from_array([$($term),+]: [f32; Self::COUNT]) -> Self {
                Self { $($term),+ }
            }
        }
    };
}

// Selectors store their coefficients in this order.
cost_terms! {
    calls,
    /// The compute bound: the k steps and work-groups that the busiest compute unit runs.
    compute_k_steps,
    compute_groups,
    /// Those k steps, weighted by the fraction of their loads that straddle two cache sectors.
    straddling_k_steps,
    /// The k steps of the last wave, times the fraction of its slots that it leaves empty. Only a first wave is spread
    /// evenly. Later work-groups go wherever a slot frees up, so some units get a full load while others idle.
    tail_k_steps,
    /// The latency bound: the k steps and waves that run one after another. Occupancy hides the others' latency.
    latency_k_steps,
    waves,
    /// Those of the first wave, whose loads all miss the cache.
    cold_k_steps,
    /// The bandwidth bound: bytes read and written, split by whether they stay in the cache between calls.
    cached_bytes,
    uncached_bytes,
    reductions,
    partial_sums,
    copies,
    /// Elements that are packed, realigned or transposed. An unaligned scalar load counts as a quarter of one.
    copied_elements,
    /// Elements of C that need scalar stores.
    scalar_stores,
    /// The host's enqueue cost. It overlaps the device's work, so it only bounds short calls.
    launches,
}

impl CostTerms {
    /// Each term's time: the feature times its coefficient.
    fn times(&self, coefficients: &Self) -> Self {
        let (features, coefficients) = (self.to_array(), coefficients.to_array());
        Self::from_array(std::array::from_fn(|term| features[term] * coefficients[term]))
    }

    /// From the terms' times: the compute, latency and bandwidth bounds.
    fn bounds(&self) -> [f32; 3] {
        [
            self.compute_k_steps + self.compute_groups + self.straddling_k_steps + self.tail_k_steps,
            self.latency_k_steps + self.waves + self.cold_k_steps,
            self.cached_bytes + self.uncached_bytes,
        ]
    }

    /// The bounds overlap, but not fully when they are close. So this takes their 2-norm, and not their maximum.
    fn overlapped(&self) -> f32 {
        self.bounds().iter().map(|&time| f64::from(time).powi(2)).sum::<f64>().sqrt() as f32
    }

    /// From the terms' times: the main kernel, plus the costs that do not overlap it.
    fn device_time(&self) -> f32 {
        let Self { calls, reductions, partial_sums, copies, copied_elements, scalar_stores, .. } = self;
        calls + self.overlapped() + reductions + partial_sums + copies + copied_elements + scalar_stores
    }

    /// A smooth maximum (the 4-norm) of the device's time and the host's.
    fn total(&self) -> f32 {
        (f64::from(self.device_time()).powi(4) + f64::from(self.launches).powi(4)).sqrt().sqrt() as f32
    }

    /// The predicted time for these features.
    pub(crate) fn nanoseconds(&self, coefficients: &Self) -> f32 {
        self.times(coefficients).total()
    }

    /// The derivative of that time by each coefficient's logarithm. These add up to the time.
    pub(crate) fn contributions(&self, coefficients: &Self) -> Self {
        let times = self.times(coefficients);
        let [compute, latency, bandwidth] = times.bounds().map(|bound| bound / times.overlapped());
        let device_time = Self {
            compute_k_steps: times.compute_k_steps * compute,
            compute_groups: times.compute_groups * compute,
            straddling_k_steps: times.straddling_k_steps * compute,
            tail_k_steps: times.tail_k_steps * compute,
            latency_k_steps: times.latency_k_steps * latency,
            cold_k_steps: times.cold_k_steps * latency,
            waves: times.waves * latency,
            cached_bytes: times.cached_bytes * bandwidth,
            uncached_bytes: times.uncached_bytes * bandwidth,
            ..times
        };
        let [device, host] = [times.device_time(), times.launches].map(|time| (time / times.total()).powi(3));
        Self { launches: times.launches * host, ..Self::from_array(device_time.to_array().map(|time| time * device)) }
    }
}

/// A Config's cost model on one device.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Costs {
    /// Work-groups that are resident on one compute unit at once.
    pub occupancy: u32,
    pub coefficients: CostTerms,
}

impl Tiling {
    pub(crate) fn features(&self, problem: &Problem, hardware: Hardware, occupancy: u32) -> CostTerms {
        let tiles = self.tiles(problem);
        let SplitTiles { tiles: split_tiles, slices } = self.split.split_tiles(tiles, problem.k.into());
        let k_tiles = problem.k.div_ceil(self.tile_k) as f32;
        // A GPU pads the last k-tile with zeros, and a CPU's loop stops at k.
        let unpadded = if hardware.is_cpu { problem.k as f32 / (k_tiles * self.tile_k as f32) } else { 1.0 };
        let mut features = CostTerms { calls: 1.0, ..CostTerms::default() };
        let (whole_jobs, sliced_jobs) = (tiles - split_tiles, split_tiles * slices);
        let for_each_unit = |jobs: u64| round_up(jobs as f32 / (self.jobs * hardware.units) as f32);
        // A CPU's runtime gives each core a run of consecutive jobs, so the first gets whole tiles for its whole share.
        let whole_on_busiest = match hardware.is_cpu {
            true => for_each_unit(whole_jobs + sliced_jobs).min(whole_jobs as f32),
            false => for_each_unit(whole_jobs),
        };
        for (on_busiest, k_tiles) in
            [(whole_on_busiest, k_tiles), (for_each_unit(sliced_jobs), round_up(k_tiles / slices as f32))]
        {
            let waves = round_up(on_busiest / occupancy as f32);
            let k_steps = k_tiles * self.tile_k as f32;
            if features.waves == 0.0 {
                features.cold_k_steps = k_steps;
            }
            features.compute_groups += on_busiest;
            features.compute_k_steps += on_busiest * k_steps * unpadded;
            features.waves += waves;
            features.latency_k_steps += waves * k_steps;
            if features.compute_groups > occupancy as f32 {
                features.tail_k_steps += (waves - on_busiest / occupancy as f32) * k_steps;
            }
        }
        let stored_bytes = problem.bytes() as f32;
        // The hit rate falls linearly from 1 to 0 as the matrices grow from the cache's size to twice that.
        let uncached_share = (stored_bytes / hardware.cache_bytes - 1.0).clamp(0.0, 1.0);
        // A GPU's concurrent work-groups share their reads through L2. A CPU's core reads A and B again for each tile.
        let bytes = stored_bytes + if hardware.is_cpu { self.bytes_read_again(problem) } else { 0.0 };
        let copied = Operand::INPUTS.map(|input| self.copied_elements(problem, input));
        let copies = copied.iter().filter(|&&elements| elements > 0).count() as f32;
        let outputs = problem.m as f32 * problem.n as f32 * problem.batch as f32;
        CostTerms {
            straddling_k_steps: features.compute_k_steps * self.straddling_share(problem),
            cached_bytes: bytes * (1.0 - uncached_share),
            uncached_bytes: bytes * uncached_share,
            reductions: split_tiles.min(1) as f32,
            partial_sums: sliced_jobs as f32 * (self.tile_m.min(problem.m) * self.tile_n.min(problem.n)) as f32,
            copies,
            copied_elements: copied.iter().sum::<u64>() as f32 + self.scalar_loads(problem) as f32 / 4.0,
            launches: (1 + split_tiles.min(1)) as f32 + copies,
            scalar_stores: if problem.m & (self.vector - 1) == 0 { 0.0 } else { outputs },
            ..features
        }
    }

    /// A is read again for each further column of tiles, and B for each further row.
    fn bytes_read_again(&self, problem: &Problem) -> f32 {
        let [rows, columns] = [problem.m.div_ceil(self.tile_m), problem.n.div_ceil(self.tile_n)];
        let line = |input: Operand| problem.side(input) as f32 * problem.precision.element(input).mean_bytes();
        let each_k_step = line(Operand::A) * (columns - 1) as f32 + line(Operand::B) * (rows - 1) as f32;
        each_k_step * problem.k as f32 * problem.batch as f32
    }

    /// The fraction of loads from columns that do not begin on a sector. Columns that one tile reads whole do not
    /// count: they are contiguous with the next, so no fetched byte is wasted.
    fn straddling_share(&self, problem: &Problem) -> f32 {
        const SECTOR_BYTES: u32 = 32;
        let extents = problem.extents();
        let lines = |input: Operand| {
            let (length, tile, k_major) = (problem.side(input), self.side(input), problem.trans.is_k_major(input));
            let column_bytes = extents[input].rows * problem.precision.unit_bytes(input);
            let straddles = !column_bytes.is_multiple_of(SECTOR_BYTES);
            match (k_major, self.uses_tma) {
                // The operand is realigned to sectors.
                (_, true) if !column_bytes.is_multiple_of(SECTOR_BYTES / 2) => 0,
                // TMA loads lines of 64, however short the columns. Those of 8 are loaded without it.
                (false, true) if straddles && length > 8 => tile.min(length).next_multiple_of(64),
                _ if straddles && (k_major || length > tile) => tile.min(length),
                _ => 0,
            }
        };
        (lines(Operand::A) + lines(Operand::B)) as f32 / (self.tile_m + self.tile_n) as f32
    }

    pub(crate) fn nanoseconds(&self, problem: &Problem, hardware: Hardware, costs: &Costs) -> f32 {
        self.features(problem, hardware, costs.occupancy).nanoseconds(&costs.coefficients)
    }
}

/// `f32::ceil` is a slow library call on baseline x86-64.
fn round_up(value: f32) -> f32 {
    let whole = value as i64 as f32;
    if whole < value { whole + 1.0 } else { whole }
}

/// A family's estimate of how one of its Configs uses the hardware. The prior coefficients follow from it.
pub(crate) struct Profile {
    /// The main loop's throughput at full occupancy, as a fraction of the single-precision peak. Matrix units exceed 1.
    pub compute_efficiency: f32,
    /// Cycles for one k-tile when a work-group is alone on its compute unit, so that nothing hides latency.
    pub k_tile_latency: f32,
    /// The fraction of the memory bandwidth that its loads can reach. It can exceed 1, as the model's bounds overlap
    /// only in part.
    pub bandwidth_efficiency: f32,
    /// A work-item's instructions in the epilogue, besides stores.
    pub epilogue_instructions: f32,
    /// The cost of one scalar store to C, in bytes of memory traffic.
    pub scalar_store_bytes: f32,
    /// The cost of copying A or B, as a multiple of its bytes.
    pub copying_passes: f32,
    /// 32-bit registers of each work-item, and the work-group's bytes of local memory.
    pub registers: u32,
    pub local_bytes: u32,
}

impl Profile {
    /// The values for the fields that a family does not set.
    pub(crate) const USUAL: Self = Self {
        compute_efficiency: 1.0,
        k_tile_latency: 1.0,
        bandwidth_efficiency: 1.0,
        epilogue_instructions: 0.0,
        scalar_store_bytes: 20.0,
        copying_passes: 3.5,
        registers: 1,
        local_bytes: 0,
    };
}

impl Costs {
    /// With a host that enqueues in no time.
    pub(crate) fn on_the_device(self) -> Self {
        Self { coefficients: CostTerms { launches: 0.0, ..self.coefficients }, ..self }
    }

    /// The prior, from rough figures for each class of device. The constants here and in the GPU families' profiles
    /// are rounded from a fit to cold times of the suite's sample on an H200.
    pub(crate) fn prior(tiling: &Tiling, profile: &Profile, target: &Target) -> Self {
        /// What a launch takes on the device.
        const LAUNCH_NANOSECONDS: f32 = 2000.0;
        /// A reduction or a copy is too short to hide its own latency.
        const REDUCTION_NANOSECONDS: f32 = 3800.0;
        const COPY_NANOSECONDS: f32 = 2500.0;
        /// The time for a byte from the last-level cache, as a fraction of that for one from memory.
        const CACHED: f32 = 0.65;
        /// What a miss adds to a k-tile's latency, as a fraction of it.
        const COLD: f32 = 0.3;
        /// What an empty last wave would cost, in work-groups.
        const TAIL: f32 = 1.5;
        /// A work-group's fixed latency: tile scheduling, the prologue and the epilogue.
        const WAVE_CYCLES: f32 = 2700.0;
        /// The bandwidth between the last-level cache and one compute unit.
        const READ_BYTES_PER_CYCLE: f32 = 75.0;
        const WRITTEN_BYTES_PER_CYCLE: f32 = 44.0;
        const PROLOGUE_INSTRUCTIONS: f32 = 55.0;
        let precision = target.problem.precision;
        let (cycle, lanes) = (1.0 / target.gigahertz, target.lanes as f32);
        let (element, accumulator) = (precision.unit_bytes(Operand::C) as f32, precision.accumulator_bytes() as f32);
        let byte = cycle / (target.bytes_per_cycle * target.compute_units as f32);

        let outputs = (tiling.tile_m * tiling.tile_n * tiling.jobs) as f32;
        let line_bytes = |input| (tiling.side(input) * tiling.jobs) as f32 * precision.element(input).mean_bytes();
        let multiplying = outputs * precision.parts().pow(2) as f32 / (lanes * profile.compute_efficiency);
        let reading = (line_bytes(Operand::A) + line_bytes(Operand::B)) / READ_BYTES_PER_CYCLE;
        let instructions = tiling.group as f32 * (PROLOGUE_INSTRUCTIONS + profile.epilogue_instructions);
        let coefficients = CostTerms {
            calls: LAUNCH_NANOSECONDS,
            launches: target.enqueue_nanoseconds,
            compute_k_steps: (multiplying + reading) * cycle,
            straddling_k_steps: if target.class == Class::Cpu { 0.05 } else { 0.6 } * reading * cycle,
            tail_k_steps: TAIL * (multiplying + reading) * cycle,
            compute_groups: (outputs * element / WRITTEN_BYTES_PER_CYCLE + instructions / lanes) * cycle,
            latency_k_steps: profile.k_tile_latency * cycle / tiling.tile_k as f32,
            cold_k_steps: COLD * profile.k_tile_latency * cycle / tiling.tile_k as f32,
            waves: if target.class == Class::Cpu { 0.05 } else { 1.0 } * WAVE_CYCLES * cycle,
            cached_bytes: CACHED * byte / profile.bandwidth_efficiency,
            uncached_bytes: byte / profile.bandwidth_efficiency,
            reductions: REDUCTION_NANOSECONDS,
            partial_sums: accumulator * byte,
            copies: COPY_NANOSECONDS,
            copied_elements: profile.copying_passes * element * byte,
            scalar_stores: profile.scalar_store_bytes * byte,
        };
        Self { occupancy: target.occupancy(tiling.group, profile.registers, profile.local_bytes), coefficients }
    }
}
