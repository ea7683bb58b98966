//! One variant of a kernel.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{Invalid, Origin, invalid, limits};

/// A family, its revision and one point of its space.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Config {
    pub family: String,
    pub revision: u32,
    #[serde(rename = "config")]
    pub parameters: BTreeMap<String, u32>,
}

impl Config {
    pub fn origin(&self) -> Origin {
        Origin::of(&self.family)
    }

    /// The parameters as `name=value` pairs.
    pub fn settings(&self) -> String {
        let pairs: Vec<_> = self.parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
        pairs.join(" ")
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.family, self.settings())
    }
}

/// Checks parameters that no space of ours describes: they are few, and named like C macros.
pub fn check_parameters<T>(parameters: &BTreeMap<String, T>) -> Result<(), Invalid> {
    if parameters.len() > limits::PARAMETERS {
        return Err(invalid!("there are more than {} parameters", limits::PARAMETERS));
    }
    let is_identifier = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && name.len() <= limits::NAME_CHARS
    };
    match parameters.keys().find(|name| !is_identifier(name)) {
        Some(name) => {
            Err(invalid!("{name:.80?} is no parameter name: use up to {} letters, digits and _", limits::NAME_CHARS))
        }
        None => Ok(()),
    }
}
