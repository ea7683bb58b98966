//! The best Configs that this computer knows for a device, from its journal and its tables.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gemmcrowd_core::{Config, DeviceRecord, Problem, ranking::Standing};
use gemmcrowd_engine::{Candidate, Choices, Source, Tables};
use gemmcrowd_kernels::{CLBLAST, Recipe};
use itertools::Itertools;

use crate::{
    device::{Device, Identity},
    home::Home,
    journal::History,
    terminal::{note, note_once},
    tuning::{Session, named_config::first_guess},
};

pub(crate) struct Knowledge<'a> {
    home: &'a Home,
    /// Where the journal may hold its runs.
    identity: Option<Identity>,
    choices: Choices,
}

impl<'a> Knowledge<'a> {
    pub(crate) fn of(home: &'a Home, record: &DeviceRecord, identity: Option<Identity>) -> Self {
        let (tables, faults) = Tables::usual(Some(home.folder()));
        for fault in faults {
            note_once(format!("Going on without a table: {fault}. Tuning makes this computer's own tables afresh."));
        }
        Self { home, identity, choices: Choices::new(&tables, record.clone()) }
    }

    /// The device as a library sees it.
    pub(crate) fn record(&self) -> &DeviceRecord {
        &self.choices.device
    }

    /// The usable Configs in the libraries' order of preference, after the journal's own winner.
    fn best_first(&self, problem: &Problem, is_usable: impl Fn(&Config) -> bool) -> Result<Vec<Candidate>> {
        let history = self.identity.as_ref().map(|identity| History::read(self.home, identity, problem)).transpose()?;
        let winner =
            history.and_then(|history| history.record.winner(&is_usable)).map(|Standing { config, tally }| Candidate {
                config,
                source: Source::Tuned,
                needs_check: false,
                gflops: Some(problem.gflops(tally.time_ms.median)),
            });
        let others = self.choices.candidates(*problem).filter(|candidate| is_usable(&candidate.config));
        Ok(winner.into_iter().chain(others).unique_by(|candidate| candidate.config.clone()).collect())
    }

    /// What a library would run, and what it would fall back on. There is at least one.
    pub(crate) fn candidates(&self, problem: &Problem, family: Option<&str>) -> Result<Vec<Candidate>> {
        let record = &self.choices.device;
        let is_usable = |config: &Config| {
            family.is_none_or(|family| config.family == family) && Recipe::serves(config, problem, record)
        };
        let mut known = self.best_first(problem, is_usable)?;
        if known.is_empty() {
            let config = first_guess(record, problem, family, &BTreeMap::new())?;
            known.push(Candidate { config: config.into(), source: Source::Default, needs_check: false, gflops: None });
        }
        Ok(known)
    }

    /// What a library would run if the problem had no winner of its own, unless that is a default.
    pub(super) fn inherited(&self, problem: &Problem) -> Option<Config> {
        let mut others = self.choices.candidates(*problem).filter(|it| it.source != Source::Tuned);
        let first = others.find(|it| Recipe::serves(&it.config, problem, self.record()))?;
        (first.source != Source::Default).then(|| Config::clone(&first.config))
    }

    /// The first that the driver builds and launches, and that is right if that is not known.
    pub(crate) fn first_that_works(&self, session: &mut Session) -> Result<Config> {
        let (device, problem) = (session.device, session.problem);
        for Candidate { config, needs_check, .. } in self.candidates(&problem, None)? {
            let verdict = if needs_check { session.verify(&config)? } else { session.try_out(&config)?.map(drop) };
            match verdict {
                Ok(()) => return Ok(Config::clone(&config)),
                Err(failure) => note(format!("Passing over {config}: {failure}")),
            }
        }
        bail!("no kernel for {problem} works on {}: `gemmcrowd check` makes a report of that", device.title())
    }

    /// CLBlast's parameters from the nearest problem that it was tuned for.
    pub(crate) fn tuned_clblast(&self, device: &Device, problem: &Problem) -> Result<Option<Config>> {
        let is_usable = |config: &Config| {
            config.family == CLBLAST && device.catalog.routine(config, problem, &device.record).is_ok()
        };
        Ok(self
            .best_first(problem, is_usable)?
            .into_iter()
            .find(|candidate| !candidate.needs_check)
            .map(|candidate| Config::clone(&candidate.config)))
    }
}
