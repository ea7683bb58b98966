//! What earlier runs on one machine and driver say about one problem.

use std::{collections::BTreeMap, time::SystemTime};

use anyhow::Result;
use gemmcrowd_core::{Config, FailureKind, Outcome, Problem, Purpose};

use super::{Header, Run, read_runs};
use crate::{device::Device, home::Home};

/// A launch can take the machine down. If the machine has not restarted since, the client alone was killed, which is
/// seldom the launch's doing.
const AFTER_A_RESTART: u32 = 3;
const AFTER_A_KILL: u32 = 1;

#[derive(Default)]
pub(crate) struct History {
    /// Each Config's latest.
    pub outcomes: BTreeMap<Config, Outcome>,
    /// What speaks against each Config that was running when a journal broke off, since it last ran through.
    suspicion: BTreeMap<Config, u32>,
    finalists: Finalists,
}

#[derive(Default)]
pub(super) struct Finalists {
    /// Each Config's latest in a final.
    showings: BTreeMap<Config, Showing>,
    /// The latest default and its time.
    control: Option<(Config, f64)>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Showing {
    is_steady: bool,
    /// Speed over the default's in the same final, which cancels the machine's mood.
    gain: f64,
    pub time_ms: f64,
}

impl Finalists {
    pub(super) fn add(&mut self, run: &Run) {
        let finals = || {
            run.measurements
                .iter()
                .filter_map(|measurement| Some((measurement, measurement.final_id?, measurement.outcome.time_ms()?)))
        };
        let mut controls = BTreeMap::new();
        for (control, id, time_ms) in finals().filter(|(measurement, ..)| measurement.purpose == Purpose::Control) {
            controls.insert(id, time_ms);
            // A release or a fallback has changed the default, so the gains so far move to its scale.
            if let Some((earlier, earlier_ms)) = self.control.replace((control.config.clone(), time_ms))
                && earlier != control.config
            {
                self.showings.values_mut().for_each(|showing| showing.gain *= time_ms / earlier_ms);
            }
        }
        for (measurement, id, time_ms) in finals() {
            let gain = controls.get(&id).map_or(0.0, |control_ms| control_ms / time_ms);
            let showing = Showing { is_steady: !measurement.drifted, gain, time_ms };
            if showing.is_steady || self.showings.get(&measurement.config).is_none_or(|earlier| !earlier.is_steady) {
                self.showings.insert(measurement.config.clone(), showing);
            }
        }
        for measurement in &run.measurements {
            if matches!(&measurement.outcome, Outcome::Failed(failure) if failure.kind == FailureKind::WrongResult) {
                self.showings.remove(&measurement.config);
            }
        }
    }

    pub(super) fn best(&self, among: impl Fn(&Config) -> bool) -> Option<(&Config, &Showing)> {
        let finalists = self.showings.iter().filter(|(config, _)| among(config));
        finalists.max_by(|one, other| one.1.partial_cmp(other.1).unwrap_or(std::cmp::Ordering::Equal))
    }
}

impl History {
    pub(crate) fn read(home: &Home, device: &Device, problem: &Problem) -> Result<Self> {
        let mut history = Self::default();
        let started_at = uptime_lib::get().ok().and_then(|uptime| SystemTime::now().checked_sub(uptime));
        let is_ours = |header: &Header| {
            (header.machine, &header.device.driver, &header.problem) == (device.machine, &device.record.driver, problem)
        };
        read_runs(&home.journal(), is_ours, |run| {
            history.finalists.add(&run);
            for has_run in run.measurements.iter().filter(|measurement| measurement.outcome.time_ms().is_some()) {
                history.suspicion.remove(&has_run.config);
            }
            history
                .outcomes
                .extend(run.measurements.into_iter().map(|measurement| (measurement.config, measurement.outcome)));
            if let Some(config) = run.unfinished {
                let has_restarted = started_at.is_none_or(|start| run.written_at < start);
                *history.suspicion.entry(config).or_default() +=
                    if has_restarted { AFTER_A_RESTART } else { AFTER_A_KILL };
            }
            Ok(())
        })?;
        Ok(history)
    }

    /// Whether it seems to have taken the machine down more than once.
    pub(crate) fn is_surely_fatal(&self, config: &Config) -> bool {
        self.suspicion.get(config).is_some_and(|&suspicion| suspicion > AFTER_A_RESTART)
    }

    /// The Configs not to run again. One that ran through before gets a second chance.
    pub(crate) fn fatal(&self) -> impl Iterator<Item = &Config> {
        let has_run = |config: &Config| self.outcomes.get(config).and_then(Outcome::time_ms).is_some();
        let is_fatal = move |config: &&Config| {
            self.is_surely_fatal(config) || (self.suspicion[*config] == AFTER_A_RESTART && !has_run(config))
        };
        self.suspicion.keys().filter(is_fatal)
    }

    /// The winner of the finals so far.
    pub(crate) fn best(&self, among: impl Fn(&Config) -> bool) -> Option<&Config> {
        self.finalists.best(among).map(|(config, _)| config)
    }
}
