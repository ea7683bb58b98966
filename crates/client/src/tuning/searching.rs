//! The search's loop, with the control timed at intervals.

use std::time::{Duration, Instant};

use anyhow::Result;
use gemmcrowd_core::{Outcome, Purpose};
use gemmcrowd_runner::Sampling;
use uuid::Uuid;

use super::{
    Budget, Tuning,
    drift::{Stopwatch, has_moved},
    pipeline::{Candidate, Pipeline},
};
use crate::terminal::note;

/// A candidate whose first launch takes this many times the best time is no contender.
const ABANDON_FACTOR: f64 = 1.5;
/// The control is timed at most this often, and takes at most about a twentieth of the time.
const CONTROL_INTERVAL: Duration = Duration::from_secs(5);
const CONTROL_CALLS_BETWEEN: f64 = 100.0;

impl Tuning<'_> {
    pub(super) fn search(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let interval =
            CONTROL_INTERVAL.max(Duration::from_secs_f64(CONTROL_CALLS_BETWEEN * self.control.time_ms / 1e3));
        let (mut stopwatch, mut measured) = (Stopwatch::begin(), Vec::new());
        while Instant::now() < self.deadline() {
            self.show_progress(&format!("{} tried", self.evaluations));
            let wanted = match self.job.budget {
                Budget::Evaluations(count) => (count - self.evaluations) as usize - pipeline.len(),
                Budget::Time(_) => usize::MAX,
            };
            for (config, purpose) in std::iter::from_fn(|| self.search.ask()).take(pipeline.room().min(wanted)) {
                pipeline.push(config, purpose);
            }
            let Some(candidate) = pipeline.pop(Some(self.deadline()))? else { break };
            measured.push(self.evaluate(candidate)?);
            if stopwatch.began.elapsed() > interval {
                self.time_control(&stopwatch, std::mem::take(&mut measured))?;
                stopwatch = Stopwatch::begin();
            }
        }
        self.is_exhausted = pipeline.len() == 0 && self.search.ask().is_none();
        if self.evaluations == 0 && Instant::now() >= self.deadline() {
            note("The time ran out before a candidate was built.");
        }
        Ok(())
    }

    /// When the search must end, to leave the final its time.
    fn deadline(&self) -> Instant {
        const NEVER: Duration = Duration::from_secs(365 * 86_400);
        // A job that leaves the default out would otherwise end with nothing to show.
        let needs_a_candidate = self.times_ms.is_empty() && self.evaluations == 0;
        match self.job.budget {
            Budget::Time(time) if !needs_a_candidate => {
                self.started + time.saturating_sub(self.time_for_final() + self.time_for_extras())
            }
            _ => self.started + NEVER,
        }
    }

    fn evaluate(&mut self, Candidate { config, purpose, built }: Candidate) -> Result<Uuid> {
        let method = &self.job.method;
        let sampling = Sampling {
            abandon_above_ms: Some(ABANDON_FACTOR * self.best_ms)
                .filter(|limit| method.abandon_slow && limit.is_finite()),
            repetitions: method.repetitions,
            check_every_repetition: method.check_every_repetition,
        };
        let outcome = match built {
            Ok(()) => self.session.measure(&config, sampling)?,
            Err(failure) => Outcome::Failed(failure),
        };
        self.evaluations += 1;
        self.learn(&config, outcome.time_ms());
        self.note_failure(&config, &outcome);
        Ok(self.session.record(&config, purpose, None, outcome)?.id)
    }

    /// Flags what was measured since the last control, if the machine has changed since.
    fn time_control(&mut self, stopwatch: &Stopwatch, measured: Vec<Uuid>) -> Result<()> {
        let outcome = self.session.measure(&self.control.config, Sampling::default())?;
        let time_ms = outcome.time_ms();
        self.session.record(&self.control.config, Purpose::Control, None, outcome)?;
        if stopwatch.held_sleep() || time_ms.is_none_or(|time_ms| has_moved(self.control.time_ms, time_ms)) {
            self.session.journal().flag_drifted(measured)?;
        }
        self.control.time_ms = time_ms.unwrap_or(self.control.time_ms);
        Ok(())
    }
}
