//! `tuned.json`: the best Config for each device, driver and problem that was tuned.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use gemmcrowd_core::{Config, DeviceRecord, Problem, Speeds, Transpose};
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT: u32 = 1;

/// Where the client keeps its state.
pub fn default_home() -> Option<PathBuf> {
    let chosen = env::var_os("GEMMCROWD_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(directories::ProjectDirs::from("", "", "gemmcrowd")?.data_local_dir().to_owned()))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TunedTable {
    format: u32,
    entries: Vec<Slot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Slot {
    Known(TunedEntry),
    /// A later client shares the file with programs that were built before it.
    Unknown(serde_json::Value),
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TunedEntry {
    pub device: String,
    pub architecture: Option<String>,
    pub compute_units: u32,
    /// A kernel that was right under one driver is not known to be right under another.
    pub driver: String,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    pub gflops: f64,
}

impl TunedEntry {
    pub fn new(device: &DeviceRecord, problem: Problem, config: Config, gflops: f64) -> Self {
        let DeviceRecord { name, architecture, compute_units, driver, .. } = device.clone();
        Self { device: name, architecture, compute_units, driver, problem, config, gflops }
    }

    fn is_for(&self, device: &DeviceRecord) -> bool {
        (&self.device, &self.architecture, self.compute_units, &self.driver)
            == (&device.name, &device.architecture, device.compute_units, &device.driver)
    }
}

impl Default for TunedTable {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl TunedTable {
    pub const FILE: &str = "tuned.json";

    pub fn new(entries: Vec<TunedEntry>) -> Self {
        Self { format: FORMAT, entries: entries.into_iter().map(Slot::Known).collect() }
    }

    pub fn entries(&self) -> impl Iterator<Item = &TunedEntry> {
        self.entries.iter().filter_map(|slot| if let Slot::Known(entry) = slot { Some(entry) } else { None })
    }

    pub fn speeds(&self, device: &DeviceRecord) -> Speeds {
        Speeds::of(self.entries().filter(|entry| entry.is_for(device)).map(|entry| (entry.problem, entry.gflops)))
    }

    /// Every other device's and problem's entries stay.
    pub fn replace(&mut self, device: &DeviceRecord, problem: &Problem, winners: impl Iterator<Item = TunedEntry>) {
        let is_outdated = |entry: &TunedEntry| entry.is_for(device) && entry.problem == *problem;
        self.entries.retain(|slot| !matches!(slot, Slot::Known(entry) if is_outdated(entry)));
        self.entries.extend(winners.map(Slot::Known));
    }

    pub fn is_newer(path: &Path) -> bool {
        let version = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        version.is_some_and(|Version { format }| format > FORMAT)
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Table(format!("cannot read {}: {cause}", path.display()));
        let bytes = fs::read(path).map_err(|error| unreadable(&error))?;
        match serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))? {
            Version { format: FORMAT } => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error)),
            Version { format } => Err(unreadable(&format!("its format {format} needs a newer release"))),
        }
    }

    pub fn read_if_present(path: &Path) -> Result<Self, Error> {
        if path.exists() { Self::read(path) } else { Ok(Self::default()) }
    }

    /// What to run, in order of preference: the Configs of the nearest tuned problems, then the defaults.
    pub fn candidates(&self, device: &DeviceRecord, problem: &Problem) -> Vec<Config> {
        /// In doublings of m, n and k together. Further off, the default's estimate is the better guide.
        const NEAR: f64 = 4.0;
        /// Another transpose counts as this many doublings. Conjugation costs nothing.
        const TRANSPOSED: f64 = 0.5;
        /// A winner for columns that begin on 16 bytes must first copy those that do not, which weighs up to this size.
        const COPIES_WEIGH_UP_TO: u32 = 1024;
        let is_aligned = |problem: &Problem| {
            problem.shapes().iter().all(|shape| (shape.rows * problem.precision.bytes()).is_multiple_of(16))
        };
        let minds_copies = !is_aligned(problem) && problem.m.min(problem.n) <= COPIES_WEIGH_UP_TO;
        let distance = |tuned: &Problem| {
            let pairs = [(tuned.trans.a, problem.trans.a), (tuned.trans.b, problem.trans.b)];
            let flips =
                pairs.iter().filter(|(theirs, ours)| (*theirs == Transpose::N) != (*ours == Transpose::N)).count();
            problem.size_distance(tuned) + TRANSPOSED * flips as f64
        };
        // Past some size every problem fills the device, so a larger one is served like the largest tuned one.
        let outgrows = |tuned: &Problem| {
            tuned.size().iter().zip(problem.size()).all(|(&theirs, ours)| (2048..=ours).contains(&theirs))
        };
        let mut near: Vec<_> = self
            .entries()
            .filter(|entry| entry.is_for(device) && entry.problem.precision == problem.precision)
            .map(|entry| (distance(&entry.problem), entry))
            .filter(|(distance, entry)| *distance <= NEAR || outgrows(&entry.problem))
            .map(|(distance, entry)| (distance + f64::from(minds_copies && is_aligned(&entry.problem)), entry))
            .collect();
        near.sort_by(|one, other| {
            one.0.total_cmp(&other.0).then((one.1.problem != *problem).cmp(&(other.1.problem != *problem)))
        });
        near.into_iter()
            .map(|(_, entry)| entry.config.clone())
            .chain(gemmcrowd_kernels::defaults(device, problem))
            .collect()
    }
}
