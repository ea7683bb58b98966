//! The families that a program can run.

use std::{collections::BTreeMap, fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{CLBLAST, Config, Invalid, invalid};

/// By family, the latest revision that it knows. In a header it is written `tiled:2,skinny:1`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revisions(pub BTreeMap<String, u32>);

impl Revisions {
    pub fn of_first_release() -> Self {
        Self(["tensor", "packed", "tiled", "simple", CLBLAST].map(|family| (family.to_owned(), 1)).into())
    }

    pub fn of(&self, family: &str) -> Option<u32> {
        self.0.get(family).copied()
    }

    pub fn can_run(&self, config: &Config) -> bool {
        self.of(&config.family).is_some_and(|revision| config.revision <= revision)
    }
}

impl fmt::Display for Revisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().map(|(family, revision)| format!("{family}:{revision}")).format(","))
    }
}

impl FromStr for Revisions {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let pair = |item: &str| {
            let parsed = item
                .rsplit_once(':')
                .and_then(|(family, revision)| Some((family.trim().to_lowercase(), revision.trim().parse().ok()?)));
            parsed.ok_or_else(|| invalid!("{item:?} is no family with its revision, such as tiled:2"))
        };
        text.split(',').map(pair).collect::<Result<_, _>>().map(Self)
    }
}
