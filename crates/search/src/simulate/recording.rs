//! A recorded space, as a region that a search can run on.

use std::{collections::HashMap, sync::Arc};

use fastrand::Rng;
use gemmcrowd_core::{Config, Invalid, Parameter, Region, Space, invalid};

use crate::Point;

/// A search finds recorded points by trying combinations of values, so at least one in so many must be recorded.
const SPARSEST: f64 = 1e5;

/// Configurations of one kernel, as measured on one device.
#[derive(Debug, Clone, PartialEq)]
pub struct Recording {
    pub parameters: Vec<String>,
    pub trials: Vec<Recorded>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Recorded {
    /// How the report names it.
    pub key: String,
    /// One for each parameter.
    pub values: Vec<u32>,
    /// Its true time, by which a choice is scored; `None` if it failed.
    pub time_ms: Option<f64>,
    /// An evaluation sees one of these, or the true time if there are none.
    pub samples_ms: Vec<f64>,
}

impl Recorded {
    /// What one evaluation sees, or `None` for a failure.
    pub(super) fn draw_sample(&self, rng: &mut Rng) -> Option<f64> {
        let time_ms = self.time_ms?;
        Some(rng.choice(&self.samples_ms).copied().unwrap_or(time_ms))
    }
}

pub(super) struct Replay<'a> {
    trials: &'a [Recorded],
    space: Space,
    positions: Arc<HashMap<Point, usize>>,
    best_ms: f64,
}

impl<'a> Replay<'a> {
    pub(super) fn new(recording: &'a Recording) -> Result<Self, Invalid> {
        recording.validate()?;
        let trials = recording.trials.as_slice();
        let best_ms = trials.iter().filter_map(|trial| trial.time_ms).reduce(f64::min);
        let best_ms = best_ms.ok_or_else(|| invalid!("the recorded space holds no configuration that ran"))?;
        let parameters: Vec<_> = (0..recording.parameters.len()).map(|axis| recording.parameter(axis)).collect();
        let combinations: f64 = parameters.iter().map(|parameter| parameter.values.len() as f64).product();
        if combinations > SPARSEST * trials.len() as f64 {
            let count = trials.len();
            return Err(invalid!("{count} configurations of {combinations:.1e} combinations are too few to search"));
        }
        let positions = trials.iter().enumerate().map(|(position, trial)| (trial.values.clone(), position)).collect();
        let space = Space::new("recorded", parameters);
        Ok(Self { trials, space, positions: Arc::new(positions), best_ms })
    }

    /// It has no starts, so a search begins knowing nothing.
    pub(super) fn region(&self) -> Region {
        let positions = Arc::clone(&self.positions);
        let axis = |name: &str| self.space.parameters.iter().position(|parameter| parameter.name == name);
        let tiling: Option<Vec<_>> = ["MWG", "NWG", "MDIMC", "NDIMC"].into_iter().map(axis).collect();
        let traits = move |point: &[u32]| tiling.as_ref().map_or_else(Vec::new, |axes| xgemm_traits(axes, point));
        Region {
            space: self.space.clone(),
            admits: Box::new(move |point| positions.contains_key(point)),
            traits: Box::new(traits),
            starts: Vec::new(),
        }
    }

    pub(super) fn trial(&self, config: &Config) -> &'a Recorded {
        let point = self.space.point(config).expect("a search keeps to its region");
        &self.trials[self.positions[&point]]
    }

    /// Its true speed over the best one's.
    pub(super) fn share(&self, trial: &Recorded) -> f64 {
        trial.time_ms.map_or(0.0, |time_ms| self.best_ms / time_ms)
    }

    /// Another device's times, as Configs of this space. A parameter that is fixed here may be missing there.
    pub(super) fn translate(&self, other: &Recording) -> Result<Vec<(Arc<Config>, f64)>, Invalid> {
        other.validate()?;
        let mut axes_there = Vec::new();
        for parameter in &self.space.parameters {
            let axis = other.parameters.iter().position(|name| *name == parameter.name);
            if axis.is_none() && parameter.values.len() > 1 {
                return Err(invalid!("the hints lack the parameter {}", parameter.name));
            }
            axes_there.push(axis);
        }
        let mut times_ms = Vec::new();
        for trial in &other.trials {
            let Some(time_ms) = trial.time_ms else { continue };
            let mut point = Point::new();
            for (parameter, axis) in self.space.parameters.iter().zip(&axes_there) {
                point.push(axis.map_or(parameter.values[0], |axis| trial.values[axis]));
            }
            times_ms.push((self.space.config(&point).into(), time_ms));
        }
        Ok(times_ms)
    }
}

impl Recording {
    /// With the values that occur in the trials.
    fn parameter(&self, axis: usize) -> Parameter {
        let mut values: Vec<_> = self.trials.iter().map(|trial| trial.values[axis]).collect();
        values.sort_unstable();
        values.dedup();
        Parameter { name: self.parameters[axis].clone(), values }
    }

    fn validate(&self) -> Result<(), Invalid> {
        let names = &self.parameters;
        if let Some(twice) = (0..names.len()).find(|&axis| names[..axis].contains(&names[axis])) {
            return Err(invalid!("the parameter {} is named twice", names[twice]));
        }
        for trial in &self.trials {
            if trial.values.len() != names.len() {
                return Err(invalid!(
                    "{:?} has {} values for {} parameters",
                    trial.key,
                    trial.values.len(),
                    names.len()
                ));
            }
            if trial.time_ms.iter().chain(&trial.samples_ms).any(|time_ms| !time_ms.is_finite() || *time_ms <= 0.0) {
                return Err(invalid!("{:?} has a time that is not finite and positive", trial.key));
            }
        }
        Ok(())
    }
}

/// For CLBlast's Xgemm: a work-item's rows, columns and outputs, and a work-group's items and outputs.
fn xgemm_traits(axes: &[usize], point: &[u32]) -> Vec<f64> {
    let [tile_m, tile_n, items_m, items_n] = std::array::from_fn(|position| f64::from(point[axes[position]]));
    let (rows, columns) = (tile_m / items_m, tile_n / items_n);
    vec![rows, columns, rows * columns, items_m * items_n, tile_m * tile_n]
}
