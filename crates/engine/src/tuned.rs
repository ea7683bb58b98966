//! `tuned.json`: the best Config for each device, driver and problem that was tuned.

use std::{fs, path::Path};

use gemmcrowd_core::{Config, DeviceRecord, Problem, Speeds, format_of};
use serde::{Deserialize, Serialize};

use crate::Error;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TunedTable {
    format: u32,
    entries: Vec<Slot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Slot {
    Known(TunedEntry),
    /// An entry that this release cannot parse is passed over, and kept when the file is rewritten.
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

    /// Whether it is for this chip, under any driver.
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
    /// Format 1 is the same without batches.
    pub const FORMAT: u32 = 2;
    /// Version 0.2.0 kept the winners for batches and long problems in this second file.
    pub const OLD_FILE: &str = "tuned-2.json";

    pub fn new(entries: Vec<TunedEntry>) -> Self {
        Self { format: Self::FORMAT, entries: entries.into_iter().map(Slot::Known).collect() }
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

    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Table(format!("cannot read {}: {cause}", path.display()));
        let bytes = fs::read(path).map_err(|error| unreadable(&error))?;
        match format_of(&bytes).map_err(|error| unreadable(&error))? {
            1..=Self::FORMAT => {
                let table = serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
                Ok(Self { format: Self::FORMAT, ..table })
            }
            format => Err(unreadable(&format!("its format {format} needs a newer release"))),
        }
    }

    /// All the winners in the client's home. It is empty if there are no files.
    pub fn of_home(home: &Path) -> Result<Self, Error> {
        let mut table = Self::default();
        for path in [Self::FILE, Self::OLD_FILE].map(|name| home.join(name)).iter().filter(|path| path.exists()) {
            table.entries.extend(Self::read(path)?.entries);
        }
        Ok(table)
    }
}
