//! The final: the top few, the crowd's best and the default, timed again side by side.

use std::time::Duration;

use anyhow::Result;
use gemmcrowd_core::{
    Config, Failure, KernelShare, Outcome, Precision, Problem, Purpose, Timed,
    statistics::{Interval, PRUNE_DEVIATIONS, Pruned, Timing, format_rate},
};
use gemmcrowd_kernels::{HALF_SUMS, Origin};
use gemmcrowd_runner::Implementation;
use serde::Serialize;
use uuid::Uuid;

use super::{
    Budget, Tuning,
    drift::{Stopwatch, drifts},
    interleaving::WARM_ROUNDS,
    pipeline::Binaries,
};
use crate::terminal::{note, range};

/// Finalists from the search, and how far down its ranking to look for that many right ones.
const CONTENDERS: usize = 4;
const LOOKED_AT: usize = 16;
const FEWEST_ROUNDS: u32 = 5;
const MOST_ROUNDS: u32 = 21;
/// The final may take this share of a time budget.
const SHARE_OF_BUDGET: f64 = 0.25;
/// A sample of short calls, with its warm-up.
const SHORTEST_SAMPLE_MS: f64 = 15.0;
/// Building and checking one finalist, besides its calls.
const ADMISSION_MS: f64 = 250.0;
const ATTEMPTS: u32 = 3;

/// A Config with its figures.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Finalist {
    #[serde(flatten)]
    pub config: Config,
    #[serde(flatten)]
    pub timing: Timing,
    #[serde(flatten)]
    pub pruned: Pruned,
    pub kernels: Vec<KernelShare>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tuned {
    pub problem: Problem,
    pub evaluations: u32,
    pub best: Option<Finalist>,
    pub default: Option<Finalist>,
    /// The machine would not hold still, so this final does not rank.
    pub drifted: bool,
    /// Why candidates failed, if any did. Of several reasons, it is a compiler's message or a wrong result.
    pub failure: Option<Failure>,
    /// Everyone who finished, the control first.
    #[serde(skip)]
    pub finalists: Vec<Finalist>,
}

impl Finalist {
    fn new(problem: &Problem, config: Config, timed: Timed) -> Self {
        let timing = Timing::new(problem, Interval::of(&timed.samples_ms));
        Self { config, timing, pruned: Pruned::of(&timed.samples_ms, PRUNE_DEVIATIONS), kernels: timed.kernels }
    }
}

