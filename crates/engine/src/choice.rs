//! Which kernel serves a problem. The libraries, `bench` and `export` all go by this.

use std::{
    env,
    fs::File,
    io::Read,
    iter,
    path::{Path, PathBuf},
    sync::Arc,
};

use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Table, defaults, selector::Chooser};

use super::{TunedEntry, TunedTable};
use crate::Error;

/// Everything that is known about any device's kernels.
#[derive(Default)]
pub struct Tables {
    pub tuned: TunedTable,
    pub local: Table,
    pub crowd: Table,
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

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub config: Arc<Config>,
    pub source: Source,
    /// It is not known to be right under this driver.
    pub needs_check: bool,
    /// Where it was timed on this very problem.
    pub gflops: Option<f64>,
}

impl Tables {
    /// This computer's selectors, in the format of the crowd table.
    pub const LOCAL_FILE: &str = "selectors.json";

    /// Those in the client's home, and the one that `GEMMCROWD_TABLE` names. Any that cannot be read are left out.
    pub fn usual(home: Option<&Path>) -> (Self, Vec<Error>) {
        Self::read(home, env::var_os("GEMMCROWD_TABLE").filter(|path| !path.is_empty()).map(Into::into))
    }

    /// The same for a program that must go on, and whose user should still learn why it is slow.
    pub fn usual_with_warnings(home: Option<&Path>) -> Self {
        warned(Self::usual(home))
    }

    /// Likewise, with a crowd table in place of the one that `GEMMCROWD_TABLE` names.
    pub fn with_crowd(home: Option<&Path>, crowd: Table) -> Self {
        Self { crowd, ..warned(Self::read(home, None)) }
    }

    fn read(home: Option<&Path>, crowd: Option<PathBuf>) -> (Self, Vec<Error>) {
        let mut faults = Vec::new();
        let present = |name: &str| home.map(|home| home.join(name)).filter(|path| path.exists());
        let tuned = home
            .and_then(|home| TunedTable::of_home(home).map_err(|fault| faults.push(fault)).ok())
            .unwrap_or_default();
        let [local, crowd] = [present(Self::LOCAL_FILE), crowd].map(|path| {
            path.and_then(|path| Self::read_selectors(&path).map_err(|fault| faults.push(fault)).ok())
                .unwrap_or_default()
        });
        (Self { tuned, local, crowd }, faults)
    }

    pub fn read_selectors(path: &Path) -> Result<Table, Error> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Table(format!("cannot read {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(Table::MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(&error))?;
        if bytes.len() as u64 > Table::MOST_BYTES {
            return Err(unreadable(&format!("it is larger than {} MiB", Table::MOST_BYTES >> 20)));
        }
        Table::parse(&bytes).map_err(|cause| unreadable(&cause))
    }
}

fn warned((tables, faults): (Tables, Vec<Error>)) -> Tables {
    faults.iter().for_each(|fault| super::warn(&format!("going on without a table: {fault}")));
    tables
}

/// What the tables hold for one device.
pub struct Choices {
    pub device: DeviceRecord,
    /// Those of its present driver first.
    tuned: Vec<TunedEntry>,
    selectors: Vec<(Source, Precision, Chooser)>,
}

impl Choices {
    pub fn new(tables: &Tables, device: DeviceRecord) -> Self {
        let entries = tables.tuned.entries();
        let mut tuned: Vec<_> =
            entries.filter(|entry| entry.is_of_chip(&device) && entry.problem.validate().is_ok()).cloned().collect();
        tuned.sort_by_key(|entry| !entry.is_for(&device));
        let mut selectors = Vec::new();
        for (source, table) in [(Source::LocalSelector, &tables.local), (Source::CrowdSelector, &tables.crowd)] {
            for selector in table.selectors_of(&device).into_iter().take(Precision::ALL.len()) {
                selectors.push((source, selector.precision, selector.for_device(&device)));
            }
        }
        Self { device, tuned, selectors }
    }

    /// In order of preference. Each is worked out only if those before it are passed over.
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
        let selected = selectors.flat_map(move |&(source, _, ref chooser)| {
            let mut passed_over = Vec::new();
            iter::from_fn(move || {
                let config = chooser.choose(&problem, |config| !passed_over.contains(&config))?;
                passed_over.push(&**config);
                Some(Candidate { config: Arc::clone(config), source, needs_check: true, gflops: None })
            })
        });
        let nearby = iter::once_with(move || self.nearby(&problem))
            .flatten()
            .map(move |entry| of_entry(Source::NearbyProblem, entry));
        let default =
            |config| Candidate { config: Arc::new(config), source: Source::Default, needs_check: false, gflops: None };
        tuned
            .chain(selected)
            .chain(nearby)
            .chain(iter::once_with(move || defaults(&self.device, &problem)).flatten().map(default))
    }

    /// The other tuned problems that are a guide to this one, the nearest first.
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
