//! Flags that several commands share.

use std::time::Duration;

use clap::Args;
use gemmcrowd_core::{Precision, Problem, ProblemSet, Sizes, Transposes};

/// A mistake in the command line that only shows after parsing. The exit status is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

impl Usage {
    pub(crate) fn of(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

#[derive(Debug, Args)]
pub(crate) struct ProblemOptions {
    /// h, s, d, c or z; also single, fp32, 32, 3232 and the like [default: s]
    #[arg(long, value_delimiter = ',', value_name = "P,..")]
    precision: Vec<Precision>,
    /// 1024, 4K, 4096x64x4096 (m, n, k) or 128:1024:128 (from, to, step) [default: 1024]
    #[arg(long, value_delimiter = ',', value_name = "SIZE,..")]
    size: Vec<Sizes>,
    /// Transposes of A and B: nn, nt, tn or tt; c conjugates [default: nn]
    #[arg(long, value_delimiter = ',', value_name = "T,..")]
    trans: Vec<Transposes>,
}

impl ProblemOptions {
    pub(crate) fn problems(&self) -> Result<Vec<Problem>, Usage> {
        self.problems_like(Problem::COMMON)
    }

    /// With another problem's precision and transposes where those flags are left out.
    pub(crate) fn problems_like(&self, Problem { precision, trans, .. }: Problem) -> Result<Vec<Problem>, Usage> {
        let mut set = ProblemSet::default();
        let size = Sizes(vec![Problem::COMMON.size()]);
        set.add(&or(&self.precision, precision), &or(&self.size, size), &or(&self.trans, trans)).map_err(Usage::of)?;
        Ok(set.into_vec())
    }

    /// As a filter, where a flag that is left out allows everything.
    pub(crate) fn allows(&self, problem: &Problem) -> bool {
        let is_same = |&trans| Problem::new(problem.precision, problem.size(), trans) == *problem;
        or(&self.precision, problem.precision).contains(&problem.precision)
            && (self.size.is_empty() || self.size.iter().any(|sizes| sizes.0.contains(&problem.size())))
            && or(&self.trans, problem.trans).iter().any(is_same)
    }
}

fn or<T: Clone>(given: &[T], default: T) -> Vec<T> {
    if given.is_empty() { vec![default] } else { given.to_vec() }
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
