//! A named set of problems, and how to tune them.

mod file;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Config, Invalid, Origin, Problem, invalid, limits, named_enum};

named_enum! {
    /// How candidates are chosen.
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Strategy {
        #[default]
        Search = "search",
        Random = "random",
        Exhaustive = "exhaustive",
    }
}

/// How a problem is tuned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Method {
    /// Empty for all that suit the device.
    pub families: Vec<String>,
    /// By family and parameter, the only values to try.
    pub parameters: BTreeMap<String, BTreeMap<String, Vec<u32>>>,
    pub strategy: Strategy,
    /// Samples for each candidate. Without it, slow problems get fewer than fast ones.
    pub repetitions: Option<u32>,
    pub abandon_slow: bool,
    pub check_every_repetition: bool,
}

impl Default for Method {
    fn default() -> Self {
        Self {
            families: Vec::new(),
            parameters: BTreeMap::new(),
            strategy: Strategy::Search,
            repetitions: None,
            abandon_slow: true,
            check_every_repetition: false,
        }
    }
}

impl Method {
    pub fn only_family(&self) -> Option<&str> {
        if let [family] = &self.families[..] { Some(family) } else { None }
    }

    /// Whether `config` is of a family, and has the values, that it asks for.
    pub fn allows(&self, config: &Config) -> bool {
        let is_of_a_family = match &self.families[..] {
            [] => config.origin() == Origin::BuiltIn,
            families => families.contains(&config.family),
        };
        let is_listed = |(name, values): (&String, &Vec<u32>)| {
            let given = config.parameters.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            // CLBlast has several spaces under one name. Our own Configs leave out what is as before.
            given.map_or(config.origin() != Origin::BuiltIn || values.contains(&0), |(_, value)| values.contains(value))
        };
        is_of_a_family && self.parameters.get(&config.family).into_iter().flatten().all(is_listed)
    }

    /// Whether a search by `earlier` may have left out something that this one asks for.
    pub fn asks_for_more_than(&self, earlier: &Self) -> bool {
        let had_families = match (&self.families[..], &earlier.families[..]) {
            ([], earlier) => earlier.is_empty(),
            (families, []) => families.iter().all(|family| Origin::of(family) == Origin::BuiltIn),
            (families, earlier) => families.iter().all(|family| earlier.contains(family)),
        };
        let had_values = |(family, narrowed): (&String, &BTreeMap<String, Vec<u32>>)| {
            let is_dropped = !self.families.is_empty() && !self.families.contains(family);
            is_dropped
                || narrowed.iter().all(|(name, earlier)| {
                    let values = self.parameters.get(family).and_then(|narrowed| narrowed.get(name));
                    values.is_some_and(|values| values.iter().all(|value| earlier.contains(value)))
                })
        };
        let is_more_thorough = (self.strategy == Strategy::Exhaustive && earlier.strategy != Strategy::Exhaustive)
            || self.repetitions > earlier.repetitions
            || (earlier.abandon_slow && !self.abandon_slow)
            || (self.check_every_repetition && !earlier.check_every_repetition);
        !had_families || !earlier.parameters.iter().all(had_values) || is_more_thorough
    }

    /// Checks a method that came from outside. Its families and parameters are the kernels' to check.
    pub fn validate(&self) -> Result<(), Invalid> {
        match self.repetitions {
            Some(count) if !(1..=limits::SAMPLES).contains(&(count as usize)) => {
                Err(invalid!("repetitions is {count}, outside 1 to {}", limits::SAMPLES))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Campaign {
    pub name: String,
    pub description: String,
    /// Campaigns of higher priority get more of the crowd's time.
    pub priority: i32,
    /// Fixes the order of candidates. Without it, every search gets a seed of its own.
    pub seed: Option<u32>,
    pub problems: Vec<Problem>,
    pub method: Method,
    /// Each winner is also timed on many shapes, for a selector.
    pub surveys: bool,
}
