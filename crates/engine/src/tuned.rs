//! `tuned.json`: the best Config for each device, driver and problem that was tuned.

use std::{fs, path::Path};

use gemmcrowd_core::{Config, DeviceRecord, Problem, Speeds, format_of};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The first release would take a batch for one product, so problems of later kinds have a file and a format of their own.
const PLAIN_FORMAT: u32 = 1;
const LATER_FORMAT: u32 = 2;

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

    /// Under whichever driver.
    pub fn is_of_chip(&self, device: &DeviceRecord) -> bool {
        (&self.device, &self.architecture, self.compute_units)
            == (&device.name, &device.architecture, device.compute_units)
    }

    pub fn is_for(&self, device: &DeviceRecord) -> bool {
        self.is_of_chip(device) && self.driver == device.driver
    }
}

impl Default for TunedTable {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl TunedTable {
    pub const FILE: &str = "tuned.json";
    pub const LATER_FILE: &str = "tuned-2.json";
    pub const NEWEST_FORMAT: u32 = LATER_FORMAT;

    pub fn file_for(problem: &Problem) -> &'static str {
        if problem.is_plain() { Self::FILE } else { Self::LATER_FILE }
    }

    pub fn new(entries: Vec<TunedEntry>) -> Self {
        let mut table = Self { format: PLAIN_FORMAT, entries: Vec::new() };
        table.extend(entries);
        table
    }

    fn extend(&mut self, entries: impl IntoIterator<Item = TunedEntry>) {
        for entry in entries {
            self.format = self.format.max(if entry.problem.is_plain() { PLAIN_FORMAT } else { LATER_FORMAT });
            self.entries.push(Slot::Known(entry));
        }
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
        self.extend(winners);
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Table(format!("cannot read {}: {cause}", path.display()));
        let bytes = fs::read(path).map_err(|error| unreadable(&error))?;
        match format_of(&bytes).map_err(|error| unreadable(&error))? {
            PLAIN_FORMAT..=LATER_FORMAT => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error)),
            format => Err(unreadable(&format!("its format {format} needs a newer release"))),
        }
    }

    pub fn read_if_present(path: &Path) -> Result<Self, Error> {
        if path.exists() { Self::read(path) } else { Ok(Self::default()) }
    }
}
