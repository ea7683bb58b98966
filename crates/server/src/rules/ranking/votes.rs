//! One vote for each volunteer and Config, however many machines and finals they have.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config,
    protocol::AGREEMENT,
    statistics::{Interval, median},
};
use uuid::Uuid;

use super::{Showing, controls};

/// Machines of one model differ in clocks and cooling, but not by more than this factor.
const PLAUSIBLE_SPREAD: f64 = 2.0;

#[derive(Debug, Clone)]
pub(super) struct Vote {
    pub volunteer: Uuid,
    pub is_trusted: bool,
    pub gain: f64,
    pub time_ms: Interval,
    pub machines: usize,
    pub result: Uuid,
    pub measured_at: DateTime<Utc>,
}

#[derive(Debug, Default)]
pub(super) struct Ballot {
    /// By rising gain.
    pub votes: Vec<Vote>,
    /// Volunteers on all of whose machines it failed.
    pub failures: usize,
    pub failed_for_trusted: bool,
}

pub(super) fn ballots(showings: &[Showing]) -> BTreeMap<&Arc<Config>, Ballot> {
    let mut oldest_first: Vec<_> = showings.iter().collect();
    oldest_first.sort_by_key(|showing| (showing.measured_at, showing.result));
    // Later items replace earlier ones in both maps.
    let drivers: BTreeMap<_, _> =
        oldest_first.iter().map(|showing| ((showing.volunteer, showing.machine), &showing.driver)).collect();
    let mut latest = BTreeMap::<_, BTreeMap<_, _>>::new();
    for showing in
        oldest_first.into_iter().filter(|showing| *drivers[&(showing.volunteer, showing.machine)] == showing.driver)
    {
        latest
            .entry((&showing.config, showing.volunteer, showing.is_trusted))
            .or_default()
            .insert(showing.machine, showing);
    }

    let (factors, mut ballots) = (controls::factors(showings), BTreeMap::<_, Ballot>::new());
    for ((config, volunteer, is_trusted), machines) in latest {
        let as_vote = |showing: &&Showing| {
            let (gain, time_ms) = showing.score?;
            Some(Vote {
                volunteer,
                is_trusted,
                gain: gain * factors[&showing.control],
                time_ms,
                machines: 1,
                result: showing.result,
                measured_at: showing.measured_at,
            })
        };
        let own: Vec<_> = machines.values().filter_map(as_vote).collect();
        let ballot = ballots.entry(config).or_default();
        if own.is_empty() {
            ballot.failures += 1;
            ballot.failed_for_trusted |= is_trusted;
        } else {
            ballot.votes.push(middle(&own.iter().collect::<Vec<_>>()));
        }
    }
    ballots.values_mut().for_each(|ballot| ballot.votes.sort_by(|one, other| one.gain.total_cmp(&other.gain)));
    ballots
}

/// The medians of `votes`, which must not be empty, under the name of the one in the middle by speed.
pub(super) fn middle(votes: &[&Vote]) -> Vote {
    let median_of = |figure: fn(&Vote) -> f64| median(&votes.iter().map(|vote| figure(vote)).collect::<Vec<_>>());
    Vote {
        gain: median_of(|vote| vote.gain),
        time_ms: Interval {
            median: median_of(|vote| vote.time_ms.median),
            low: median_of(|vote| vote.time_ms.low),
            high: median_of(|vote| vote.time_ms.high),
        },
        machines: votes.iter().map(|vote| vote.machines).sum(),
        ..in_the_middle(votes).clone()
    }
}

/// The largest group of votes that agree in gain, less those whose speed no such machine can have.
/// Of equal groups the most cautious wins.
pub(super) fn agreeing(votes: &[Vote]) -> Vec<&Vote> {
    let group_from = |start: usize| {
        let mut group: Vec<_> =
            votes[start..].iter().take_while(|vote| vote.gain <= AGREEMENT * votes[start].gain).collect();
        // A real vote and not a mean of two, which a liar could pull along.
        let usual_ms = in_the_middle(&group).time_ms.median;
        group.retain(|vote| (usual_ms / PLAUSIBLE_SPREAD..=usual_ms * PLAUSIBLE_SPREAD).contains(&vote.time_ms.median));
        group
    };
    (0..votes.len()).rev().map(group_from).max_by_key(Vec::len).unwrap_or_default()
}

/// By speed. Of two in the middle, the slower.
fn in_the_middle<'a>(votes: &[&'a Vote]) -> &'a Vote {
    let mut by_time = votes.to_vec();
    by_time
        .sort_by(|one, other| one.time_ms.median.total_cmp(&other.time_ms.median).then(one.result.cmp(&other.result)));
    by_time[votes.len() / 2]
}
