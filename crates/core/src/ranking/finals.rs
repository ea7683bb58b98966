//! Measurements, put together into the finals that can rank.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{Config, Measurement, Outcome, Purpose, SearchExtent, statistics::Interval};

/// How a Config did in one final.
#[derive(Debug, Clone, PartialEq)]
pub struct Showing {
    pub result: Uuid,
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

impl Showing {
    /// `None` unless it was timed or failed in a final.
    pub fn of(measurement: &Measurement, machine: Uuid, driver: &str) -> Option<Self> {
        let final_id = measurement.final_id?;
        let time_ms = match &measurement.outcome {
            Outcome::Timed(timed) if !timed.samples_ms.is_empty() => Some(Interval::of(&timed.samples_ms)),
            Outcome::Failed(_) => None,
            _ => return None,
        };
        Some(Self {
            result: measurement.id,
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

    /// Later is greater.
    pub(super) fn moment(&self) -> (DateTime<Utc>, Uuid) {
        (self.measured_at, self.result)
    }
}

/// A final whose default was timed, and held steady.
#[derive(Debug)]
pub struct Final<'a> {
    pub control: &'a Showing,
    pub control_ms: f64,
    /// The others, timed or failed.
    pub finalists: Vec<&'a Showing>,
}

impl<'a> Final<'a> {
    pub fn showings(&self) -> impl Iterator<Item = &'a Showing> {
        [self.control].into_iter().chain(self.finalists.iter().copied())
    }

    pub fn fastest(&self) -> &'a Showing {
        fastest(self.showings()).map_or(self.control, |(showing, _)| showing)
    }
}

fn fastest<'a>(showings: impl Iterator<Item = &'a Showing>) -> Option<(&'a Showing, f64)> {
    let timed = showings.filter_map(|showing| Some((showing, showing.median_ms()?)));
    timed.min_by(|one, other| one.1.total_cmp(&other.1).then(one.0.result.cmp(&other.0.result)))
}

/// Of one volunteer's showings for one problem.
pub fn finals(showings: &[Showing]) -> Vec<Final<'_>> {
    let mut by_final = BTreeMap::<_, Vec<_>>::new();
    for showing in showings.iter().filter(|showing| !showing.drifted) {
        by_final.entry((showing.machine, &showing.driver, showing.final_id)).or_default().push(showing);
    }
    let mut finals = Vec::new();
    for mut finalists in by_final.into_values() {
        // Of several controls, the fastest flatters the others least.
        if let Some((control, control_ms)) = fastest(finalists.iter().copied().filter(|showing| showing.is_control)) {
            finalists.retain(|showing| !showing.is_control && showing.config != control.config);
            finals.push(Final { control, control_ms, finalists });
        }
    }
    finals
}
