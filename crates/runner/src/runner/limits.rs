//! A device's peak, and the energy that a kernel takes.

use gemmcrowd_core::{
    Config, Failure, Precision, Problem,
    observation::{Energy, Peak},
};
use gemmcrowd_engine::Compiled;
use gemmcrowd_kernels::{Launch, PeakProbe, Schedule};

use super::{Implementation, Runner, survey::Arena};
use crate::{device_ids, energy::Meter, failures::failure};

/// Long against a launch's own cost, and short against a display's watchdog.
const LAUNCH_MS: f64 = 20.0;
const SAMPLES: u32 = 12;
/// Several times any cache.
const MEMORY_BYTES: u64 = 1 << 30;

impl Runner {
    /// For single or double precision. It is the best of several samples, as whatever disturbs one only slows it.
    pub fn peak(&mut self, precision: Precision) -> Result<Peak, Failure> {
        let probe = PeakProbe::new(&self.device, precision);
        let bytes = MEMORY_BYTES.min(self.device.max_allocation_bytes).min(self.device.memory_bytes / 8);
        (self.fixture, self.arena) = (None, None);
        self.interleaved.clear();
        let mut arena = Arena::new(&self.plain, precision, [bytes; 3])?;
        let program = Compiled::cached(&self.plain, &probe.program, &self.programs.cache).map_err(failure)?;
        // Billions of the launch's operations or bytes in a second, and its time.
        let mut rate = |(launch, amount): (Launch, f64), calls: u32, samples: u32| {
            let schedule = Schedule { scratch: Default::default(), launches: vec![launch] };
            let mut least_ms = f64::INFINITY;
            for _ in 0..samples {
                least_ms = least_ms.min(arena.time_ms(&self.plain, &program, &schedule, calls)?);
            }
            Ok((amount / least_ms / 1e6, least_ms))
        };
        // Mesa's software device ends longer loops early.
        const MOST_ROUNDS: u32 = 1 << 15;
        let mut rounds = 1;
        while rounds < MOST_ROUNDS && rate(probe.arithmetic(rounds), 1, 2)?.1 < LAUNCH_MS {
            rounds *= 2;
        }
        let (gflops, _) = rate(probe.arithmetic(rounds), 1, SAMPLES)?;
        let (_, reading_ms) = rate(probe.memory(bytes), 1, 2)?;
        let (gbs, _) = rate(probe.memory(bytes), (LAUNCH_MS / reading_ms).ceil() as u32, SAMPLES)?;
        Ok(Peak { gflops, gbs })
    }

    /// Runs a Config without a pause, while the card's own counter is read.
    pub fn energy(&mut self, config: &Config, problem: &Problem) -> Result<Energy, Failure> {
        let meter = Meter::open(device_ids::uuid(self.plain.device))?;
        let index = self.make_ready(&Implementation::Config(config.clone()), problem)?.index;
        let calls = (LAUNCH_MS / self.sample(index)?).ceil() as u32;
        meter.measure(config, || self.run(index, calls).map(|()| calls))
    }
}
