//! The final: the top few, the crowd's best, what programs run so far and the default, timed again side by side.

use std::time::{Duration, Instant};

use anyhow::Result;
use gemmcrowd_core::{Config, DeviceKind, Failure, Outcome, Purpose, SearchExtent, ranking::FinalResult};
use gemmcrowd_runner::Implementation;
use itertools::Itertools;
use uuid::Uuid;

use super::{
    Budget, Tuning,
    drift::{Stopwatch, drifts},
    interleaving::WARM_ROUNDS,
    session::FinalMarks,
    tuned::{Finalist, Tuned},
};
use crate::{journal::rank_alone, terminal::note};

/// Finalists from the search, and how far down its ranking to look for that many right ones.
const CONTENDERS: usize = 4;
const LOOKED_AT: usize = 16;
pub(super) const FEWEST_ROUNDS: u32 = 5;
pub(super) const MOST_ROUNDS: u32 = 21;
/// The final may take this share of a time budget.
const SHARE_OF_BUDGET: f64 = 0.25;
/// A sample of short calls, with its warm-up.
const SHORTEST_SAMPLE_MS: f64 = 15.0;
/// Checking one finalist, besides its calls. A CPU's runtime may compile for each new size.
const ADMISSION_MS: f64 = 50.0;
const ADMISSION_ON_A_CPU_MS: f64 = 250.0;
const ATTEMPTS: u32 = 3;
/// A final may run over a time budget by this share of it.
const OVERTIME: f64 = 0.08;

/// What one sample takes of a call that takes so long.
pub(super) fn sample_ms(time_ms: f64) -> f64 {
    if time_ms < SHORTEST_SAMPLE_MS { SHORTEST_SAMPLE_MS + time_ms } else { 1.1 * time_ms }
}

/// Who goes into the final.
struct Admitted {
    /// The control first.
    configs: Vec<Config>,
    /// Those that are wrong on ragged shapes, or cannot run.
    refused: Vec<(Config, Failure)>,
}

