//! Which kernel serves a problem. The libraries, `bench` and `export` all go by this.

use std::{
    env, fmt, iter,
    path::{Path, PathBuf},
    sync::Arc,
};

use gemmcrowd_core::{Config, DeviceRecord, Precision, Probed, Problem};
use gemmcrowd_kernels::{Table, defaults, selector::Chooser};

use super::{CrowdTable, TunedEntry, TunedTable, crowd_table::read_table};
use crate::{Error, verbose};

/// The winners and selectors that were read from disk, for all devices.
#[derive(Default)]
pub struct Tables {
    pub tuned: TunedTable,
    pub local: Table,
    pub crowd: CrowdTable,
}

/// Where a choice comes from, the most preferred first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Tuned,
    LocalSelector,
    CrowdSelector,
    NearbyProblem,
    Default,
}

/// Where the kernel of a product comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelSource {
    /// From `gemmcrowd tune`: a winner in `tuned.json`, or this computer's selector.
    Tuned,
    /// From the crowd table.
    Table,
    /// Built into the library.
    Default,
}

/// Which kernel a product gets.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Its family and parameters, as `gemmcrowd bench --config` takes them.
    pub kernel: String,
    /// Where it comes from.
    pub source: KernelSource,
}

impl From<Source> for KernelSource {
    fn from(source: Source) -> Self {
        match source {
            Source::Tuned | Source::LocalSelector | Source::NearbyProblem => Self::Tuned,
            Source::CrowdSelector => Self::Table,
            Source::Default => Self::Default,
        }
    }
}

impl fmt::Display for KernelSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tuned => "tuned",
            Self::Table => "table",
            Self::Default => "default",
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub config: Arc<Config>,
    pub source: Source,
    /// It comes from a selector, or from a winner under another driver. The libraries check every kernel regardless.
    pub needs_check: bool,
    /// Its speed, if it was timed on this very problem.
    pub gflops: Option<f64>,
}

impl Tables {
    /// This computer's selectors, in the format of the crowd table.
    pub const LOCAL_FILE: &str = "selectors.json";

    /// The tables in the client's home, and the one that `GEMMCROWD_TABLE` names. Any that cannot be read are left out.
    pub fn usual(home: Option<&Path>) -> (Self, Vec<Error>) {
        Self::read(home, env::var_os("GEMMCROWD_TABLE").filter(|path| !path.is_empty()).map(Into::into))
    }

    /// The same, with a warning on standard error for each table that cannot be read.
    pub fn usual_with_warnings(home: Option<&Path>) -> Self {
        warned(Self::usual(home))
    }

    /// Likewise, with a crowd table in place of the one that `GEMMCROWD_TABLE` names.
    pub fn with_crowd(home: Option<&Path>, crowd: CrowdTable) -> Self {
        Self { crowd, ..warned(Self::read(home, None)) }
    }

    /// One file of winners, and no other.
    pub fn only_tuned(path: &Path) -> Result<Self, Error> {
        let tuned = TunedTable::read(path).inspect(|tuned| report_winners(path, tuned))?;
        Ok(Self { tuned, ..Self::default() })
    }

    fn read(home: Option<&Path>, crowd: Option<PathBuf>) -> (Self, Vec<Error>) {
        let mut faults = Vec::new();
        let present = |name: &str| home.map(|home| home.join(name)).filter(|path| path.exists());
        let tuned = home
            .and_then(|home| TunedTable::of_home(home).map_err(|fault| faults.push(fault)).ok())
            .unwrap_or_default();
        present(TunedTable::FILE).inspect(|path| report_winners(path, &tuned));
        let local =
            present(Self::LOCAL_FILE).and_then(|path| Self::read_selectors(&path).map_err(|it| faults.push(it)).ok());
        let crowd = crowd.and_then(|path| CrowdTable::read(&path).map_err(|fault| faults.push(fault)).ok());
        (Self { tuned, local: local.unwrap_or_default(), crowd: crowd.unwrap_or_default() }, faults)
    }

    pub fn read_selectors(path: &Path) -> Result<Table, Error> {
        read_table(path, Table::parse).map(|(table, _)| table)
    }

    /// What a probe found of this device's model, here or else on another computer.
    pub fn probe_of(&self, device: &DeviceRecord) -> Option<Probed> {
        self.local.probe_of(device).or_else(|| self.crowd.probe_of(device))
    }
}

