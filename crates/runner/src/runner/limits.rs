//! A device's hardware and peak, and the energy that a kernel takes.

use gemmcrowd_core::{
    Config, Failure, PerOperand, Precision, Probed, Problem,
    observation::{Energy, Peak},
};
use gemmcrowd_engine::{Compiled, cl::Queue};
use gemmcrowd_kernels::{Launch, PeakProbe, Schedule};

use super::{Implementation, Runner, survey::Arena};
use crate::{device_ids, energy::Meter, failures::failure, steps};

/// Long against a launch's own cost, and short against a display's watchdog.
const LAUNCH_MS: f64 = 20.0;
const SAMPLES: u32 = 12;
/// Several times any cache.
const MEMORY_BYTES: u64 = 1 << 30;

/// The probe's program, with memory to read. Each time is the least of several, as a disturbance only slows a sample.
struct Prober {
    kernels: PeakProbe,
    program: Compiled,
    queue: Queue,
    arena: Arena,
    bytes: u64,
}

impl Prober {
    fn least_ms(&mut self, launch: Launch, calls: u32, samples: u32) -> Result<f64, Failure> {
        let calls = vec![Schedule { scratch: Default::default(), launches: vec![launch] }; calls as usize];
        (0..samples).try_fold(f64::INFINITY, |least_ms, _| {
            Ok(least_ms.min(self.arena.time_ms(&self.queue, &self.program, &calls)?))
        })
    }

    fn arithmetic_ms(&mut self, groups: u64, group: u64, iterations: u32, samples: u32) -> Result<f64, Failure> {
        self.least_ms(self.kernels.arithmetic(groups, group, iterations).0, 1, samples)
    }

    /// So many that one work-group takes a millisecond, and several times as long as the wait for any launch.
    fn iterations(&mut self, group: u64) -> Result<u32, Failure> {
        /// Mesa's software device ends longer loops early.
        const MOST: u32 = 1 << 15;
        let (wanted_ms, mut iterations) = ((8.0 * self.arithmetic_ms(1, group, 0, 4)?).clamp(1.0, LAUNCH_MS / 4.0), 1);
        while iterations < MOST && self.arithmetic_ms(1, group, iterations, 3)? < wanted_ms {
            iterations *= 2;
        }
        Ok(iterations)
    }

    /// The grid grows from one wave of `units` until the launch is long, so a wrong count does not starve the device.
    fn gflops(&mut self, units: u32, samples: u32) -> Result<f64, Failure> {
        let group = self.kernels.group;
        // Short work-groups make many waves, so that the last one counts for little.
        let (iterations, mut groups) = (self.iterations(group)?.div_ceil(8), u64::from(units));
        while groups * group < 1 << 29 && self.arithmetic_ms(groups, group, iterations, 2)? < LAUNCH_MS {
            groups *= 2;
        }
        let (launch, operations) = self.kernels.arithmetic(groups, group, iterations);
        Ok(operations / self.least_ms(launch, 1, samples)? / 1e6)
    }

    fn gbs(&mut self, working_set: u64, sample_ms: f64, samples: u32) -> Result<f64, Failure> {
        let (launch, bytes) = self.kernels.memory(self.bytes, working_set);
        let calls = (sample_ms / self.least_ms(launch.clone(), 1, 2)?).ceil() as u32;
        Ok(bytes / self.least_ms(launch, calls, samples)? / 1e6)
    }

    /// One of many back-to-back launches that do nothing.
    fn launch_ns(&mut self) -> Result<f64, Failure> {
        Ok(1e6 * self.least_ms(self.kernels.arithmetic(1, self.kernels.group, 0).0, 128, 5)?)
    }
}

impl Runner {
    fn prober(&mut self, precision: Precision, most_bytes: u64) -> Result<Prober, Failure> {
        const UNUSED_BYTES: u64 = 64;
        let kernels = PeakProbe::new(&self.device, precision);
        let bytes =
            1 << most_bytes.min(self.device.max_allocation_bytes).min(self.device.memory_bytes / 8).max(1).ilog2();
        (self.fixture, self.arena) = (None, None);
        self.interleaved.clear();
        Ok(Prober {
            arena: Arena::new(&self.plain, precision, PerOperand { a: bytes, ..PerOperand::all(UNUSED_BYTES) })?,
            program: Compiled::cached(&self.plain, &kernels.program, &self.programs.cache).map_err(failure)?,
            queue: self.plain.clone(),
            kernels,
            bytes,
        })
    }

    /// For single or double precision.
    pub fn peak(&mut self, precision: Precision) -> Result<Peak, Failure> {
        let mut prober = self.prober(precision, MEMORY_BYTES)?;
        let units = self.device.probed.map_or(1, |probed| probed.compute_units);
        Ok(Peak { gflops: prober.gflops(units, SAMPLES)?, gbs: prober.gbs(prober.bytes, LAUNCH_MS, SAMPLES)? })
    }

    /// What the cost model needs to know of a device. Units and a cache that the timings do not show stay as assumed.
    pub fn probe_hardware(&mut self) -> Result<Probed, Failure> {
        const QUICK_SAMPLES: u32 = 4;
        const QUICK_SAMPLE_MS: f64 = 2.0;
        /// Smaller working sets lie in the compute units' own caches.
        const FIRST_LEVEL_BYTES: u64 = 32 << 10;
        let mut prober = self.prober(Precision::S, MEMORY_BYTES / 2)?;
        // This also brings the device's clock up.
        let roughly_gflops = prober.gflops(1, QUICK_SAMPLES)?;

        // The largest work-group is the surest to saturate a unit.
        let fits = |group: &u64| {
            *group <= u64::from(self.device.max_work_group_size)
                && prober.program.check(&[prober.kernels.arithmetic(1, *group, 1).0], &self.device).is_ok()
        };
        let usual = prober.kernels.group;
        let group = [4 * usual, 2 * usual].into_iter().find(fits).unwrap_or(usual);
        let iterations = prober.iterations(group)?;
        let counted = steps::compute_units(|groups| prober.arithmetic_ms(groups.into(), group, iterations, 1))?;
        let gflops = counted.map_or(Ok(0.0), |units| prober.gflops(units, QUICK_SAMPLES))?.max(roughly_gflops);

        let (mut rates, mut working_set) = (Vec::new(), prober.bytes);
        let smallest = (FIRST_LEVEL_BYTES * u64::from(counted.unwrap_or(8))).min(working_set);
        while working_set >= smallest && steps::cache_bytes(&rates).is_none() {
            rates.push((working_set, prober.gbs(working_set, QUICK_SAMPLE_MS, QUICK_SAMPLES)?));
            working_set /= 2;
        }
        let PeakProbe { assumed_units, assumed_cache_bytes, .. } = prober.kernels;
        let units = counted.unwrap_or(assumed_units);
        let assumed = f64::from(assumed_cache_bytes) * f64::from(units) / f64::from(assumed_units);
        let cache_bytes = steps::cache_bytes(&rates).map_or(assumed, |bytes| bytes as f64);
        Ok(Probed::new(units, gflops, rates[0].1, cache_bytes / 1024.0, prober.launch_ns()?))
    }

    /// Runs a Config without a pause, while the card's own counter is read.
    pub fn energy(&mut self, config: &Config, problem: &Problem) -> Result<Energy, Failure> {
        let meter = Meter::open(device_ids::uuid(self.plain.device))?;
        let index = self.make_ready(&Implementation::Config(config.clone()), problem)?.index;
        let calls = (LAUNCH_MS / self.sample(index)?).ceil() as u32;
        meter.measure(config, || self.run(index, calls).map(|()| calls))
    }
}
