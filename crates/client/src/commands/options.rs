//! Flags that several commands share.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use chrono::{DateTime, Days, Local, NaiveDateTime, NaiveTime};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{Problem, ProblemFields, ProblemSet};

use crate::{files::read_shapes, terminal::note, usage::Usage};

#[derive(Args)]
pub(crate) struct ProblemFlags {
    #[command(flatten)]
    pub fields: ProblemFields,
    /// A table with the columns m, n and k, and perhaps trans, batch, precision and calls; or a log of rocBLAS or hipBLASLt. The flags fill in what it lacks
    #[arg(long, value_name = "FILE", conflicts_with = "size")]
    shapes: Option<PathBuf>,
    /// How the matrices of those problems are stored [default: column]
    #[arg(long, ignore_case = true)]
    layout: Option<Layout>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Layout {
    #[value(alias = "row-major")]
    Row,
    #[value(alias = "col", alias = "column-major")]
    Column,
}

impl ProblemFlags {
    pub(crate) fn are_absent(&self) -> bool {
        self.fields == ProblemFields::ANY && self.shapes.is_none() && self.layout.is_none()
    }

    pub(crate) fn has_shapes(&self) -> bool {
        self.shapes.is_some()
    }

    fn is_row_major(&self) -> bool {
        self.layout == Some(Layout::Row)
    }

    /// The flags alone, or with each row of the table in turn, in column-major terms, and how often that is called.
    fn rows(&self) -> Result<Vec<(ProblemFields, u64)>> {
        let rows = match &self.shapes {
            None => vec![(ProblemFields::ANY, 1)],
            Some(path) => read_shapes(path, self.is_row_major())
                .with_context(|| format!("cannot use the shapes in {}", path.display()))?,
        };
        let in_columns = |fields: ProblemFields| if self.is_row_major() { fields.row_major() } else { fields };
        Ok(rows.into_iter().map(|(row, calls)| (in_columns(row.or(&self.fields)), calls)).collect())
    }

    /// Every combination that they name, in column-major terms, with `usual`'s value for a flag that is left out.
    pub(crate) fn problems(&self, usual: &Problem) -> Result<Vec<Problem>> {
        Ok(self.calls(usual)?.into_iter().map(|(problem, _)| problem).collect())
    }

    /// The same, each with how often a program calls it.
    pub(crate) fn calls(&self, usual: &Problem) -> Result<Vec<(Problem, u64)>> {
        /// More would bury what follows.
        const SHOWN: usize = 5;
        let (mut set, mut counts) = (ProblemSet::default(), HashMap::<_, u64>::new());
        let terms =
            if self.is_row_major() { "as a column-major product, in which A and B change places: " } else { "" };
        for (fields, calls) in self.rows()? {
            set.add(fields.combinations(usual)).map_err(|error| Usage(format!("{terms}{error}")))?;
            for problem in fields.combinations(usual) {
                counts.entry(problem).and_modify(|count| *count = count.saturating_add(calls)).or_insert(calls);
            }
        }
        let problems: Vec<_> = set.into_vec().into_iter().map(|problem| (problem, counts[&problem])).collect();
        if !self.is_row_major() {
            return Ok(problems);
        }
        for (problem, _) in problems.iter().take(SHOWN) {
            note(format!("Row-major {} is column-major {problem}.", problem.row_major()));
        }
        if problems.len() > SHOWN {
            note(format!(
                "In the other {} too, m and n change places, and so do the transposes.",
                problems.len() - SHOWN
            ));
        }
        Ok(problems)
    }

    /// The same as a filter, where a flag that is left out allows any value.
    pub(crate) fn filter(&self) -> Result<impl Fn(&Problem) -> bool + use<>> {
        let rows = self.rows()?;
        Ok(move |problem: &Problem| rows.iter().any(|(fields, _)| fields.allows(problem)))
    }
}

/// `07:00` for the next time that the calendar's clock shows it, or `2027-01-31 07:00`.
pub(crate) fn moment(text: &str) -> Result<DateTime<Local>, String> {
    next_moment(text, Local::now().naive_local())
        // The hour that a change to summer time skips is taken for the one after it.
        .and_then(|local| {
            (0..3).find_map(|hours| (local + chrono::Duration::hours(hours)).and_local_timezone(Local).earliest())
        })
        .ok_or_else(|| "write a time of day such as 07:00, or a date to come such as \"2027-01-31 07:00\"".to_owned())
}

fn next_moment(text: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    let text = text.trim().to_uppercase();
    let time = ["%H:%M", "%H:%M:%S", "%H.%M", "%I:%M%p", "%I:%M %p"]
        .iter()
        .find_map(|form| NaiveTime::parse_from_str(&text, form).ok());
    let dated = || {
        ["%F %H:%M", "%FT%H:%M", "%F %T", "%FT%T"]
            .iter()
            .find_map(|form| NaiveDateTime::parse_from_str(&text, form).ok())
    };
    let candidates =
        time.map(|time| now.date().and_time(time)).into_iter().flat_map(|today| [today, today + Days::new(1)]);
    candidates.chain(dated()).find(|moment| *moment > now)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_the_next_one_and_a_date_must_be_yet_to_come() {
        let now = "2027-01-30T22:15:00".parse().unwrap();
        let read = |text| next_moment(text, now).map(|moment| moment.format("%d %R").to_string());
        assert_eq!(
            ["07:00", "7:00 am", "23:00", "2027-02-02 06:30"].map(|text| read(text).unwrap()),
            ["31 07:00", "31 07:00", "30 23:00", "02 06:30"]
        );
        assert_eq!(["7", "25:00", "2027-01-30 07:00"].map(read), [None, None, None]);
    }
}
