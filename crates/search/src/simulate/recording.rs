//! A recorded space, dressed as a region.

use std::{collections::HashMap, sync::Arc};

use gemmcrowd_core::{Config, Invalid, Parameter, Region, Space, invalid};

use crate::Point;

/// A search finds recorded points by trying combinations of values, so at least one in so many must be recorded.
const SPARSEST: f64 = 1e5;

/// Configurations of one kernel, as measured on one device.
#[derive(Debug, Clone, PartialEq)]
pub struct Recording {
    pub parameters: Vec<String>,
    pub entries: Vec<Recorded>,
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

pub(super) struct Replay<'a> {
    entries: &'a [Recorded],
    space: Space,
    positions: Arc<HashMap<Point, usize>>,
    best_ms: f64,
}

impl<'a> Replay<'a> {
    pub(super) fn new(recording: &'a Recording) -> Result<Self, Invalid> {
        recording.validate()?;
        let entries = recording.entries.as_slice();
        let best_ms = entries.iter().filter_map(|entry| entry.time_ms).reduce(f64::min);
        let best_ms = best_ms.ok_or_else(|| invalid!("the recorded space holds no configuration that ran"))?;
        let parameter = |(axis, name): (usize, &String)| {
            let mut values: Vec<_> = entries.iter().map(|entry| entry.values[axis]).collect();
            values.sort_unstable();
            values.dedup();
            Parameter { name: name.clone(), values }
        };
        let parameters: Vec<_> = recording.parameters.iter().enumerate().map(parameter).collect();
        let combinations: f64 = parameters.iter().map(|parameter| parameter.values.len() as f64).product();
        if combinations > SPARSEST * entries.len() as f64 {
            let count = entries.len();
            return Err(invalid!("{count} configurations of {combinations:.1e} combinations are too few to search"));
        }
        let positions = entries.iter().enumerate().map(|(position, entry)| (entry.values.clone(), position)).collect();
        let space = Space { family: "recorded".into(), revision: 1, parameters };
        Ok(Self { entries, space, positions: Arc::new(positions), best_ms })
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

    pub(super) fn entry(&self, config: &Config) -> &'a Recorded {
        let point = self.space.point(config).expect("a search keeps to its region");
        &self.entries[self.positions[&point]]
    }

    /// Its true speed over the best one's.
    pub(super) fn share(&self, entry: &Recorded) -> f64 {
        entry.time_ms.map_or(0.0, |time_ms| self.best_ms / time_ms)
    }

    /// Another device's times, as Configs of this space. A parameter that is fixed here may be missing there.
    pub(super) fn translate(&self, other: &Recording) -> Result<Vec<(Arc<Config>, f64)>, Invalid> {
        other.validate()?;
        let axis = |parameter: &Parameter| match other.parameters.iter().position(|name| *name == parameter.name) {
            None if parameter.values.len() > 1 => Err(invalid!("the hints lack the parameter {}", parameter.name)),
            axis => Ok(axis),
        };
        let axes = self.space.parameters.iter().map(axis).collect::<Result<Vec<_>, _>>()?;
        let translate = |entry: &Recorded| {
            let value = |(axis, own): (&Option<usize>, &Parameter)| axis.map_or(own.values[0], |at| entry.values[at]);
            let point: Point = axes.iter().zip(&self.space.parameters).map(value).collect();
            Some((self.space.config(&point).into(), entry.time_ms?))
        };
        Ok(other.entries.iter().filter_map(translate).collect())
    }
}

impl Recording {
    fn validate(&self) -> Result<(), Invalid> {
        let names = &self.parameters;
        if let Some(twice) = (0..names.len()).find(|&axis| names[..axis].contains(&names[axis])) {
            return Err(invalid!("the parameter {} is named twice", names[twice]));
        }
        for entry in &self.entries {
            if entry.values.len() != names.len() {
                return Err(invalid!(
                    "{:?} has {} values for {} parameters",
                    entry.key,
                    entry.values.len(),
                    names.len()
                ));
            }
            if entry.time_ms.iter().chain(&entry.samples_ms).any(|time_ms| !time_ms.is_finite() || *time_ms <= 0.0) {
                return Err(invalid!("{:?} has a time that is not finite and positive", entry.key));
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
