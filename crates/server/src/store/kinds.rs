//! Holding back the kinds of problem that a reader would take for others.

use gemmcrowd_core::{Kind, Kinds};

#[derive(Debug, Clone, Default)]
pub(crate) enum Shown {
    #[default]
    All,
    /// The first release's kinds, and these.
    Known(Kinds),
    /// Exactly what a reader of the first release does not get.
    OnlyLater,
}

impl Shown {
    /// A condition on a column of problems' ids, from its AND on. It holds none of the reader's text.
    pub(super) fn as_sql(&self, column: &str) -> String {
        let later = "SELECT id FROM problems WHERE kinds <> '{}'";
        match self {
            Self::All => String::new(),
            Self::Known(kinds) => {
                let known: Vec<_> =
                    Kind::ALL.iter().filter(|&&kind| kinds.has(kind)).map(|kind| kind.as_str()).collect();
                format!(" AND {column} NOT IN ({later} AND NOT kinds <@ '{{{}}}')", known.join(","))
            }
            Self::OnlyLater => format!(" AND {column} IN ({later})"),
        }
    }
}
