//! Runs one built program on one fixture.

use gemmcrowd_core::{Clock, Failure, KernelShare, Outcome, Timed};
use gemmcrowd_engine::Compiled;
use gemmcrowd_engine::cl::{Event, Queue};

use crate::{
    clocks::{self, Reading},
    fixture::{Fixture, Paced, finish},
    sampling::{FEWEST_SAMPLES, Sampling},
};

/// The time that a candidate's samples should fill, with at most so many.
const SAMPLING_MS: f64 = 15.0;
const MOST_SAMPLES: u32 = 30;
/// A launch this short is cheap to repeat, and easily doubled by a hiccup.
const SECOND_CHANCE_BELOW_MS: f64 = 2.0;

pub(crate) struct Launcher<'a> {
    pub queue: &'a Queue,
    pub fixture: &'a mut Fixture,
    pub program: &'a Compiled,
    /// What [`Self::sample`] goes by.
    pub clock: Clock,
}

impl Launcher<'_> {
    pub(crate) fn run(&mut self, paced: &Paced, calls: u32) -> Result<(), Failure> {
        (0..calls).try_for_each(|_| self.fixture.enqueue(self.queue, self.program, paced, 0, None))?;
        finish(self.queue)
    }

    /// The same, with each call on the fixture's next copy.
    pub(crate) fn run_on_copies(&mut self, paced: &Paced, calls: u32) -> Result<(), Failure> {
        for _ in 0..calls {
            let copy = self.fixture.copies.take();
            self.fixture.enqueue(self.queue, self.program, paced, copy, None)?;
        }
        finish(self.queue)
    }

    pub(crate) fn calibrate(&mut self, short_call: &Paced) -> Result<Clock, Failure> {
        clocks::calibrate(|| {
            let mut events = Vec::new();
            self.fixture.enqueue(self.queue, self.program, short_call, 0, Some(&mut events))?;
            finish(self.queue)?;
            Ok(events.last().map_or(0, |event| event.span().end))
        })
    }

    /// Times `calls` calls by events or, where those cannot be trusted, by the wall clock.
    pub(crate) fn sample(&mut self, paced: &Paced, calls: u32) -> Result<Reading, Failure> {
        let mut events = Vec::new();
        let wall_ms = clocks::wall_ms(|| {
            (0..calls).try_for_each(|_| self.fixture.enqueue(self.queue, self.program, paced, 0, Some(&mut events)))?;
            finish(self.queue)
        })?;
        let spans: Vec<_> = events.iter().map(Event::span).collect();
        if self.clock == Clock::Events
            && let Some(reading) = clocks::by_events(&paced.schedule.launches, &spans, wall_ms)
        {
            let kernels = if paced.is_in_slabs { merge_slabs(reading.kernels) } else { reading.kernels };
            return Ok(Reading { kernels, ..reading });
        }
        let samples_ms = match calls {
            1 => vec![wall_ms],
            _ => (0..calls).map(|_| clocks::wall_ms(|| self.run(paced, 1))).collect::<Result<_, _>>()?,
        };
        Ok(Reading { samples_ms, clock: Clock::Wall, kernels: Vec::new() })
    }

    /// One call from a clean state, with its error.
    pub(crate) fn run_checked(&mut self, paced: &Paced) -> Result<(Reading, f64), Failure> {
        self.fixture.reset(self.queue, Some(&paced.schedule))?;
        let reading = self.sample(paced, 1)?;
        Ok((reading, self.fixture.check(self.queue, Some(&paced.schedule))?))
    }

    pub(crate) fn measure(&mut self, paced: &Paced, sampling: Sampling) -> Result<Outcome, Failure> {
        let limit_ms = sampling.limit_ms();
        self.fixture.reset(self.queue, Some(&paced.schedule))?;
        let mut first_ms = self.sample(paced, 1)?.samples_ms[0];
        if (limit_ms..SECOND_CHANCE_BELOW_MS).contains(&first_ms) {
            first_ms = self.sample(paced, 1)?.samples_ms[0];
        }
        if first_ms > limit_ms {
            return Ok(Outcome::Abandoned { estimate_ms: first_ms });
        }
        let mut error = self.fixture.check(self.queue, Some(&paced.schedule))?;

        let count =
            sampling.repetitions.unwrap_or(((SAMPLING_MS / first_ms) as u32).clamp(FEWEST_SAMPLES, MOST_SAMPLES));
        if !sampling.check_every_repetition {
            let Reading { samples_ms, clock, kernels } = self.sample(paced, count)?;
            return Ok(Outcome::Timed(Timed { samples_ms, clock, error, kernels }));
        }
        let mut timed = Timed { samples_ms: Vec::new(), clock: Clock::Events, error, kernels: Vec::new() };
        for _ in 0..count {
            let reading;
            (reading, error) = self.run_checked(paced)?;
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
}

/// One share for each kernel, with the sizes of its first slab.
fn merge_slabs(shares: Vec<KernelShare>) -> Vec<KernelShare> {
    let mut merged = Vec::<KernelShare>::new();
    for part in shares {
        match merged.iter_mut().find(|whole| whole.kernel == part.kernel) {
            Some(whole) => whole.share = (whole.share + part.share).min(1.0),
            None => merged.push(part),
        }
    }
    merged
}
