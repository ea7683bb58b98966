//! What one search has asked and been told in one region.

use std::collections::HashMap;

use crate::Point;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TrialState {
    Pending,
    Failed,
    /// Runs per millisecond.
    Speed(f64),
}

impl TrialState {
    /// A time that no run can take counts as a failure.
    pub(crate) fn of(time_ms: Option<f64>) -> Self {
        match time_ms.map(f64::recip) {
            Some(speed) if speed.is_normal() && speed > 0.0 => Self::Speed(speed),
            _ => Self::Failed,
        }
    }

    pub(crate) fn speed(self) -> Option<f64> {
        match self {
            Self::Speed(speed) => Some(speed),
            Self::Pending | Self::Failed => None,
        }
    }
}

pub(crate) struct Trial {
    pub(crate) point: Point,
    pub(crate) state: TrialState,
}

#[derive(Default)]
pub(crate) struct Trials {
    /// In order of first mention.
    all: Vec<Trial>,
    positions: HashMap<Point, usize>,
    tells: usize,
}

impl Trials {
    /// Replaces the state of a point that was recorded before.
    pub(crate) fn record(&mut self, point: Point, state: TrialState) {
        self.tells += usize::from(state != TrialState::Pending);
        match self.positions.get(&point) {
            Some(&position) => self.all[position].state = state,
            None => {
                self.positions.insert(point.clone(), self.all.len());
                self.all.push(Trial { point, state });
            }
        }
    }

    pub(crate) fn all(&self) -> &[Trial] {
        &self.all
    }

    pub(crate) fn tells(&self) -> usize {
        self.tells
    }

    /// Asking and telling are one event each.
    pub(crate) fn events(&self) -> usize {
        self.all.len() + self.tells
    }

    pub(crate) fn state(&self, point: &[u32]) -> Option<TrialState> {
        self.positions.get(point).map(|&position| self.all[position].state)
    }

    pub(crate) fn is_new(&self, point: &[u32]) -> bool {
        !self.positions.contains_key(point)
    }

    pub(crate) fn speeds(&self) -> impl Iterator<Item = f64> {
        self.all.iter().filter_map(|trial| trial.state.speed())
    }

    pub(crate) fn top_speed(&self) -> Option<f64> {
        self.speeds().reduce(f64::max)
    }
}
