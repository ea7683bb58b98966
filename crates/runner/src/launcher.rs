//! Runs one built program on one fixture.

use gemmcrowd_core::{Clock, Failure, Outcome, Timed};
use gemmcrowd_gemm::internal::Compiled;
use gemmcrowd_kernels::{Call, Recipe, Schedule};
use ocl::Queue;

use crate::{
    Sampling,
    clocks::{self, Reading},
    fixture::{Fixture, finish},
};

/// The time that a candidate's samples should fill, within these counts.
const SAMPLING_MS: f64 = 15.0;
const FEWEST_SAMPLES: u32 = 4;
const MOST_SAMPLES: u32 = 30;
/// Where even a contender takes this long, a slow candidate is first tried on a fraction of k.
const PROBE_ABOVE_MS: f64 = 20.0;
const PROBE_FRACTION: u32 = 8;
/// A launch this short is cheap to repeat, and easily doubled by a hiccup.
const SECOND_CHANCE_BELOW_MS: f64 = 2.0;

pub(crate) struct Launcher<'a> {
    pub queue: &'a Queue,
    pub fixture: &'a mut Fixture,
    pub program: &'a mut Compiled,
}

impl Launcher<'_> {
    pub(crate) fn run(&mut self, schedule: &Schedule, calls: u32) -> Result<(), Failure> {
        (0..calls).try_for_each(|_| self.fixture.enqueue(self.queue, self.program, schedule, None))?;
        finish(self.queue)
    }

    /// Times `calls` calls by events or, where those disagree with it, by the wall clock.
    pub(crate) fn sample(&mut self, schedule: &Schedule, calls: u32) -> Result<Reading, Failure> {
        let mut events = Vec::new();
        let wall_ms = clocks::wall_ms(|| {
            (0..calls).try_for_each(|_| self.fixture.enqueue(self.queue, self.program, schedule, Some(&mut events)))?;
            finish(self.queue)
        })?;
        let spans: Vec<_> = events.iter().map(clocks::span).collect();
        if let Some(reading) = clocks::by_events(&schedule.launches, &spans, wall_ms) {
            return Ok(reading);
        }
        let samples_ms = match calls {
            1 => vec![wall_ms],
            _ => (0..calls).map(|_| clocks::wall_ms(|| self.run(schedule, 1))).collect::<Result<_, _>>()?,
        };
        Ok(Reading { samples_ms, clock: Clock::Wall, kernels: Vec::new() })
    }

    /// One call from a clean state, with its error.
    pub(crate) fn run_checked(&mut self, schedule: &Schedule) -> Result<(Reading, f64), Failure> {
        self.fixture.reset(self.queue, Some(schedule))?;
        let reading = self.sample(schedule, 1)?;
        Ok((reading, self.fixture.check(self.queue, Some(schedule))?))
    }

    pub(crate) fn measure(&mut self, recipe: &Recipe, sampling: Sampling) -> Result<Outcome, Failure> {
        let call = self.fixture.case.call;
        let schedule = recipe.schedule(&call);
        let limit_ms = sampling.abandon_above_ms.unwrap_or(f64::INFINITY);

        // Some drivers finish compiling at the first launch, which must not count.
        self.run(&recipe.schedule(&Call { size: call.size.map(|size| size.min(64 + size % 8)), ..call }), 1)?;
        if let Some(estimate_ms) = self.probe(recipe, limit_ms)? {
            return Ok(Outcome::Abandoned { estimate_ms });
        }
        self.fixture.reset(self.queue, Some(&schedule))?;
        let mut first_ms = self.sample(&schedule, 1)?.samples_ms[0];
        if (limit_ms..SECOND_CHANCE_BELOW_MS).contains(&first_ms) {
            first_ms = self.sample(&schedule, 1)?.samples_ms[0];
        }
        if first_ms > limit_ms {
            return Ok(Outcome::Abandoned { estimate_ms: first_ms });
        }
        let mut error = self.fixture.check(self.queue, Some(&schedule))?;

        let count =
            sampling.repetitions.unwrap_or(((SAMPLING_MS / first_ms) as u32).clamp(FEWEST_SAMPLES, MOST_SAMPLES));
        if !sampling.check_every_repetition {
            let Reading { samples_ms, clock, kernels } = self.sample(&schedule, count)?;
            return Ok(Outcome::Timed(Timed { samples_ms, clock, error, kernels }));
        }
        let mut timed = Timed { samples_ms: Vec::new(), clock: Clock::Events, error, kernels: Vec::new() };
        for _ in 0..count {
            let reading;
            (reading, error) = self.run_checked(&schedule)?;
            timed.samples_ms.extend(reading.samples_ms);
            timed = Timed {
                clock: timed.clock.max(reading.clock),
                error: timed.error.max(error),
                kernels: reading.kernels,
                ..timed
            };
        }
        Ok(Outcome::Timed(timed))
    }

    /// An estimate of the whole time, if a fraction of the work shows it to be far beyond the limit.
    fn probe(&mut self, recipe: &Recipe, limit_ms: f64) -> Result<Option<f64>, Failure> {
        let call = self.fixture.case.call;
        let [m, n, k] = call.size;
        if !(PROBE_ABOVE_MS..f64::INFINITY).contains(&limit_ms) || k < 64 * PROBE_FRACTION {
            return Ok(None);
        }
        let probe = recipe.schedule(&Call { size: [m, n, k / PROBE_FRACTION], ..call });
        let estimate_ms = self.sample(&probe, 1)?.samples_ms[0] * f64::from(PROBE_FRACTION);
        // The fixed costs were multiplied too, so the estimate gets the benefit of the doubt.
        Ok((estimate_ms > 2.0 * limit_ms).then_some(estimate_ms))
    }
}
