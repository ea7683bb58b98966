//! What the searches for one model, stack and problem have seen, in a form that hints and charts can read at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Clock, Origin,
    ranking::Ranking,
    statistics::{Interval, median},
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const MOST_IMPROVEMENTS: usize = 200;

/// A measurement that did not drift.
#[derive(sqlx::FromRow)]
pub(crate) struct Trial {
    pub volunteer_id: Uuid,
    pub run: Uuid,
    pub config_id: i64,
    pub is_control: bool,
    pub is_in_final: bool,
    /// An estimate if it was abandoned, and `None` if it failed.
    pub median_ms: Option<f64>,
    /// `None` unless it was checked and timed.
    pub is_by_wall_clock: Option<bool>,
}

/// Configs by their ids, each with a figure, the least first.
pub(crate) type Figures = Vec<(i64, f64)>;

pub(crate) struct SearchSummary {
    /// Over the default's in the same run, which cancels a machine's speed. Estimates are among them.
    pub relative_times: Figures,
    pub clock: Clock,
    /// Of the Configs that were checked, timed by that clock, and failed for nobody.
    pub times_ms: Figures,
    /// Of the others that failed for nobody and were abandoned as slow.
    pub estimates_ms: Figures,
}

impl SearchSummary {
    pub(crate) fn of(trials: &[Trial]) -> Self {
        let failures = || trials.iter().filter(|trial| trial.median_ms.is_none());
        let failed: HashSet<_> = failures().map(|trial| trial.config_id).collect();
        // Only a volunteer's own failure takes their hint back, so that no report can bar a Config.
        let taken_back: HashSet<_> = failures().map(|trial| (trial.config_id, trial.volunteer_id)).collect();

        // A search and its final go by different clocks, so each has its own control.
        let stretch = |trial: &Trial| (trial.volunteer_id, trial.run, trial.is_in_final);
        let mut controls = HashMap::<_, Vec<_>>::new();
        for control in trials.iter().filter(|trial| trial.is_control) {
            controls.entry(stretch(control)).or_default().extend(control.median_ms);
        }
        controls.retain(|_, times_ms| !times_ms.is_empty());
        let controls: HashMap<_, _> = controls.into_iter().map(|(key, times_ms)| (key, median(&times_ms))).collect();
        let relative_times = figures(trials, |trial| {
            let is_kept = !taken_back.contains(&(trial.config_id, trial.volunteer_id));
            Some(trial.median_ms.filter(|_| is_kept)? / controls.get(&stretch(trial))?)
        });

        let timed_by = |clock| {
            let is_fit = |trial: &Trial| {
                trial.is_by_wall_clock == Some(clock == Clock::Wall) && !failed.contains(&trial.config_id)
            };
            (clock, figures(trials, |trial| trial.median_ms.filter(|_| is_fit(trial))))
        };
        let (clock, times_ms) =
            std::cmp::max_by_key(timed_by(Clock::Events), timed_by(Clock::Wall), |(_, it)| it.len());
        let timed: HashSet<_> = times_ms.iter().map(|(config, _)| config).collect();
        let is_only_abandoned = |Trial { is_by_wall_clock, config_id, .. }: &Trial| {
            is_by_wall_clock.is_none() && !timed.contains(config_id) && !failed.contains(config_id)
        };
        let estimates_ms = figures(trials, |trial| trial.median_ms.filter(|_| is_only_abandoned(trial)));
        Self { relative_times, clock, times_ms, estimates_ms }
    }
}

/// A volunteer has one say for each Config.
fn figures(trials: &[Trial], figure: impl Fn(&Trial) -> Option<f64>) -> Figures {
    let mut says = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for trial in trials {
        if let Some(figure) = figure(trial) {
            says.entry(trial.config_id).or_default().entry(trial.volunteer_id).or_default().push(figure);
        }
    }
    let of_all =
        |volunteers: BTreeMap<_, Vec<_>>| median(&volunteers.values().map(|own| median(own)).collect::<Vec<_>>());
    let mut figures: Figures = says.into_iter().map(|(config, volunteers)| (config, of_all(volunteers))).collect();
    figures.sort_by(|one, other| one.1.total_cmp(&other.1));
    figures
}

/// A Config that was faster than all found before it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Improvement {
    pub at: DateTime<Utc>,
    pub time_ms: Interval,
}

/// The way to the entry, by the figures that the leaderboard would show for each Config.
pub(crate) fn improvements(ranking: &Ranking) -> Vec<Improvement> {
    let Some(entry) = ranking.entry().map(|winner| &winner.standing.tally) else { return Vec::new() };
    let tallies = ranking.standings().filter(|it| it.config.origin() != Origin::Own).map(|it| &it.tally);
    let mut tallies: Vec<_> = tallies.filter(|tally| tally.time_ms.median >= entry.time_ms.median).collect();
    tallies.sort_by(|one, other| {
        one.found_at.cmp(&other.found_at).then(other.time_ms.median.total_cmp(&one.time_ms.median))
    });
    let mut improvements = Vec::<Improvement>::new();
    for tally in tallies {
        if improvements.last().is_none_or(|best| tally.time_ms.median < best.time_ms.median) {
            improvements.push(Improvement { at: tally.found_at, time_ms: tally.time_ms });
        }
    }
    improvements.split_off(improvements.len().saturating_sub(MOST_IMPROVEMENTS))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Config 0 is the control.
    fn trial(volunteer: u128, config_id: i64, median_ms: f64) -> Trial {
        Trial {
            volunteer_id: Uuid::from_u128(volunteer),
            run: Uuid::nil(),
            config_id,
            is_control: config_id == 0,
            is_in_final: false,
            median_ms: Some(median_ms),
            is_by_wall_clock: Some(false),
        }
    }

    #[test]
    fn a_slow_machine_and_a_volunteer_who_repeats_themselves_weigh_like_anyone() {
        let honest = [(1, 0, 10.0), (1, 1, 5.0), (2, 0, 40.0), (2, 1, 20.0)];
        let loud = [(3, 0, 10.0), (3, 1, 30.0), (3, 1, 30.0), (3, 1, 30.0), (4, 2, 50.0)];
        let all = honest.iter().chain(&loud).map(|&(volunteer, config, time_ms)| trial(volunteer, config, time_ms));
        assert_eq!(SearchSummary::of(&all.collect::<Vec<_>>()).relative_times, [(1, 0.5), (0, 1.0)]);
    }

    #[test]
    fn charts_hold_one_clock_estimates_apart_and_nothing_that_failed() {
        let in_final = |trial| Trial { is_in_final: true, is_by_wall_clock: Some(true), ..trial };
        let summary = SearchSummary::of(&[
            trial(1, 0, 10.0),
            trial(1, 1, 5.0),
            trial(1, 2, 1.0),
            trial(1, 4, 8.0),
            Trial { is_by_wall_clock: None, ..trial(1, 3, 90.0) },
            in_final(trial(1, 0, 12.0)),
            in_final(trial(1, 1, 6.0)),
            Trial { median_ms: None, is_by_wall_clock: None, ..in_final(trial(1, 2, 0.0)) },
        ]);
        assert_eq!((summary.clock, summary.times_ms), (Clock::Events, vec![(1, 5.0), (4, 8.0), (0, 10.0)]));
        assert_eq!(summary.relative_times, [(1, 0.5), (4, 0.8), (0, 1.0), (3, 9.0)]);
        assert_eq!(summary.estimates_ms, [(3, 90.0)]);
    }
}
