//! Estimating a call's time from its tiles, its rounds of the device, its steps along k, its bytes and its launches.
//!
//! The defaults go by prices that follow from a Config and the device's claims. A selector's prices are fitted.

use gemmcrowd_core::Problem;

use crate::{
    plan::{recipe::along_k, split::Cut, tiling::Tiling},
    target::{Class, Hardware, Target},
};

/// What a Config's time is made of: the amounts for one call, or a price in nanoseconds for each.
/// Selectors store the prices in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct CostParts {
    pub calls: f32,
    /// The terms and the work-groups of the busiest compute unit, which bound the time if its arithmetic is busy.
    pub busy_terms: f32,
    pub busy_groups: f32,
    /// Those terms again, by the share of their loads that straddle two sectors of the cache.
    pub straddling_terms: f32,
    /// The terms and the rounds that follow each other there, which bound it if they wait for memory.
    pub serial_terms: f32,
    pub rounds: f32,
    /// The bytes read and written, by whether they stay in the cache from one call to the next.
    pub cached_bytes: f32,
    pub uncached_bytes: f32,
    pub reductions: f32,
    pub partial_sums: f32,
    pub copies: f32,
    /// An element of A or B that is read on its own counts as a quarter.
    pub copied_elements: f32,
    /// Elements of C that are stored one by one.
    pub ragged_outputs: f32,
    /// The host enqueues these while the device works, so they bound the time only of short calls.
    pub launches: f32,
}

impl CostParts {
    pub(crate) const COUNT: usize = 14;

    pub(crate) fn to_array(self) -> [f32; Self::COUNT] {
        bytemuck::cast(self)
    }

    pub(crate) fn from_array(values: [f32; Self::COUNT]) -> Self {
        bytemuck::cast(values)
    }

    /// Each amount times its price.
    fn priced(&self, prices: &Self) -> Self {
        let (amounts, prices) = (self.to_array(), prices.to_array());
        Self::from_array(std::array::from_fn(|term| amounts[term] * prices[term]))
    }

    /// Of times: arithmetic, waiting and memory, which overlap.
    fn bounds(&self) -> [f32; 3] {
        [
            self.busy_terms + self.busy_groups + self.straddling_terms,
            self.serial_terms + self.rounds,
            self.cached_bytes + self.uncached_bytes,
        ]
    }

    /// They do not overlap fully where they are close, so they add up like the sides of a box to its diagonal.
    fn overlapped(&self) -> f32 {
        self.bounds().iter().map(|&time| f64::from(time).powi(2)).sum::<f64>().sqrt() as f32
    }

    /// Of times: all that the device does.
    fn on_the_device(&self) -> f32 {
        let Self { calls, reductions, partial_sums, copies, copied_elements, ragged_outputs, .. } = self;
        calls + self.overlapped() + reductions + partial_sums + copies + copied_elements + ragged_outputs
    }

    /// Of times: the longer of the device's and the host's, with the corner between them rounded.
    fn total(&self) -> f32 {
        (f64::from(self.on_the_device()).powi(4) + f64::from(self.launches).powi(4)).sqrt().sqrt() as f32
    }

    /// The time of these amounts.
    pub(crate) fn nanoseconds(&self, prices: &Self) -> f32 {
        self.priced(prices).total()
    }

    /// How much of that time each price accounts for, which is also its slope by the price's logarithm.
    pub(crate) fn contributions(&self, prices: &Self) -> Self {
        let times = self.priced(prices);
        let [arithmetic, waiting, memory] = times.bounds().map(|bound| bound / times.overlapped());
        let on_the_device = Self {
            busy_terms: times.busy_terms * arithmetic,
            busy_groups: times.busy_groups * arithmetic,
            straddling_terms: times.straddling_terms * arithmetic,
            serial_terms: times.serial_terms * waiting,
            rounds: times.rounds * waiting,
            cached_bytes: times.cached_bytes * memory,
            uncached_bytes: times.uncached_bytes * memory,
            ..times
        };
        let [device, host] = [times.on_the_device(), times.launches].map(|time| (time / times.total()).powi(3));
        Self { launches: times.launches * host, ..Self::from_array(on_the_device.to_array().map(|time| time * device)) }
    }
}

