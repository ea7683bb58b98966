//! All that the site publishes as data. One definition gives a dataset's JSON, its CSV and its part of a snapshot.

mod columns;
pub(crate) mod comparison;
mod csv;
mod dataset;
mod error;
mod findings;
mod imports;
mod leaderboard;
mod observations;
mod overviews;
mod query;
mod results;

pub(crate) use comparison::Comparison;
pub(crate) use csv::{dictionary, stream_csv};
pub(crate) use dataset::{Dataset, page};
pub(crate) use error::Error;
pub(crate) use findings::{Findings, Published};
pub(crate) use imports::Imports;
pub(crate) use leaderboard::Leaderboard;
pub(crate) use observations::Observations;
pub(crate) use overviews::{Campaigns, Contributors, Coverage, Devices, Failures, Problems};
pub(crate) use query::{Query, statuses};
pub(crate) use results::{Finals, Results};
