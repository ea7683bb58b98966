//! The JSON layout of rocsparse-bench: a full grid of x values by series.

use std::collections::HashMap;

use gemmcrowd_core::statistics::Interval;
use serde_json::{Value, json};

use super::{Case, Report};

/// Values in the order in which they first appear.
fn distinct(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

impl Report {
    /// The layout has no way to leave a cell out, so one that was not measured reads `nan`.
    pub fn to_rocsparse(&self) -> Value {
        let x = |case: &Case| match case.problem.size() {
            [m, n, k] if m == n && n == k => m.to_string(),
            _ => case.problem.size_label(),
        };
        let y = |case: &Case| {
            format!("precision={},trans={},library={}", case.problem.precision, case.problem.trans, case.library)
        };
        let (xs, ys) = (distinct(self.results.iter().map(x)), distinct(self.results.iter().map(y)));
        let cases: HashMap<_, _> = self.results.iter().map(|case| ((y(case), x(case)), case)).collect();

        let cell = |y: &String, x: &String| {
            let timing = cases.get(&(y.clone(), x.clone())).map(|case| case.timing);
            let strings = |interval: Option<Interval>| {
                interval.map_or(["nan"; 3].map(str::to_owned), |it| {
                    [it.median, it.low, it.high].map(|value| value.to_string())
                })
            };
            let (flags, library) = y.rsplit_once(",library=").expect("it was just written so");
            let against = if library == super::OURS {
                String::new()
            } else {
                format!(" --against {}", library.trim_end_matches("-tuned"))
            };
            json!({
                "cmdline": format!("gemmcrowd bench --size {x} --{}{against}", flags.replace('=', " ").replace(',', " --")),
                "timing": {
                    "time": strings(timing.map(|timing| timing.time_ms)),
                    "flops": strings(timing.map(|timing| timing.gflops)),
                    "bandwidth": strings(timing.map(|timing| timing.gbs)),
                },
            })
        };
        let results: Vec<_> = ys.iter().flat_map(|y| xs.iter().map(|x| cell(y, x))).collect();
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
            "xargs": xs,
            "yargs": ys,
            "results": results,
        })
    }
}
