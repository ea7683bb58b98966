//! Which Config a command should use: the best known, or one that was named.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Context, Result, bail};
use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Problem, invalid};
use gemmcrowd_gemm::internal::TunedTable;
use gemmcrowd_kernels::{CLBLAST, Family, Recipe, defaults, regions};
use itertools::Itertools;

use crate::{device::Device, home::Home, journal::History, options::Usage, terminal::note, tuning::Session};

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
    pub(crate) fn resolve(&self, device: &Device, problem: &Problem) -> Result<Config, Usage> {
        let mut config = first_guess(&device.record, problem, self.family.as_deref(), &self.parameters)?;
        for (name, value) in &self.parameters {
            let spelt = config.parameters.keys().find(|known| known.eq_ignore_ascii_case(name)).unwrap_or(name);
            config.parameters.insert(spelt.clone(), *value);
        }
        device.catalog.routine(&config, problem, &device.record).map_err(Usage::of)?;
        Ok(config)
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

/// A Config that the library might run.
pub(crate) struct Known {
    pub config: Config,
    /// For this very problem, on this machine.
    pub is_tuned: bool,
}

/// What the library would run, and what it would fall back on. There is at least one.
pub(crate) fn best_known(home: &Home, device: &Device, problem: &Problem, family: Option<&str>) -> Result<Vec<Known>> {
    let is_usable = |config: &Config| {
        family.is_none_or(|family| config.family == family) && Recipe::serves(config, problem, &device.record)
    };
    let mut known = best_first(home, device, problem, is_usable)?;
    if known.is_empty() {
        known.push(Known { config: first_guess(&device.record, problem, family, &BTreeMap::new())?, is_tuned: false });
    }
    Ok(known)
}

/// The best known Config that the driver builds and launches.
pub(crate) fn first_that_works(home: &Home, session: &mut Session) -> Result<Config> {
    let (device, problem) = (session.device, session.problem);
    for Known { config, .. } in best_known(home, device, &problem, None)? {
        match session.try_out(&config)? {
            Ok(_) => return Ok(config),
            Err(failure) => note(format!("Passing over {config}: {failure}")),
        }
    }
    bail!("no kernel for {problem} works on {}: `gemmcrowd check` makes a report of that", device.title())
}

/// CLBlast's parameters from the nearest problem that it was tuned for.
pub(crate) fn tuned_clblast(home: &Home, device: &Device, problem: &Problem) -> Result<Option<Config>> {
    let is_usable =
        |config: &Config| config.family == CLBLAST && device.catalog.routine(config, problem, &device.record).is_ok();
    Ok(best_first(home, device, problem, is_usable)?.into_iter().next().map(|known| known.config))
}

fn best_first(
    home: &Home,
    device: &Device,
    problem: &Problem,
    is_usable: impl Fn(&Config) -> bool,
) -> Result<Vec<Known>> {
    let tuned = History::read(home, device, problem)?.best(&is_usable);
    let table = match TunedTable::read_if_present(&home.table()) {
        Err(_) if tuned.is_some() => TunedTable::default(),
        read => read.context("the next `gemmcrowd tune` writes the table afresh")?,
    };
    let others = table.candidates(&device.record, problem).into_iter().filter(is_usable);
    let known = |config: Config| Known { is_tuned: tuned.as_ref() == Some(&config), config };
    Ok(tuned.clone().into_iter().chain(others).unique().map(known).collect())
}
