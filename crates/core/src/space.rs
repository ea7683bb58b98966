//! Named integer parameters, and the part of their product that a search may visit.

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
    pub revision: u32,
    pub parameters: Vec<Parameter>,
}

impl Space {
    pub fn config(&self, point: &[u32]) -> Config {
        let names = self.parameters.iter().map(|parameter| parameter.name.clone());
        Config {
            family: self.family.clone(),
            revision: self.revision,
            parameters: names.zip(point.iter().copied()).collect(),
        }
    }

    /// The point that `config`'s parameters name. Its family and revision are the caller's to check.
    pub fn point(&self, config: &Config) -> Result<Vec<u32>, Invalid> {
        let value_of = |parameter: &Parameter| match config.parameters.get(&parameter.name) {
            Some(value) => self.check_value(parameter, *value),
            None => Err(invalid!("{} needs a value for {}", self.family, parameter.name)),
        };
        let point: Result<Vec<_>, _> = self.parameters.iter().map(value_of).collect();
        // A name that is unknown explains more than the one that it stands in for.
        if !point.as_ref().is_ok_and(|point| point.len() == config.parameters.len()) {
            config.parameters.keys().try_for_each(|name| self.position(name).map(drop))?;
        }
        point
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
