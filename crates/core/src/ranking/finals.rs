//! Measurements, put together into the finals that can rank.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::TIE;
use crate::{Config, Measurement, Outcome, Purpose, SearchExtent, statistics::Interval};

/// How a Config did in one final.
#[derive(Debug, Clone, PartialEq)]
pub struct FinalResult {
    pub id: Uuid,
    pub machine: Uuid,
    pub driver: String,
    pub final_id: Uuid,
    pub measured_at: DateTime<Utc>,
    pub config: Arc<Config>,
    pub is_control: bool,
    pub drifted: bool,
    pub search: Option<SearchExtent>,
    /// `None` if it failed.
    pub time_ms: Option<Interval>,
}

impl FinalResult {
    /// `None` unless it was timed or failed in a final.
    pub fn of(measurement: &Measurement, machine: Uuid, driver: &str) -> Option<Self> {
        let final_id = measurement.final_id?;
        let time_ms = match &measurement.outcome {
            Outcome::Timed(timed) if !timed.samples_ms.is_empty() => Some(Interval::of(&timed.samples_ms)),
            Outcome::Failed(_) => None,
            _ => return None,
        };
        Some(Self {
            id: measurement.id,
            machine,
            driver: driver.to_owned(),
            final_id,
            measured_at: measurement.measured_at,
            config: measurement.config.clone().into(),
            is_control: measurement.purpose == Purpose::Control,
            drifted: measurement.drifted,
            search: measurement.search,
            time_ms,
        })
    }

    pub(super) fn median_ms(&self) -> Option<f64> {
        self.time_ms.map(|time_ms| time_ms.median)
    }

    /// A key that sorts by time.
    pub(super) fn moment(&self) -> (DateTime<Utc>, Uuid) {
        (self.measured_at, self.id)
    }
}

/// A final whose default was timed, and held steady.
#[derive(Debug)]
pub struct Final<'a> {
    pub control: &'a FinalResult,
    pub control_ms: f64,
    /// The others, timed or failed.
    pub finalists: Vec<&'a FinalResult>,
}

impl<'a> Final<'a> {
    pub fn results(&self) -> impl Iterator<Item = &'a FinalResult> {
        [self.control].into_iter().chain(self.finalists.iter().copied())
    }

    /// Whether its fastest is within [`TIE`] of the default, or within their noise.
    pub fn ties_default(&self) -> bool {
        let times = self.fastest().time_ms.zip(self.control.time_ms);
        times.is_none_or(|(fastest, control)| control.median <= TIE * fastest.median || fastest.overlaps(&control))
    }

    pub fn fastest(&self) -> &'a FinalResult {
        fastest(self.results()).map_or(self.control, |(result, _)| result)
    }
}

fn fastest<'a>(results: impl Iterator<Item = &'a FinalResult>) -> Option<(&'a FinalResult, f64)> {
    let timed = results.filter_map(|result| Some((result, result.median_ms()?)));
    timed.min_by(|one, other| one.1.total_cmp(&other.1).then(one.0.id.cmp(&other.0.id)))
}

/// Of one volunteer's results for one problem.
pub fn finals(results: &[FinalResult]) -> Vec<Final<'_>> {
    let mut by_final = BTreeMap::<_, Vec<_>>::new();
    for result in results.iter().filter(|result| !result.drifted) {
        by_final.entry((result.machine, &result.driver, result.final_id)).or_default().push(result);
    }
    let mut finals = Vec::new();
    for mut finalists in by_final.into_values() {
        // With several timings of the default, the fastest is used, which gives the lowest gains.
        if let Some((control, control_ms)) = fastest(finalists.iter().copied().filter(|result| result.is_control)) {
            finalists.retain(|result| !result.is_control && result.config != control.config);
            finals.push(Final { control, control_ms, finalists });
        }
    }
    finals
}
