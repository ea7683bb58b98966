//! Flags that several commands share.

use std::time::Duration;

use gemmcrowd_core::{Problem, ProblemFields, ProblemSet};

/// A mistake in the command line that only shows after parsing. The exit status is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

impl Usage {
    pub(crate) fn of(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// Every combination that the flags name, with `usual`'s value for a flag that is left out.
pub(crate) fn problems(flags: &ProblemFields, usual: &Problem) -> Result<Vec<Problem>, Usage> {
    let mut set = ProblemSet::default();
    set.add(flags.combinations(usual)).map_err(Usage::of)?;
    Ok(set.into_vec())
}

/// `90s`, `10m`, `1h 30m`, or a number of seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let parsed = text.trim().parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed
        .ok()
        .filter(|time| !time.is_zero() && *time <= YEAR)
        .ok_or_else(|| "write a time up to a year, such as 60s, 10m or 2h".to_owned())
}
