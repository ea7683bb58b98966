//! What earlier runs on one machine and driver say about one problem.

use std::{collections::BTreeMap, fs::File};

use anyhow::Result;
use gemmcrowd_core::{Config, FailureKind, Outcome, Problem, Purpose};
use gemmcrowd_gemm::internal::{TunedEntry, TunedTable};
use gemmcrowd_kernels::Origin;

use super::{Header, Run, read_runs};
use crate::{
    device::Device,
    home::{Home, write_atomically},
};

#[derive(Default)]
pub(crate) struct History {
    /// Each Config's latest.
    pub outcomes: BTreeMap<Config, Outcome>,
    /// How often each Config was running when a journal broke off, since it last ran through.
    pub unfinished: BTreeMap<Config, u32>,
    finalists: Finalists,
}

/// Each Config's latest showing in a final.
#[derive(Default)]
struct Finalists(BTreeMap<Config, Showing>);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Showing {
    is_steady: bool,
    /// Speed over the default's in the same final, which cancels the machine's mood.
    gain: f64,
    time_ms: f64,
}

impl Finalists {
    fn add(&mut self, run: &Run) {
        let finals = || {
            run.measurements
                .iter()
                .filter_map(|measurement| Some((measurement, measurement.final_id?, measurement.outcome.time_ms()?)))
        };
        let controls = finals().filter(|(measurement, ..)| measurement.purpose == Purpose::Control);
        let controls: BTreeMap<_, _> = controls.map(|(_, id, time_ms)| (id, time_ms)).collect();
        for (measurement, id, time_ms) in finals() {
            let gain = controls.get(&id).map_or(0.0, |control_ms| control_ms / time_ms);
            let showing = Showing { is_steady: !measurement.drifted, gain, time_ms };
            if showing.is_steady || self.0.get(&measurement.config).is_none_or(|earlier| !earlier.is_steady) {
                self.0.insert(measurement.config.clone(), showing);
            }
        }
        for measurement in &run.measurements {
            if matches!(&measurement.outcome, Outcome::Failed(failure) if failure.kind == FailureKind::WrongResult) {
                self.0.remove(&measurement.config);
            }
        }
    }

    fn best(&self, among: impl Fn(&Config) -> bool) -> Option<(&Config, &Showing)> {
        let finalists = self.0.iter().filter(|(config, _)| among(config));
        finalists.max_by(|one, other| one.1.partial_cmp(other.1).unwrap_or(std::cmp::Ordering::Equal))
    }
}

impl History {
    pub(crate) fn read(home: &Home, device: &Device, problem: &Problem) -> Result<Self> {
        let mut history = Self::default();
        let is_ours = |header: &Header| {
            (header.machine, &header.device.driver, &header.problem) == (device.machine, &device.record.driver, problem)
        };
        read_runs(&home.journal(), is_ours, |run| {
            history.finalists.add(&run);
            for has_run in run.measurements.iter().filter(|measurement| measurement.outcome.time_ms().is_some()) {
                history.unfinished.remove(&has_run.config);
            }
            history
                .outcomes
                .extend(run.measurements.into_iter().map(|measurement| (measurement.config, measurement.outcome)));
            if let Some(config) = run.unfinished {
                *history.unfinished.entry(config).or_default() += 1;
            }
            Ok(())
        })?;
        // One that ran through before was more likely in a final when the client was killed, so it gets two chances.
        history
            .unfinished
            .retain(|config, count| *count > 1 || history.outcomes.get(config).and_then(Outcome::time_ms).is_none());
        Ok(history)
    }

    /// The winner of the finals so far.
    pub(crate) fn best(&self, among: impl Fn(&Config) -> bool) -> Option<&Config> {
        self.finalists.best(among).map(|(config, _)| config)
    }
}

/// Brings one problem of the library's table up to date from the journal, which stays the only record.
/// A table that is missing or unreadable is made afresh.
pub(crate) fn update_table(home: &Home, problem: &Problem) -> Result<()> {
    // A file system without locks only risks an entry that another client writes at this very moment.
    let _turn = File::create(home.table().with_extension("lock")).inspect(|file| drop(file.lock()));
    let mut kept = TunedTable::read(&home.table()).ok().map(TunedTable::into_entries);
    kept.iter_mut().for_each(|entries| entries.retain(|entry| entry.problem != *problem));

    let mut tuned = BTreeMap::new();
    let is_wanted = |header: &Header| kept.is_none() || header.problem == *problem;
    read_runs(&home.journal(), is_wanted, |run| {
        let Header { device, problem, .. } = &run.header;
        let chip = (device.name.clone(), device.architecture.clone(), device.compute_units);
        let key = (chip, device.driver.clone(), *problem);
        tuned.entry(key).or_insert_with(|| (device.clone(), Finalists::default())).1.add(&run);
        Ok(())
    })?;
    let fresh = tuned.iter().flat_map(|((.., problem), (device, finalists))| {
        // CLBlast's entry is for `bench`. The library passes over it.
        [Origin::Ours, Origin::Clblast].into_iter().filter_map(move |origin| {
            let (config, showing) = finalists.best(|config| Origin::of(&config.family) == origin)?;
            Some(TunedEntry::new(device, *problem, config.clone(), problem.gflops(showing.time_ms)))
        })
    });
    let table = TunedTable::new(kept.into_iter().flatten().chain(fresh).collect());
    write_atomically(&home.table(), &serde_json::to_vec_pretty(&table)?)
}
