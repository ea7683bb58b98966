//! Timing several implementations in turn, by one clock, so that whatever the machine does hits them alike.

use anyhow::Result;
use gemmcrowd_core::{Clock, Failure, Timed, observation::Peer};
use gemmcrowd_kernels::CLBLAST;
use gemmcrowd_runner::{Implementation, Ready};

use super::session::{Session, WhichWorker};
use crate::worker::Request;

/// Rounds that let clocks and caches settle, and are not kept.
pub(super) const WARM_ROUNDS: u32 = 1;

pub(crate) struct Sampled {
    pub timed: Timed,
    /// A peer's, where it tells.
    pub version: Option<String>,
}

/// An implementation that is being sampled.
struct Participant {
    /// Its place among the implementations.
    position: usize,
    worker: WhichWorker,
    ready: Ready,
    samples_ms: Vec<f64>,
}

enum Attempt {
    Finished(Vec<Participant>),
    /// A failure may have taken the worker and all that was ready in it, so the others start again.
    Spoilt,
}

impl Session<'_> {
    /// A result for each implementation, in order. `on_round` is told how many rounds are done.
    pub(crate) fn time_interleaved(
        &mut self,
        implementations: &[Implementation],
        rounds: u32,
        mut on_round: impl FnMut(u32),
    ) -> Result<Vec<Result<Sampled, Failure>>> {
        let mut failures = vec![None; implementations.len()];
        let mut finished = loop {
            let attempt =
                self.persist(|session| session.attempt(implementations, &mut failures, rounds, &mut on_round))?;
            if let Attempt::Finished(finished) = attempt {
                break finished.into_iter().map(Participant::into_sampled);
            }
        };
        let result = |failure| match failure {
            Some(failure) => Err(failure),
            None => Ok(finished.next().expect("each that did not fail has finished")),
        };
        Ok(failures.into_iter().map(result).collect())
    }

    /// Times those without a failure, and adds to `failures`.
    fn attempt(
        &mut self,
        implementations: &[Implementation],
        failures: &mut [Option<Failure>],
        rounds: u32,
        on_round: &mut impl FnMut(u32),
    ) -> Result<Attempt> {
        let mut participants = Vec::new();
        for (position, implementation) in implementations.iter().enumerate() {
            if failures[position].is_some() {
                continue;
            }
            if let Implementation::Config(config) = implementation {
                self.announce(config)?;
            }
            let worker = self.worker_for(implementation, implementations);
            let request = Request::MakeReady { implementation: implementation.clone(), problem: self.problem };
            match self.call(worker, &request, 2)? {
                Ok(ready) => participants.push(Participant { position, worker, ready, samples_ms: Vec::new() }),
                Err(failure) => failures[position] = Some(failure),
            }
            if !self.worker(worker).is_running() {
                return Ok(Attempt::Spoilt);
            }
        }
        for round in 0..WARM_ROUNDS + rounds {
            // Each round begins with another implementation, so that none always follows the same one.
            for turn in 0..participants.len() {
                let whose_turn = (turn + round as usize) % participants.len();
                let Participant { position, worker, ready, samples_ms } = &mut participants[whose_turn];
                match self.call(*worker, &Request::Sample { index: ready.index }, 1)? {
                    Ok(time_ms) if round >= WARM_ROUNDS => samples_ms.push(time_ms),
                    Ok(time_ms) => self.expect_calls_of(time_ms),
                    Err(failure) => {
                        failures[*position] = Some(failure);
                        return Ok(Attempt::Spoilt);
                    }
                }
            }
            on_round((round + 1).saturating_sub(WARM_ROUNDS));
        }
        Ok(Attempt::Finished(participants))
    }

    /// Parameters that CLBlast is given hold for the rest of that process.
    fn worker_for(&mut self, implementation: &Implementation, all: &[Implementation]) -> WhichWorker {
        let is_tuned_clblast =
            |other: &Implementation| matches!(other, Implementation::Config(config) if config.family == CLBLAST);
        let is_changed = all.iter().any(is_tuned_clblast) || !self.worker(WhichWorker::Main).is_unspoilt();
        if *implementation == Implementation::Peer(Peer::Clblast) && is_changed {
            WhichWorker::ShippedClblast
        } else {
            WhichWorker::Main
        }
    }
}

impl Participant {
    fn into_sampled(self) -> Sampled {
        let Ready { error, kernels, version, .. } = self.ready;
        Sampled { timed: Timed { samples_ms: self.samples_ms, clock: Clock::Wall, error, kernels }, version }
    }
}