/// A Config's prices on one device.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Costs {
    /// Its work-groups that one compute unit runs at once.
    pub resident: u32,
    pub prices: CostParts,
}

impl Tiling {
    pub(crate) fn amounts(&self, problem: &Problem, hardware: Hardware, resident: u32) -> CostParts {
        let tiles = self.tiles(problem);
        let Cut { tiles: cut, slices } = self.split.cut(tiles, problem.k.into());
        let steps = problem.k.div_ceil(self.tile_k) as f32;
        let mut amounts = CostParts { calls: 1.0, ..CostParts::default() };
        for (jobs, steps) in [(tiles - cut, steps), (cut * slices, round_up(steps / slices as f32))] {
            let on_busiest = round_up(jobs as f32 / (self.jobs * hardware.units) as f32);
            let rounds = round_up(on_busiest / resident as f32);
            amounts.busy_groups += on_busiest;
            amounts.busy_terms += on_busiest * steps * self.tile_k as f32;
            amounts.rounds += rounds;
            amounts.serial_terms += rounds * steps * self.tile_k as f32;
        }
        let stored_bytes = problem.bytes() as f32;
        // A cache keeps less and less of what is a little too large for it.
        let uncached_share = (stored_bytes / hardware.cache_bytes - 1.0).clamp(0.0, 1.0);
        let bytes = stored_bytes + if hardware.reads_for_each_tile { self.bytes_read_again(problem) } else { 0.0 };
        let copied = self.copied_elements(problem);
        let outputs = problem.m as f32 * problem.n as f32 * problem.batch as f32;
        CostParts {
            straddling_terms: amounts.busy_terms * self.straddling_share(problem),
            cached_bytes: bytes * (1.0 - uncached_share),
            uncached_bytes: bytes * uncached_share,
            reductions: cut.min(1) as f32,
            partial_sums: (cut * slices) as f32 * (self.tile_m.min(problem.m) * self.tile_n.min(problem.n)) as f32,
            copies: (copied[0].min(1) + copied[1].min(1)) as f32,
            copied_elements: (copied[0] + copied[1]) as f32 + self.ragged_inputs(problem) as f32 / 4.0,
            launches: (1 + cut.min(1) + copied[0].min(1) + copied[1].min(1)) as f32,
            ragged_outputs: if problem.m & (self.vector - 1) == 0 { 0.0 } else { outputs },
            ..amounts
        }
    }

    /// A is read for each column of tiles after the first, and B for each such row.
    fn bytes_read_again(&self, problem: &Problem) -> f32 {
        let [rows, columns] = [problem.m.div_ceil(self.tile_m), problem.n.div_ceil(self.tile_n)];
        let lines = problem.m as f32 * (columns - 1) as f32 + problem.n as f32 * (rows - 1) as f32;
        lines * problem.k as f32 * problem.batch as f32 * problem.precision.bytes() as f32
    }

    /// The share of a step's loads that come from columns which begin amid a sector. A column that one tile reads
    /// whole lies beside the next, so that nothing is fetched in vain.
    fn straddling_share(&self, problem: &Problem) -> f32 {
        const SECTOR_BYTES: u32 = 32;
        let [a_along_k, b_along_k] = along_k(problem.trans);
        let lines = |length: u32, tile: u32, along_k: bool| {
            let column_bytes = if along_k { problem.k } else { length } * problem.precision.bytes();
            let straddles = !column_bytes.is_multiple_of(SECTOR_BYTES) && (along_k || length > tile);
            if straddles { tile.min(length) } else { 0 }
        };
        (lines(problem.m, self.tile_m, a_along_k) + lines(problem.n, self.tile_n, b_along_k)) as f32
            / (self.tile_m + self.tile_n) as f32
    }

    pub(crate) fn nanoseconds(&self, problem: &Problem, hardware: Hardware, costs: &Costs) -> f32 {
        self.amounts(problem, hardware, costs.resident).nanoseconds(&costs.prices)
    }
}