fn report_winners(path: &Path, tuned: &TunedTable) {
    verbose(|| format!("read the table {} (winners: {})", path.display(), tuned.entries().count()));
}

fn warned((tables, faults): (Tables, Vec<Error>)) -> Tables {
    faults.iter().for_each(|fault| super::warn(&format!("going on without a table: {fault}")));
    tables
}

/// What the tables hold for one device.
pub struct Choices {
    pub device: DeviceRecord,
    /// Winners under the present driver come first.
    tuned: Vec<TunedEntry>,
    selectors: Vec<(Source, Precision, Chooser)>,
}

/// Says what matched the device.
impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precisions = |wanted: Source| {
            let of_source = self.selectors.iter().filter(|(source, ..)| *source == wanted);
            let names: Vec<_> = of_source.map(|(_, precision, _)| precision.as_str()).collect();
            if names.is_empty() { "none".to_owned() } else { names.join(" ") }
        };
        write!(
            f,
            "for {} ({}, driver {}{}), winners: {}; this computer's selectors: {}; the crowd table's selectors: {}",
            self.device.name,
            self.device.stack(),
            self.device.driver,
            if self.device.probed.is_some() { ", probed" } else { "" },
            self.tuned.len(),
            precisions(Source::LocalSelector),
            precisions(Source::CrowdSelector)
        )
    }
}

impl Choices {
    pub fn new(tables: &Tables, mut device: DeviceRecord) -> Self {
        device.probed = tables.probe_of(&device).or(device.probed);
        let entries = tables.tuned.entries();
        let mut tuned: Vec<_> =
            entries.filter(|entry| entry.is_of_chip(&device) && entry.problem.validate().is_ok()).cloned().collect();
        tuned.sort_by_key(|entry| !entry.is_for(&device));
        let local = tables.local.selectors_of(&device).into_iter().map(|it| (Source::LocalSelector, it));
        let crowd = tables.crowd.selectors_of(&device).map(|it| (Source::CrowdSelector, it));
        let all = local.take(Precision::ALL.len()).chain(crowd.take(Precision::ALL.len()));
        let selectors = all.map(|(source, it)| (source, it.precision, it.for_device(&device))).collect();
        Self { device, tuned, selectors }
    }

    /// In order of preference. The iterator is lazy, so a candidate costs nothing unless those before it are passed over.
    pub fn candidates(&self, problem: Problem) -> impl Iterator<Item = Candidate> {
        let of_entry = move |source, entry: &TunedEntry| Candidate {
            config: Arc::new(entry.config.clone()),
            source,
            needs_check: !entry.is_for(&self.device),
            gflops: Some(entry.gflops).filter(|_| source == Source::Tuned),
        };
        let tuned = self
            .tuned
            .iter()
            .filter(move |entry| entry.problem == problem)
            .map(move |entry| of_entry(Source::Tuned, entry));
        let selectors = self.selectors.iter().filter(move |(_, precision, _)| *precision == problem.precision);
        let selected = selectors.clone().flat_map(move |&(source, _, ref chooser)| {
            let candidate = move |config| Candidate { config, source, needs_check: true, gflops: None };
            chooser.corrections(&problem).into_iter().map(candidate)
        });
        // A selector that keeps the default has compared it with this computer's winners, and a guess must not undo that.
        let is_surveyed =
            selectors.into_iter().any(|(source, _, it)| *source == Source::LocalSelector && it.covers(&problem));
        let nearby = iter::once_with(move || if is_surveyed { Vec::new() } else { self.nearby(&problem) })
            .flatten()
            .map(move |entry| of_entry(Source::NearbyProblem, entry));
        let default =
            |config| Candidate { config: Arc::new(config), source: Source::Default, needs_check: false, gflops: None };
        tuned
            .chain(selected)
            .chain(nearby)
            .chain(iter::once_with(move || defaults(&self.device, &problem)).flatten().map(default))
    }

    /// The winners of nearby problems, the nearest first.
    fn nearby(&self, problem: &Problem) -> Vec<&TunedEntry> {
        let mut near: Vec<_> = self
            .tuned
            .iter()
            .filter(|entry| entry.problem != *problem)
            .filter_map(|entry| Some((problem.distance_if_nearby(&entry.problem)?, entry)))
            .collect();
        near.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        near.into_iter().map(|(_, entry)| entry).collect()
    }
}
