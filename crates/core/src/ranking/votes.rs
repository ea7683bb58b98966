//! One vote for each Config, however many machines and finals a volunteer has.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    TIE,
    finals::{Final, FinalResult},
};
use crate::{Config, Origin, SearchExtent, statistics::Interval};

#[derive(Debug, Clone, PartialEq)]
pub struct Vote {
    pub volunteer: Uuid,
    pub is_trusted: bool,
    pub config: Arc<Config>,
    /// Those that timed it or, if it failed on all, those.
    pub machines: Vec<Uuid>,
    /// The measurement of the machine with the median gain, from which the fields below come.
    pub result: Uuid,
    pub measured_at: DateTime<Utc>,
    /// `None` if it failed.
    pub time_ms: Option<Interval>,
    /// The default, as that machine and release had it.
    pub control: Arc<Config>,
    pub control_ms: f64,
    /// It is the default, and was only timed to compare others with: the volunteer beat it, or did not search.
    pub is_baseline: bool,
}

impl Vote {
    /// Over its own control.
    pub fn gain(&self) -> Option<f64> {
        self.time_ms.map(|time_ms| self.control_ms / time_ms.median)
    }

    pub fn is_for_its_control(&self) -> bool {
        self.config == self.control
    }
}

/// A result with the final that it was in.
type Placed<'a> = (&'a FinalResult, &'a Final<'a>);

/// From one volunteer's finals for one model, stack and problem.
pub fn votes(finals: &[Final], volunteer: Uuid, is_trusted: bool) -> Vec<Vote> {
    let finals = under_latest_drivers(finals);
    let mut by_config = BTreeMap::<_, Vec<Placed>>::new();
    for held in &finals {
        held.results().for_each(|result| by_config.entry(&result.config).or_default().push((result, held)));
    }
    let mut votes: Vec<_> = by_config.into_values().map(|placed| vote(placed, volunteer, is_trusted)).collect();

    let is_better = |vote: &Vote| vote.config.origin() != Origin::Own && vote.gain().is_some_and(|gain| gain > TIE);
    let backs_the_default = finals.iter().any(|held| follows_a_search(held)) && !votes.iter().any(is_better);
    for vote in &mut votes {
        vote.is_baseline = vote.is_for_its_control() && !backs_the_default;
    }
    votes
}

/// A search of CLBlast's kernels, or of a researcher's, says nothing about how good our default is.
fn follows_a_search(held: &Final) -> bool {
    held.control.search != Some(SearchExtent::Skipped)
        && held.finalists.iter().all(|finalist| finalist.config.origin() == Origin::BuiltIn)
}

fn under_latest_drivers<'a>(finals: &'a [Final<'a>]) -> Vec<&'a Final<'a>> {
    let mut oldest_first: Vec<_> = finals.iter().collect();
    oldest_first.sort_by_key(|held| held.control.moment());
    // A later final replaces an earlier one in the map.
    let drivers: BTreeMap<_, _> =
        oldest_first.iter().map(|held| (held.control.machine, &held.control.driver)).collect();
    oldest_first.retain(|held| *drivers[&held.control.machine] == held.control.driver);
    oldest_first
}

/// Takes each machine's latest result, and of those the one with the median gain.
fn vote(mut placed: Vec<Placed>, volunteer: Uuid, is_trusted: bool) -> Vote {
    placed.sort_by_key(|(result, _)| result.moment());
    let latest: BTreeMap<_, _> = placed.into_iter().map(|placed| (placed.0.machine, placed)).collect();
    let (mut timed, failed): (Vec<_>, Vec<_>) = latest.into_values().partition(|(result, _)| result.time_ms.is_some());
    let gain = |(result, held): &Placed| result.median_ms().map_or(0.0, |time_ms| held.control_ms / time_ms);
    timed.sort_by(|one, other| gain(one).total_cmp(&gain(other)));

    let counted = if timed.is_empty() { failed } else { timed };
    let (result, held) = counted[(counted.len() - 1) / 2];
    Vote {
        volunteer,
        is_trusted,
        config: result.config.clone(),
        machines: counted.iter().map(|(result, _)| result.machine).collect(),
        result: result.id,
        measured_at: result.measured_at,
        time_ms: result.time_ms,
        control: held.control.config.clone(),
        control_ms: held.control_ms,
        is_baseline: false,
    }
}
