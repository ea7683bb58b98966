//! The JSON layout of rocsparse-bench: a full grid of x values by series.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use gemmcrowd_core::{
    Precision, Transposes,
    statistics::{Interval, Timing},
};
use serde_json::{Value, json};

use super::{Case, OURS, Report};

/// A line of the plot, which the layout calls a y value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Series {
    precision: Precision,
    trans: Transposes,
    batch: u32,
    library: &'static str,
}

impl Series {
    fn of(case: &Case) -> Self {
        Self {
            precision: case.problem.precision,
            trans: case.problem.trans,
            batch: case.problem.batch,
            library: case.library,
        }
    }

    fn label(&self) -> String {
        let batch = if self.batch > 1 { format!(",batch={}", self.batch) } else { String::new() };
        format!("precision={},trans={}{batch},library={}", self.precision, self.trans, self.library)
    }

    /// The command that times this series at one size.
    fn command(&self, size: &str) -> String {
        let mut command =
            format!("gemmcrowd bench --size {size} --precision {} --trans {}", self.precision, self.trans);
        if self.batch > 1 {
            command += &format!(" --batch {}", self.batch);
        }
        if self.library != OURS {
            command += &format!(" --against {}", self.library.trim_end_matches("-tuned"));
        }
        command
    }
}

impl Report {
    pub fn to_rocsparse(&self) -> Value {
        let sizes = distinct(self.results.iter().map(size_label));
        let all_series = distinct(self.results.iter().map(Series::of));
        let timings: HashMap<_, _> =
            self.results.iter().map(|case| ((Series::of(case), size_label(case)), case.timing)).collect();
        let mut results = Vec::new();
        for series in &all_series {
            for size in &sizes {
                let timing = timings.get(&(*series, size.clone()));
                results.push(json!({ "cmdline": series.command(size), "timing": figures(timing) }));
            }
        }
        let device = &self.device;
        json!({
            "date": self.date,
            "gemmcrowd version": self.version,
            "config gpu": {
                "name": device.model().title(),
                "driver": device.driver,
                "memory": (device.memory_bytes >> 20).to_string(),
                "clockrate": device.clock_mhz.to_string(),
            },
            "cmdline": self.command,
            "xargs": sizes,
            "yargs": all_series.iter().map(Series::label).collect::<Vec<_>>(),
            "results": results,
        })
    }
}

fn size_label(case: &Case) -> String {
    match case.problem.size() {
        [m, n, k] if m == n && n == k => m.to_string(),
        _ => case.problem.size_label(),
    }
}

/// The layout has no way to leave a cell out, so one that was not measured reads `nan`.
fn figures(timing: Option<&Timing>) -> Value {
    let strings = |interval: Interval| [interval.median, interval.low, interval.high].map(|value| value.to_string());
    let [time, flops, bandwidth] = match timing {
        Some(timing) => [timing.time_ms, timing.gflops, timing.gbs].map(strings),
        None => std::array::from_fn(|_| ["nan"; 3].map(str::to_owned)),
    };
    json!({ "time": time, "flops": flops, "bandwidth": bandwidth })
}

/// Values in the order in which they first appear.
fn distinct<T: Clone + Eq + Hash>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}
