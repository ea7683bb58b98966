//! One variant of a kernel.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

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
