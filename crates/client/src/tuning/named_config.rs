//! A Config as people name it on the command line.

use std::{collections::BTreeMap, str::FromStr};

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Problem, invalid};
use gemmcrowd_kernels::{Catalog, Family, defaults, regions};

use crate::usage::Usage;

/// `default`, `tiled tile_m=64 split_k=2`, or a Config as our JSON has it.
#[derive(Debug, Clone)]
pub(crate) struct NamedConfig {
    family: Option<String>,
    parameters: BTreeMap<String, u32>,
}

impl FromStr for NamedConfig {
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

impl NamedConfig {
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

/// Of the space that the `given` values belong to. Without a family, it is the default.
pub(crate) fn first_guess(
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