/// `ceil`, which is a slow call where the processor's own instruction may not be assumed.
fn round_up(value: f32) -> f32 {
    let whole = value as i64 as f32;
    if whole < value { whole + 1.0 } else { whole }
}

/// What a family expects of one of its Configs, without having run it.
pub(crate) struct Expectation {
    /// The main loop's multiply-adds on a busy compute unit, as a share of the unit's ordinary peak in single precision.
    /// Matrix units go above 1.
    pub share_of_peak: f32,
    /// The cycles of one step for a work-group that is alone on its unit.
    pub lone_step_cycles: f32,
    /// The share of memory's speed that its loads can reach.
    pub share_of_memory: f32,
    /// A work-item's instructions at the end of its job, besides storing.
    pub closing_instructions: f32,
    /// What storing an element on its own costs, in bytes of memory.
    pub ragged_output_bytes: f32,
    /// What copying an element of A or B costs, in times its bytes.
    pub copying_passes: f32,
    /// 32-bit registers of each work-item, and the work-group's bytes of local memory.
    pub registers: u32,
    pub local_bytes: u32,
}

impl Expectation {
    /// For a family to take what it does not set.
    pub(crate) const USUAL: Self = Self {
        share_of_peak: 1.0,
        lone_step_cycles: 1.0,
        share_of_memory: 1.0,
        closing_instructions: 0.0,
        ragged_output_bytes: 20.0,
        copying_passes: 4.0,
        registers: 1,
        local_bytes: 0,
    };
}

impl Costs {
    /// From round figures for each class of device.
    pub(crate) fn expected(tiling: &Tiling, expectation: &Expectation, target: &Target) -> Self {
        const LAUNCH_NANOSECONDS: f32 = 4000.0;
        const ENQUEUE_NANOSECONDS: f32 = 3000.0;
        /// Finding a job's tile, filling the pipeline and writing the sums.
        const ROUND_CYCLES: f32 = 4000.0;
        /// Between the last cache and one compute unit.
        const READ_BYTES_PER_CYCLE: f32 = 75.0;
        const WRITTEN_BYTES_PER_CYCLE: f32 = 44.0;
        const OPENING_INSTRUCTIONS: f32 = 45.0;
        let precision = target.problem.precision;
        let (cycle, lanes) = (1.0 / target.gigahertz, target.lanes() as f32);
        let (element, sum) = (precision.bytes() as f32, precision.accumulator_bytes() as f32);
        let byte = cycle / (target.bytes_per_cycle() * target.compute_units as f32);

        let outputs = (tiling.tile_m * tiling.tile_n * tiling.jobs) as f32;
        let inputs = ((tiling.tile_m + tiling.tile_n) * tiling.jobs) as f32;
        let multiplying = outputs * precision.parts().pow(2) as f32 / (lanes * expectation.share_of_peak);
        let reading = inputs * element / READ_BYTES_PER_CYCLE;
        let instructions = tiling.group as f32 * (OPENING_INSTRUCTIONS + expectation.closing_instructions);
        let prices = CostParts {
            calls: LAUNCH_NANOSECONDS,
            launches: ENQUEUE_NANOSECONDS,
            busy_terms: (multiplying + reading) * cycle,
            straddling_terms: if target.class == Class::Cpu { 0.05 } else { 0.5 } * reading * cycle,
            busy_groups: (outputs * element / WRITTEN_BYTES_PER_CYCLE + instructions / lanes) * cycle,
            serial_terms: expectation.lone_step_cycles * cycle / tiling.tile_k as f32,
            rounds: if target.class == Class::Cpu { 0.05 } else { 1.0 } * ROUND_CYCLES * cycle,
            cached_bytes: 0.45 * byte / expectation.share_of_memory,
            uncached_bytes: byte / expectation.share_of_memory,
            reductions: LAUNCH_NANOSECONDS,
            partial_sums: sum * byte,
            copies: LAUNCH_NANOSECONDS,
            copied_elements: expectation.copying_passes * element * byte,
            ragged_outputs: expectation.ragged_output_bytes * byte,
        };
        Self { resident: target.resident(tiling.group, expectation.registers, expectation.local_bytes), prices }
    }
}
