//! What the searches for one model and problem have seen, in a form that hints and charts can read at once.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use gemmcrowd_core::statistics::{Interval, median};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const MOST_IMPROVEMENTS: usize = 200;

/// A measurement that has a time and did not drift.
#[derive(sqlx::FromRow)]
pub(crate) struct Trial {
    pub volunteer_id: Uuid,
    pub run: Uuid,
    pub config_id: i64,
    pub is_control: bool,
    pub measured_at: DateTime<Utc>,
    pub median_ms: f64,
    /// Absent for a candidate that was abandoned, and so not checked.
    pub low_ms: Option<f64>,
    pub high_ms: Option<f64>,
}

/// A checked measurement that was faster than all before it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Improvement {
    pub at: DateTime<Utc>,
    pub time_ms: Interval,
}

/// The three lists have an item for each Config, the fastest by relative time first.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct SearchSummary {
    pub config_ids: Vec<i64>,
    /// Over the default's in the same run, which cancels a machine's clocks.
    pub relative_times: Vec<f64>,
    pub times_ms: Vec<f64>,
    pub improvements: Vec<Improvement>,
}

impl SearchSummary {
    /// A volunteer has one say for each Config. Nothing depends on the order of `trials`.
    pub(crate) fn of(mut trials: Vec<Trial>) -> Self {
        let mut controls = HashMap::<_, Vec<_>>::new();
        for control in trials.iter().filter(|trial| trial.is_control) {
            controls.entry((control.volunteer_id, control.run)).or_default().push(control.median_ms);
        }
        let controls: HashMap<_, _> = controls.into_iter().map(|(run, times_ms)| (run, median(&times_ms))).collect();
        let improvements = improvements(&mut trials);

        let scored = |trial: &Trial| {
            let relative = trial.median_ms / controls.get(&(trial.volunteer_id, trial.run))?;
            Some((trial.config_id, trial.volunteer_id, [relative, trial.median_ms]))
        };
        let mut scores: Vec<_> = trials.iter().filter_map(scored).collect();
        scores.sort_unstable_by_key(|(config, volunteer, _)| (*config, *volunteer));
        let summary = |of_config: &[(i64, Uuid, [f64; 2])]| {
            let says = of_config.chunk_by(|one, other| one.1 == other.1);
            let says: Vec<_> =
                says.map(|own| medians(&own.iter().map(|(.., score)| *score).collect::<Vec<_>>())).collect();
            let [relative, time_ms] = medians(&says);
            (of_config[0].0, relative, time_ms)
        };
        let mut configs: Vec<_> = scores.chunk_by(|one, other| one.0 == other.0).map(summary).collect();
        configs.sort_by(|one, other| one.1.total_cmp(&other.1));
        let (config_ids, relative_times, times_ms) = configs.into_iter().collect();
        Self { config_ids, relative_times, times_ms, improvements }
    }
}

fn medians(pairs: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|side| median(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>()))
}

fn improvements(trials: &mut [Trial]) -> Vec<Improvement> {
    trials.sort_unstable_by(|one, other| {
        one.measured_at.cmp(&other.measured_at).then(one.median_ms.total_cmp(&other.median_ms))
    });
    let mut improvements = Vec::<Improvement>::new();
    for trial in trials {
        if let (Some(low), Some(high)) = (trial.low_ms, trial.high_ms)
            && improvements.last().is_none_or(|best| trial.median_ms < best.time_ms.median)
        {
            improvements
                .push(Improvement { at: trial.measured_at, time_ms: Interval { median: trial.median_ms, low, high } });
        }
    }
    improvements.split_off(improvements.len().saturating_sub(MOST_IMPROVEMENTS))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Config 0 is the control. Configs are measured in the order of their numbers.
    fn trial(volunteer: u128, config_id: i64, median_ms: f64) -> Trial {
        Trial {
            volunteer_id: Uuid::from_u128(volunteer),
            run: Uuid::nil(),
            config_id,
            is_control: config_id == 0,
            measured_at: DateTime::UNIX_EPOCH + chrono::TimeDelta::seconds(config_id),
            median_ms,
            low_ms: Some(median_ms),
            high_ms: Some(median_ms),
        }
    }

    #[test]
    fn a_slow_machine_and_a_volunteer_who_repeats_themselves_weigh_like_anyone() {
        let honest = [(1, 0, 10.0), (1, 1, 5.0), (2, 0, 40.0), (2, 1, 20.0)];
        let loud = [(3, 0, 10.0), (3, 1, 30.0), (3, 1, 30.0), (3, 1, 30.0), (4, 2, 50.0)];
        let all = honest.iter().chain(&loud).map(|&(volunteer, config, time_ms)| trial(volunteer, config, time_ms));
        let summary = SearchSummary::of(all.collect());
        assert_eq!((summary.config_ids, summary.relative_times), (vec![1, 0], vec![0.5, 1.0]));
        assert_eq!(summary.improvements.iter().map(|record| record.time_ms.median).collect::<Vec<_>>(), [10.0, 5.0]);
    }
}
