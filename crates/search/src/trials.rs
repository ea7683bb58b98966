//! What one search has asked and been told in one region.

use std::collections::HashMap;

use crate::Point;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Pending,
    Failed,
    /// Runs per millisecond.
    Speed(f64),
}

impl Outcome {
    /// A time that no run can take counts as a failure.
    pub(crate) fn of(time_ms: Option<f64>) -> Self {
        time_ms.map(f64::recip).filter(|speed| speed.is_normal() && *speed > 0.0).map_or(Self::Failed, Self::Speed)
    }

    pub(crate) fn speed(self) -> Option<f64> {
        match self {
            Self::Speed(speed) => Some(speed),
            Self::Pending | Self::Failed => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Trials {
    /// In order of first mention.
    all: Vec<(Point, Outcome)>,
    positions: HashMap<Point, usize>,
    tells: usize,
}

impl Trials {
    /// The latest word on a point stands.
    pub(crate) fn record(&mut self, point: Point, outcome: Outcome) {
        self.tells += usize::from(outcome != Outcome::Pending);
        match self.positions.get(&point) {
            Some(&position) => self.all[position].1 = outcome,
            None => {
                self.positions.insert(point.clone(), self.all.len());
                self.all.push((point, outcome));
            }
        }
    }

    pub(crate) fn all(&self) -> &[(Point, Outcome)] {
        &self.all
    }

    pub(crate) fn tells(&self) -> usize {
        self.tells
    }

    pub(crate) fn outcome(&self, point: &[u32]) -> Option<Outcome> {
        self.positions.get(point).map(|&position| self.all[position].1)
    }

    pub(crate) fn is_new(&self, point: &[u32]) -> bool {
        !self.positions.contains_key(point)
    }

    pub(crate) fn speeds(&self) -> impl Iterator<Item = (&Point, f64)> {
        self.all.iter().filter_map(|(point, outcome)| Some((point, outcome.speed()?)))
    }

    pub(crate) fn top_speed(&self) -> Option<f64> {
        self.speeds().map(|(_, speed)| speed).reduce(f64::max)
    }
}