impl Tuning<'_> {
    fn finalists_expected(&self) -> f64 {
        let invited = self.job.advice.claims.len() + self.job.advice.incumbent.iter().chain(&self.inherited).count();
        (CONTENDERS + 1 + invited) as f64
    }

    fn round_ms(&self) -> f64 {
        let contender_ms = if self.best_ms.is_finite() { self.best_ms } else { self.control.time_ms };
        let busy_ms = sample_ms(self.control.time_ms) + (self.finalists_expected() - 1.0) * sample_ms(contender_ms);
        if self.session.device.is_gentle { 2.0 * busy_ms } else { busy_ms }
    }

    fn rounds(&self) -> u32 {
        let time = if let Budget::Time(time) = self.job.budget { time } else { Duration::from_secs(60) };
        ((SHARE_OF_BUDGET * time.as_secs_f64() * 1e3 / self.round_ms()) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
    }

    /// As many of [`Self::rounds`] as there is still time for, if that makes a final.
    fn rounds_in_time(&self, finalists: usize) -> Option<u32> {
        let Budget::Time(time) = self.job.budget else { return Some(self.rounds()) };
        // A run of many problems makes up for one that is late.
        let end =
            (self.started + time.mul_f64(1.0 + OVERTIME)).max(self.session.device.run_ends.unwrap_or(self.started));
        let left_ms = end.saturating_duration_since(Instant::now()).as_secs_f64() * 1e3;
        let round_ms = self.round_ms() * finalists as f64 / self.finalists_expected();
        let rounds = ((left_ms / round_ms) as u32).saturating_sub(WARM_ROUNDS + 2);
        (rounds >= FEWEST_ROUNDS).then(|| rounds.min(self.rounds()))
    }

    pub(super) fn time_for_final(&self) -> Duration {
        // Making each ready takes two calls.
        let sampling_ms = f64::from(self.rounds() + WARM_ROUNDS + 2) * self.round_ms();
        let admission_ms =
            if self.session.device.record.kind == DeviceKind::Cpu { ADMISSION_ON_A_CPU_MS } else { ADMISSION_MS };
        Duration::from_secs_f64((sampling_ms + self.finalists_expected() * admission_ms) / 1e3)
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

    fn admit(&mut self) -> Result<Admitted> {
        let advice = &self.job.advice;
        let earlier_best = self.history.best(|config| self.is_eligible(config));
        let in_use = earlier_best.into_iter().chain(self.inherited.clone().filter(|config| self.is_eligible(config)));
        let invited: Vec<_> = advice.incumbent.iter().chain(&advice.claims).cloned().chain(in_use).collect();
        let is_left_out =
            |config: &Config| *config == self.control.config || self.history.fatal().any(|fatal| fatal == config);
        let all = invited.iter().cloned().chain(self.contenders()).unique();
        let all: Vec<_> = all.filter(|config| !is_left_out(config)).collect();

        let mut admitted = Admitted { configs: vec![self.control.config.clone()], refused: Vec::new() };
        let mut contenders = 0;
        for config in all {
            match self.session.verify(&config)? {
                Ok(()) => {
                    contenders += usize::from(!invited.contains(&config));
                    admitted.configs.push(config);
                }
                Err(failure) => admitted.refused.push((config, failure)),
            }
            if contenders == CONTENDERS {
                break;
            }
        }
        Ok(admitted)
    }

    pub(super) fn decide(&mut self) -> Result<Tuned> {
        self.show_progress("final");
        let admitted = self.admit()?;
        let finalists = admitted.configs.len();
        let mut tuned = self.hold_final(&admitted, self.rounds_in_time(finalists).unwrap_or(FEWEST_ROUNDS))?;
        for _ in 1..ATTEMPTS {
            if let Some(rounds) = self.rounds_in_time(finalists).filter(|_| tuned.drifted) {
                note("The machine's speed changed during the final, so it is held again.");
                tuned = self.hold_final(&admitted, rounds)?;
            }
        }
        Ok(tuned)
    }

    fn search_extent(&self) -> Option<SearchExtent> {
        let has_candidates = self.history.record.outcomes.keys().any(|config| *config != self.control.config);
        match self.evaluations {
            _ if self.is_exhausted => Some(SearchExtent::Exhausted),
            0 if !has_candidates || matches!(self.job.budget, Budget::Evaluations(0)) => Some(SearchExtent::Skipped),
            _ => None,
        }
    }

    fn hold_final(&mut self, Admitted { configs, refused }: &Admitted, rounds: u32) -> Result<Tuned> {
        let implementations: Vec<_> = configs.iter().cloned().map(Implementation::Config).collect();
        let stopwatch = Stopwatch::begin();
        let all_sampled = self.session.time_interleaved(&implementations, rounds, |_| {})?;
        let default_failure = all_sampled[0].as_ref().err().cloned();
        let drifted =
            stopwatch.held_sleep() || all_sampled[0].as_ref().is_ok_and(|control| drifts(&control.timed.samples_ms));
        let marks = FinalMarks { id: Uuid::new_v4(), drifted, search: self.search_extent() };

        let sampled = configs.iter().zip(all_sampled).map(|(config, sampled)| (config, sampled.map(|it| it.timed)));
        let refused = refused.iter().map(|(config, failure)| (config, Err(failure.clone())));
        let (mut finalists, mut results) = (Vec::new(), Vec::new());
        for (config, timed) in sampled.chain(refused) {
            let purpose = if *config == self.control.config { Purpose::Control } else { Purpose::Final };
            let outcome = Outcome::from(timed.clone());
            self.note_failure(config, &outcome);
            let measurement = self.session.record(config, purpose, Some(marks), outcome)?;
            // The volunteer is shown how even a drifted final went.
            results
                .extend(FinalResult::of(&measurement, Uuid::nil(), "").map(|it| FinalResult { drifted: false, ..it }));
            finalists.extend(timed.map(|timed| Finalist::new(&self.job.problem, config.clone(), timed)));
        }
        let ranking = rank_alone(&results);
        let winner = ranking.best_among(|config| self.is_eligible(config));
        let finalist = |config: &Config| finalists.iter().find(|finalist| finalist.config == *config).cloned();
        let best = winner.as_ref().and_then(|winner| finalist(&winner.standing.config));
        Ok(Tuned {
            libraries: Vec::new(),
            energy: Vec::new(),
            problem: self.job.problem,
            evaluations: self.evaluations,
            best,
            ties: winner.iter().flat_map(|winner| &winner.ties).filter_map(|tie| finalist(&tie.config)).collect(),
            default: finalist(&self.control.config),
            drifted,
            failure: default_failure.or_else(|| self.failure.clone()),
            finalists,
        })
    }
}
