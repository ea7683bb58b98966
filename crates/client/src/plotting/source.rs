//! The times in one file.

use anyhow::{Context, Result, bail, ensure};
use gemmcrowd_core::{Precision, Problem, limits, statistics::Interval};
use gemmcrowd_formats::{clblast_table, import::decode};
use serde::Deserialize;

pub(crate) struct Source {
    pub(super) name: String,
    pub(super) device: Option<String>,
    pub(super) readings: Vec<Reading>,
}

pub(super) struct Reading {
    pub problem: Problem,
    /// The name of its line in the legend.
    pub line: String,
    pub panel: Option<String>,
    /// Without width if the file gives no interval.
    pub time_ms: Interval,
}

/// What `bench` and `tune` print. Their rates are not read, so that one formula serves every file.
#[derive(Deserialize)]
#[serde(expecting = "the JSON of bench or tune")]
struct Report {
    device: Option<Device>,
    results: Vec<Case>,
}

#[derive(Deserialize)]
struct Device {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Case {
    problem: Problem,
    panel: Option<String>,
    library: Option<String>,
    time_ms: Option<Interval>,
    evaluations: Option<u64>,
    best: Option<Finalist>,
    default: Option<Finalist>,
}

#[derive(Deserialize)]
struct Finalist {
    time_ms: Interval,
}

impl Source {
    /// `precision` serves CLBlast tables that do not name theirs.
    pub(crate) fn read(name: &str, bytes: &[u8], precision: Option<Precision>) -> Result<Self> {
        let text = decode(bytes);
        let (device, readings) =
            if text.trim_start().starts_with('{') { report(&text)? } else { (None, table(&text, precision)?) };
        ensure!(!readings.is_empty(), "it holds no times to draw");
        Ok(Self { name: name.to_owned(), device, readings })
    }
}

fn table(text: &str, precision: Option<Precision>) -> Result<Vec<Reading>> {
    let reading = |clblast_table::LibraryTime { problem, library, time_ms }| Reading {
        problem,
        line: library.to_owned(),
        panel: None,
        time_ms: Interval { median: time_ms, low: time_ms, high: time_ms },
    };
    ensure!(
        clblast_table::is_in(text),
        "it is neither JSON from `bench --json` or `tune --json`, nor a table of CLBlast's"
    );
    Ok(clblast_table::read(text, precision)?.into_iter().map(reading).collect())
}

fn report(text: &str) -> Result<(Option<String>, Vec<Reading>)> {
    let mut json = serde_json::Deserializer::from_str(text);
    let report: Report = serde_path_to_error::deserialize(&mut json)?;
    json.end()?;
    let mut readings = Vec::new();
    for (index, case) in report.results.into_iter().enumerate() {
        readings.extend(case.readings().with_context(|| format!("results[{index}]"))?);
    }
    Ok((report.device.and_then(|device| device.name), readings))
}

impl Case {
    fn readings(self) -> Result<Vec<Reading>> {
        let Self { problem, panel, library, time_ms, evaluations, best, default } = self;
        problem.validate()?;
        let times = match (library, time_ms) {
            (Some(library), Some(time_ms)) => vec![(proper_name(&library).to_owned(), time_ms)],
            (None, None) if evaluations.is_some() || best.is_some() || default.is_some() => {
                let finalists = [("best", best), ("default", default)].into_iter();
                finalists.filter_map(|(line, finalist)| Some((line.to_owned(), finalist?.time_ms))).collect()
            }
            _ => bail!("it needs library and time_ms, or best and default"),
        };
        let reading = |(line, time_ms): (String, Interval)| {
            let Interval { low, median, high } = time_ms;
            ensure!(0.0 < low && low <= median && median <= high, "time_ms must have 0 < low <= median <= high");
            ensure!(problem.gflops(low) <= limits::GFLOPS, "time_ms is shorter than any device could take");
            Ok(Reading { problem, line, panel: panel.clone(), time_ms })
        };
        times.into_iter().map(reading).collect()
    }
}

/// As its makers and CLBlast's tables spell it.
fn proper_name(library: &str) -> &str {
    let mut names = clblast_table::LIBRARIES.into_iter().chain(["OpenBLAS"]);
    names.find(|name| name.eq_ignore_ascii_case(library)).unwrap_or(library)
}
