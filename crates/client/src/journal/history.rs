//! What earlier runs on one machine and driver say about one problem.

use std::{collections::BTreeMap, time::SystemTime};

use anyhow::Result;
use gemmcrowd_core::{Config, Outcome, Problem};

use super::{Label, Record, read_runs};
use crate::{device::Identity, home::Home};

/// A launch can take the machine down. If the machine has not restarted since, the client alone was killed, which is
/// seldom the launch's doing.
const AFTER_A_RESTART: u32 = 3;
const AFTER_A_KILL: u32 = 1;

#[derive(Default)]
pub(crate) struct History {
    pub record: Record,
    /// What speaks against each Config that was running when a journal broke off, since it last ran through.
    suspicion: BTreeMap<Config, u32>,
}

impl History {
    pub(crate) fn read(home: &Home, identity: &Identity, problem: &Problem) -> Result<Self> {
        let mut history = Self::default();
        let started_at = uptime_lib::get().ok().and_then(|uptime| SystemTime::now().checked_sub(uptime));
        let is_ours = |label: &Label| (&label.identity, &label.problem, label.observes) == (identity, problem, None);
        read_runs(&home.journal(), is_ours, |run| {
            for has_run in run.measurements.iter().filter(|measurement| measurement.outcome.time_ms().is_some()) {
                history.suspicion.remove(&has_run.config);
            }
            if let Some(config) = run.unfinished.clone() {
                let has_restarted = started_at.is_none_or(|start| run.written_at < start);
                *history.suspicion.entry(config).or_default() +=
                    if has_restarted { AFTER_A_RESTART } else { AFTER_A_KILL };
            }
            history.record.add(run);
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
        let has_run = |config: &Config| self.record.outcomes.get(config).and_then(Outcome::time_ms).is_some();
        let is_fatal = move |config: &&Config| {
            self.is_surely_fatal(config) || (self.suspicion[*config] == AFTER_A_RESTART && !has_run(config))
        };
        self.suspicion.keys().filter(is_fatal)
    }

    /// The winner of the finals so far.
    pub(crate) fn best(&self, among: impl Fn(&Config) -> bool) -> Option<Config> {
        self.record.winner(among).map(|winner| Config::clone(&winner.config))
    }
}