impl Tuning<'_> {
    fn finalists_expected(&self) -> f64 {
        (CONTENDERS + 1 + self.job.advice.claims.len() + usize::from(self.job.advice.incumbent.is_some())) as f64
    }

    fn round_ms(&self) -> f64 {
        let sample_ms =
            |time_ms: f64| if time_ms < SHORTEST_SAMPLE_MS { SHORTEST_SAMPLE_MS + time_ms } else { 1.1 * time_ms };
        let contender_ms = if self.best_ms.is_finite() { self.best_ms } else { self.control.time_ms };
        let busy_ms = sample_ms(self.control.time_ms) + (self.finalists_expected() - 1.0) * sample_ms(contender_ms);
        if self.session.device.is_gentle { 2.0 * busy_ms } else { busy_ms }
    }

    fn rounds(&self) -> u32 {
        let time = if let Budget::Time(time) = self.job.budget { time } else { Duration::from_secs(60) };
        ((SHARE_OF_BUDGET * time.as_secs_f64() * 1e3 / self.round_ms()) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
    }

    pub(super) fn time_for_final(&self) -> Duration {
        // Making each ready takes two calls.
        let sampling_ms = f64::from(self.rounds() + WARM_ROUNDS + 2) * self.round_ms();
        Duration::from_secs_f64((sampling_ms + self.finalists_expected() * ADMISSION_MS) / 1e3)
    }

    /// The search's own picks: by its model, which sees through lucky samples, and by the samples, in turn.
    fn contenders(&self) -> Vec<Config> {
        let mut fastest: Vec<_> = self.times_ms.iter().collect();
        fastest.sort_by(|one, other| one.1.total_cmp(other.1));
        let mut leaders = self.search.leaders().into_iter().filter(|config| self.times_ms.contains_key(config));
        let mut contenders = Vec::new();
        for config in fastest
            .into_iter()
            .take(LOOKED_AT)
            .flat_map(|(config, _)| leaders.next().into_iter().chain([config.clone()]))
        {
            // One that is half as fast cannot win, and would take most of the final's time.
            if !contenders.contains(&config) && self.times_ms[&config] < 2.0 * self.best_ms {
                contenders.push(config);
            }
        }
        contenders
    }

    /// The control first, then everyone else who is right on ragged shapes too.
    fn admit(&mut self, binaries: &Binaries, final_id: Uuid) -> Result<Vec<Config>> {
        let advice = &self.job.advice;
        let earlier_best = self.history.best(|config| self.is_eligible(config));
        let invited: Vec<_> = advice
            .incumbent
            .iter()
            .chain(&advice.claims)
            .chain(earlier_best)
            .map(|config| (config.clone(), false))
            .collect();
        let (mut admitted, mut seen, mut contenders) =
            (vec![self.control.config.clone()], vec![self.control.config.clone()], 0);
        for (config, is_contender) in
            invited.into_iter().chain(self.contenders().into_iter().map(|config| (config, true)))
        {
            if seen.contains(&config) || self.history.fatal().any(|fatal| *fatal == config) || contenders == CONTENDERS
            {
                continue;
            }
            seen.push(config.clone());
            match self.session.verify(&config, binaries.of(&config))? {
                Ok(()) => {
                    admitted.push(config);
                    contenders += usize::from(is_contender);
                }
                Err(failure) => {
                    let outcome = Outcome::Failed(failure);
                    self.note_failure(&config, &outcome);
                    self.session.record(&config, Purpose::Final, Some(final_id), false, outcome)?;
                }
            }
        }
        Ok(admitted)
    }

    pub(super) fn decide(mut self, binaries: Binaries) -> Result<Tuned> {
        self.show_progress("final");
        let mut final_id = Uuid::new_v4();
        let configs = self.admit(&binaries, final_id)?;
        let mut tuned = self.hold_final(&configs, final_id)?;
        for _ in 1..ATTEMPTS {
            if tuned.drifted {
                self.bar.suspend(|| note("The machine's speed changed during the final, so it is held again."));
                final_id = Uuid::new_v4();
                tuned = self.hold_final(&configs, final_id)?;
            }
        }
        Ok(tuned)
    }

    fn hold_final(&mut self, configs: &[Config], final_id: Uuid) -> Result<Tuned> {
        let implementations: Vec<_> = configs.iter().cloned().map(Implementation::Config).collect();
        let (stopwatch, rounds) = (Stopwatch::begin(), self.rounds());
        let all_sampled = self.session.time_interleaved(&implementations, rounds, |_| {})?;
        let drifted =
            stopwatch.held_sleep() || all_sampled[0].as_ref().is_ok_and(|control| drifts(&control.timed.samples_ms));

        let mut finalists = Vec::new();
        for (config, sampled) in configs.iter().zip(all_sampled) {
            let timed = sampled.map(|sampled| sampled.timed);
            let purpose = if *config == self.control.config { Purpose::Control } else { Purpose::Final };
            self.session.record(config, purpose, Some(final_id), drifted, timed.clone().into())?;
            finalists.extend(timed.map(|timed| Finalist::new(&self.job.problem, config.clone(), timed)));
        }
        let eligible = finalists.iter().filter(|finalist| self.is_eligible(&finalist.config));
        Ok(Tuned {
            problem: self.job.problem,
            evaluations: self.evaluations,
            best: eligible
                .min_by(|one, other| one.timing.time_ms.median.total_cmp(&other.timing.time_ms.median))
                .cloned(),
            default: finalists.iter().find(|finalist| finalist.config == self.control.config).cloned(),
            drifted,
            failure: self.failure.clone(),
            finalists,
        })
    }
}

impl std::fmt::Display for Tuned {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(best) = &self.best else {
            write!(
                f,
                "{}: none of {} candidates built and computed the right result.",
                self.problem, self.evaluations
            )?;
            return self.failure.iter().try_for_each(|failure| write!(f, "\n  {failure}"));
        };
        let rate = &best.timing.gflops;
        write!(f, "{}: {} GFLOP/s ({})", self.problem, format_rate(rate.median), range(rate))?;
        match &self.default {
            Some(default) if default.config == best.config => write!(f, ", the default")?,
            Some(default) => {
                let default = default.timing.gflops.median;
                write!(f, ", {:.2}x the default's {}", rate.median / default, format_rate(default))?;
            }
            None => {}
        }
        write!(f, ", after {} candidates\n  {}", self.evaluations, best.config)?;
        match (Origin::of(&best.config.family), &self.failure) {
            (Origin::Clblast, _) if self.problem.precision == Precision::H => write!(f, "\n  {HALF_SUMS}")?,
            (Origin::Own, Some(failure)) => write!(f, "\n  Some candidates failed, such as: {failure}")?,
            _ => {}
        }
        if self.drifted {
            write!(
                f,
                "\n  The machine's speed kept changing, so this result will not rank. Let it cool, close other programs, and run again."
            )?;
        }
        Ok(())
    }
}
