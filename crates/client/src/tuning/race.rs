//! Timing several entrants interleaved, by one clock, so that whatever the machine does hits them alike.

use anyhow::Result;
use gemmcrowd_core::{Clock, Failure, Timed};
use gemmcrowd_kernels::CLBLAST;
use gemmcrowd_runner::{Entrant, Entry, Peer};

use super::{Session, session::Seat};
use crate::worker::Request;

/// Rounds that let clocks and caches settle, and are not kept.
pub(super) const WARM_ROUNDS: u32 = 1;

pub(crate) struct Finish {
    pub timed: Timed,
    pub version: Option<String>,
}

impl Session<'_> {
    /// A result for each entrant, in order. `on_round` is told how many rounds are done.
    pub(crate) fn race(
        &mut self,
        entrants: &[Entrant],
        rounds: u32,
        mut on_round: impl FnMut(u32),
    ) -> Result<Vec<Result<Finish, Failure>>> {
        let mut failures = vec![None; entrants.len()];
        loop {
            // A failure can take the worker, and all lanes with it. Then the others start again.
            if let Some(finishes) = self.heat(entrants, &mut failures, rounds, &mut on_round)? {
                let mut finishes = finishes.into_iter();
                return Ok(failures
                    .into_iter()
                    .map(|failure| {
                        failure.map_or_else(|| Ok(finishes.next().expect("one for each that did not fail")), Err)
                    })
                    .collect());
            }
        }
    }

    /// The finishes of those without a failure, or `None` after noting a new one that spoilt the heat.
    fn heat(
        &mut self,
        entrants: &[Entrant],
        failures: &mut [Option<Failure>],
        rounds: u32,
        on_round: &mut impl FnMut(u32),
    ) -> Result<Option<Vec<Finish>>> {
        let overrides_clblast =
            entrants.iter().any(|entrant| matches!(entrant, Entrant::Config(config) if config.family == CLBLAST));
        let seat = |index: usize| {
            if overrides_clblast && entrants[index] == Entrant::Peer(Peer::Clblast) { Seat::Apart } else { Seat::Usual }
        };
        let mut lanes = Vec::new();
        for (index, entrant) in entrants.iter().enumerate() {
            if failures[index].is_some() {
                continue;
            }
            if let Entrant::Config(config) = entrant {
                self.announce(config)?;
            }
            match self.call::<Entry>(
                seat(index),
                &Request::Enter { entrant: entrant.clone(), problem: self.problem },
                2,
                true,
            )? {
                Ok(entry) => lanes.push((index, entry, Vec::new())),
                Err(failure) => failures[index] = Some(failure),
            }
            if !self.workers[seat(index) as usize].is_running() {
                return Ok(None);
            }
        }
        for round in 0..WARM_ROUNDS + rounds {
            // Each round begins with another entrant, so that none always follows the same one.
            for turn in 0..lanes.len() {
                let position = (turn + round as usize) % lanes.len();
                let (index, entry, samples_ms) = &mut lanes[position];
                match self.call(seat(*index), &Request::Lap { lane: entry.lane }, 1, false)? {
                    Ok(time_ms) if round >= WARM_ROUNDS => samples_ms.push(time_ms),
                    Ok(_) => {}
                    Err(failure) => {
                        failures[*index] = Some(failure);
                        return Ok(None);
                    }
                }
            }
            on_round((round + 1).saturating_sub(WARM_ROUNDS));
        }
        let finish = |(_, Entry { error, kernels, version, .. }, samples_ms)| Finish {
            timed: Timed { samples_ms, clock: Clock::Wall, error, kernels },
            version,
        };
        Ok(Some(lanes.into_iter().map(finish).collect()))
    }
}
