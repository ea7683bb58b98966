//! One vote for each Config, however many machines and finals a volunteer has.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    TIE,
    finals::{Final, Showing},
};
use crate::{Config, Origin, SearchExtent, statistics::Interval};

#[derive(Debug, Clone, PartialEq)]
pub struct Vote {
    pub volunteer: Uuid,
    pub is_trusted: bool,
    pub config: Arc<Config>,
    /// Those that timed it or, if it failed on all, those.
    pub machines: Vec<Uuid>,
    /// The measurement of the machine in the middle, from which the fields below come.
    pub result: Uuid,
    pub measured_at: DateTime<Utc>,
    /// `None` if it failed.
    pub time_ms: Option<Interval>,
    /// The default, as that machine and release had it.
    pub control: Arc<Config>,
    pub control_ms: f64,
    /// When the volunteer first had it in a final.
    pub first_at: DateTime<Utc>,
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

/// A showing with the final that it was in.
type Placed<'a> = (&'a Showing, &'a Final<'a>);

/// From one volunteer's finals for one model, stack and problem.
pub fn votes(finals: &[Final], volunteer: Uuid, is_trusted: bool) -> Vec<Vote> {
    let finals = under_latest_drivers(finals);
    let mut by_config = BTreeMap::<_, Vec<Placed>>::new();
    for held in &finals {
        held.showings().for_each(|showing| by_config.entry(&showing.config).or_default().push((showing, held)));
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

/// Each machine speaks with its latest showing, and the one in the middle by gain speaks for all.
fn vote(mut placed: Vec<Placed>, volunteer: Uuid, is_trusted: bool) -> Vote {
    placed.sort_by_key(|(showing, _)| showing.moment());
    let first_at = placed[0].0.measured_at;
    let latest: BTreeMap<_, _> = placed.into_iter().map(|placed| (placed.0.machine, placed)).collect();
    let (mut timed, failed): (Vec<_>, Vec<_>) =
        latest.into_values().partition(|(showing, _)| showing.time_ms.is_some());
    let gain = |(showing, held): &Placed| showing.median_ms().map_or(0.0, |time_ms| held.control_ms / time_ms);
    timed.sort_by(|one, other| gain(one).total_cmp(&gain(other)));

    let speakers = if timed.is_empty() { failed } else { timed };
    let (showing, held) = speakers[(speakers.len() - 1) / 2];
    Vote {
        volunteer,
        is_trusted,
        config: showing.config.clone(),
        machines: speakers.iter().map(|(showing, _)| showing.machine).collect(),
        result: showing.result,
        measured_at: showing.measured_at,
        time_ms: showing.time_ms,
        control: held.control.config.clone(),
        control_ms: held.control_ms,
        first_at,
        is_baseline: false,
    }
}
