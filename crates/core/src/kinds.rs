//! Kinds of data that the first release does not know, and would misread.
//!
//! Each side declares the kinds that it knows, and the other holds the rest back. Saying nothing means none.

use std::{collections::BTreeSet, convert::Infallible, fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::named_enum;

named_enum! {
    pub enum Kind {
        /// A Problem of several products.
        Batch = "batch",
        /// A Problem with a dimension above 1,048,576.
        Long = "long",
        /// An import of medians, as our own files give them.
        Median = "median",
        /// This and those below are observations.
        Survey = "survey",
        Transfer = "transfer",
        Library = "library",
        Peak = "peak",
        Energy = "energy",
    }
}

impl Kind {
    /// The first version of the consent that covers sending it.
    pub fn consent_version(self) -> u32 {
        match self {
            Self::Batch | Self::Long | Self::Median | Self::Survey => 1,
            Self::Transfer | Self::Library | Self::Peak | Self::Energy => 2,
        }
    }
}

/// By name, as the other side may know more than we do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Kinds(BTreeSet<String>);

impl Kinds {
    /// Those of this release.
    pub fn all() -> Self {
        Kind::ALL.iter().copied().collect()
    }

    /// Those of them that a volunteer has agreed to send.
    pub fn under_consent(&self, version: u32) -> Self {
        Kind::ALL.iter().copied().filter(|&kind| self.has(kind) && kind.consent_version() <= version).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0.contains(kind.as_str())
    }

    pub fn has_all(&self, mut needed: impl Iterator<Item = Kind>) -> bool {
        needed.all(|kind| self.has(kind))
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        Self(kinds.into_iter().map(|kind| kind.to_string()).collect())
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format(","))
    }
}

/// Names with commas between them, or `all`.
impl FromStr for Kinds {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let is_all = text.trim().eq_ignore_ascii_case("all");
        Ok(if is_all { Self::all() } else { text.split(',').filter_map(|name| name.parse().ok()).collect() })
    }
}
