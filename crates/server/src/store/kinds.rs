//! Holding back the kinds of data that a reader would take for others.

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

    /// The same for the imported results `r`, whose statistic can be of a later kind too.
    pub(super) fn as_sql_for_imports(&self) -> String {
        let by_problem = self.as_sql("r.problem_id");
        match self {
            Self::Known(kinds) if !kinds.has(Kind::Median) => format!("{by_problem} AND r.statistic <> 'median'"),
            Self::OnlyLater => format!(" AND (r.statistic = 'median' OR (true {by_problem}))"),
            Self::All | Self::Known(_) => by_problem,
        }
    }
}
