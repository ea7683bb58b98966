//! Named integer parameters, and the part of their product that a search may visit.

use std::collections::BTreeMap;

use crate::{Config, Invalid, invalid};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// Ascending.
    pub values: Vec<u32>,
}

/// A family's parameters. A point is one value for each, in this order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Space {
    pub family: String,
    /// The latest.
    pub revision: u32,
    pub parameters: Vec<Parameter>,
    pub additions: &'static [Addition],
}

/// What a revision after the first brought to a space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Addition {
    pub revision: u32,
    pub parameter: &'static str,
    pub added: Added,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Added {
    /// Its value 0 means "as before", and Configs leave that out.
    Parameter,
    Values(&'static [u32]),
}

impl Space {
    /// At its first revision.
    pub fn new(family: impl Into<String>, parameters: Vec<Parameter>) -> Self {
        Self { family: family.into(), revision: 1, parameters, additions: &[] }
    }

    fn is_optional(&self, name: &str) -> bool {
        self.additions.iter().any(|addition| (addition.parameter, addition.added) == (name, Added::Parameter))
    }

    /// At the lowest revision that expresses it, so that it keeps its identity and its stored votes.
    pub fn config(&self, point: &[u32]) -> Config {
        let named = self.parameters.iter().map(|parameter| parameter.name.clone()).zip(point.iter().copied());
        let parameters: BTreeMap<_, _> = named.filter(|(name, value)| *value != 0 || !self.is_optional(name)).collect();
        let is_used = |addition: &&Addition| match (parameters.get(addition.parameter), addition.added) {
            (None, _) => false,
            (Some(_), Added::Parameter) => true,
            (Some(value), Added::Values(values)) => values.contains(value),
        };
        let revision = self.additions.iter().filter(is_used).map(|addition| addition.revision).max().unwrap_or(1);
        Config { family: self.family.clone(), revision, parameters }
    }

    /// Whether `config` is of this family, and of a revision that it knows.
    pub fn includes(&self, config: &Config) -> bool {
        config.family == self.family && config.revision <= self.revision
    }

    /// The point that `config`'s parameters name. Its family and revision are the caller's to check.
    pub fn point(&self, config: &Config) -> Result<Vec<u32>, Invalid> {
        let value_of = |parameter: &Parameter| match config.parameters.get(&parameter.name) {
            Some(value) => self.check_value(parameter, *value),
            None if self.is_optional(&parameter.name) => self.check_value(parameter, 0),
            None => Err(invalid!("{} needs a value for {}", self.family, parameter.name)),
        };
        // A name that is unknown explains more than the one that it stands in for.
        config.parameters.keys().try_for_each(|name| self.position(name).map(drop))?;
        self.parameters.iter().map(value_of).collect()
    }

    /// A parameter's name, from the way that someone typed it.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str()).find(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.spelling(name).is_some()
    }

    /// Keeps only `values` of one parameter, whose name may be in either case.
    pub fn narrow(&mut self, name: &str, values: &[u32]) -> Result<(), Invalid> {
        let position = self.position(self.spelling(name).unwrap_or(name))?;
        if values.is_empty() {
            return Err(invalid!("{} needs a value for {name}", self.family));
        }
        for &value in values {
            self.check_value(&self.parameters[position], value)?;
        }
        self.parameters[position].values.retain(|value| values.contains(value));
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize, Invalid> {
        self.parameters.iter().position(|parameter| parameter.name == name).ok_or_else(|| {
            let names: Vec<_> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            invalid!("{} has no parameter {name:?}, only {}", self.family, names.join(", "))
        })
    }

    fn check_value(&self, parameter: &Parameter, value: u32) -> Result<u32, Invalid> {
        if parameter.values.contains(&value) {
            return Ok(value);
        }
        Err(invalid!("{}'s {} is one of {:?}, not {value}", self.family, parameter.name, parameter.values))
    }
}

type PointFn<T> = Box<dyn Fn(&[u32]) -> T + Send + Sync>;

/// The points of one space that are worth trying for one device and problem.
///
/// It is a test and not a list, because the product of the parameters can hold 10⁸ points.
pub struct Region {
    pub space: Space,
    /// Whether a point of `space` belongs to the region.
    pub admits: PointFn<bool>,
    /// Positive quantities that follow from a point and bear on its speed, such as its work-group
    /// size. Every point has the same number of them.
    pub traits: PointFn<Vec<f64>>,
    /// Admitted points to try first, the most promising leading.
    pub starts: Vec<Vec<u32>>,
}
