//! Which Config a command should use: the best known, or one that was named.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Result, bail};
use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Problem, invalid, ranking::Standing};
use gemmcrowd_gemm::internal::{Candidate, Choices, Source, Tables};
use gemmcrowd_kernels::{CLBLAST, Catalog, Family, Recipe, defaults, regions};
use itertools::Itertools;

use crate::{
    device::{Device, Identity},
    home::Home,
    journal::History,
    options::Usage,
    terminal::{note, note_once},
    tuning::Session,
};

/// `default`, `tiled tile_m=64 split_k=2`, or a Config as our JSON has it.
#[derive(Debug, Clone)]
pub(crate) struct Choice {
    family: Option<String>,
    parameters: BTreeMap<String, u32>,
}

impl FromStr for Choice {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim_start().starts_with('{') {
            let config: Config = serde_json::from_str(text).map_err(|error| invalid!("{error}"))?;
            return Ok(Self { family: Some(config.family), parameters: config.parameters });
        }
        let text = text.to_lowercase();
        let mut words = text.split([' ', ',', ':']).filter(|word| !word.is_empty());
        let family = words.next().filter(|&name| name != "default").map(Family::named).transpose()?;
        let setting = |word: &str| {
            let parsed = word.split_once('=').and_then(|(name, value)| Some((name.to_owned(), value.parse().ok()?)));
            parsed.ok_or_else(|| invalid!("{word:?} is not a parameter: write name=number"))
        };
        Ok(Self {
            family: family.map(|family| family.name.to_owned()),
            parameters: words.map(setting).collect::<Result<_, _>>()?,
        })
    }
}

impl Choice {
    /// Parameters that were left out keep the values of the family's first guess.
    pub(crate) fn resolve(&self, device: &DeviceRecord, catalog: &Catalog, problem: &Problem) -> Result<Config, Usage> {
        let mut config = first_guess(device, problem, self.family.as_deref(), &self.parameters)?;
        // A whole Config leaves out what is as before, and the guess's own value must not take its place.
        let space = Family::named(&config.family).map_err(Usage::of)?.space(problem.precision);
        let is_whole = space.point(&Config { parameters: self.parameters.clone(), ..config.clone() }).is_ok();
        config.parameters.retain(|name, _| !(is_whole || (name == "fill" && self.parameters.contains_key("split_k"))));
        for (name, value) in &self.parameters {
            let spelt = config.parameters.keys().find(|known| known.eq_ignore_ascii_case(name)).unwrap_or(name);
            config.parameters.insert(spelt.clone(), *value);
        }
        config.revision = Family::named(&config.family).map_err(Usage::of)?.revision;
        catalog.routine(&config, problem, device).map_err(Usage::of)?;
        Family::current(&config, problem.precision).map_err(Usage::of)
    }
}

fn first_guess(
    device: &DeviceRecord,
    problem: &Problem,
    family: Option<&str>,
    given: &BTreeMap<String, u32>,
) -> Result<Config, Usage> {
    let Some(family) = family else {
        return defaults(device, problem)
            .into_iter()
            .next()
            .ok_or_else(|| Usage(format!("no kernel fits {}", device.name)));
    };
    let method = Method { families: vec![family.to_owned()], ..Method::default() };
    let mut regions = regions(device, problem, &method).map_err(Usage::of)?;
    // Of a family's spaces, the one that the given values belong to.
    regions.sort_by_key(|region| {
        given.iter().filter(|(name, value)| region.space.clone().narrow(name, &[**value]).is_err()).count()
    });
    let guess = regions.iter().find_map(|region| Some(region.space.config(region.starts.first()?)));
    guess.ok_or_else(|| {
        Usage(format!(
            "{family} has no kernel for {problem} on {}: `gemmcrowd devices` lists the families that suit it",
            device.name
        ))
    })
}

/// What is known on this computer about one device's kernels.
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
            note_once(format!("Going on without a table: {fault}. `gemmcrowd tune` writes this computer's afresh."));
        }
        Self { home, identity, choices: Choices::new(&tables, record.clone()) }
    }

    /// The usable Configs in the libraries' order of preference, after the journal's own winner.
    fn best_first(&self, problem: &Problem, is_usable: impl Fn(&Config) -> bool) -> Result<Vec<Candidate>> {
        let history = self.identity.as_ref().map(|identity| History::read(self.home, identity, problem)).transpose()?;
        let winner =
            history.and_then(|history| history.record.winner(&is_usable)).map(|Standing { config, tally }| Candidate {
                config: Config::clone(&config),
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
            known.push(Candidate { config, source: Source::Default, needs_check: false, gflops: None });
        }
        Ok(known)
    }

    /// The first that the driver builds and launches, and that is right if that is not known.
    pub(crate) fn first_that_works(&self, session: &mut Session) -> Result<Config> {
        let (device, problem) = (session.device, session.problem);
        for Candidate { config, needs_check, .. } in self.candidates(&problem, None)? {
            let verdict = if needs_check { session.verify(&config)? } else { session.try_out(&config)?.map(drop) };
            match verdict {
                Ok(()) => return Ok(config),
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
            .map(|candidate| candidate.config))
    }
}
