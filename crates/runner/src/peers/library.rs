//! What is asked of another library.

use gemmcrowd_core::{Clock, Failure, Outcome, Timed};

use crate::{
    clocks,
    fixture::Fixture,
    sampling::{FEWEST_SAMPLES, Sampling},
};

/// A library that is set up for one fixture's call, with C as the case begins it.
pub(crate) trait Library {
    /// Takes over from whatever else has run since it was opened. This is not timed.
    fn resume(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Makes `calls` back-to-back calls and waits for them.
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure>;

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure>;

    fn version(&self) -> Option<String> {
        None
    }

    /// Checks and times it by the wall clock, as an event covers only a routine's last kernel.
    fn measure(&mut self, fixture: &mut Fixture, sampling: Sampling) -> Result<Outcome, Failure> {
        // The first call compiles.
        self.run(fixture, 1)?;
        let mut calls = 1;
        let first_ms = clocks::wall_sample(&mut calls, |calls| self.run(fixture, calls))?;
        if first_ms > sampling.limit_ms() {
            return Ok(Outcome::Abandoned { estimate_ms: first_ms });
        }
        let (mut samples_ms, mut error) = (vec![first_ms], self.check(fixture)?);
        for _ in 1..sampling.repetitions.unwrap_or(FEWEST_SAMPLES) {
            samples_ms.push(clocks::wall_sample(&mut calls, |calls| self.run(fixture, calls))?);
            if sampling.check_every_repetition {
                error = error.max(self.check(fixture)?);
            }
        }
        Ok(Outcome::Timed(Timed { samples_ms, clock: Clock::Wall, error, kernels: Vec::new() }))
    }
}
