//! A sweep for people to read.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Precision,
    statistics::{Timing, format_rate},
};
use gemmcrowd_formats::sweep::{OURS, Report};
use gemmcrowd_kernels::{CLBLAST, HALF_SUMS};
use itertools::Itertools;

use super::UNTUNED;
use crate::terminal::{range, table};

pub(super) fn describe(report: &Report, with_kernels: bool) -> String {
    let mut rows = Vec::new();
    let mut details = Vec::new();
    for cases in report.points() {
        let ours = cases.first().filter(|case| case.library == OURS).map(|case| case.timing.gflops.median);
        for case in cases {
            let Timing { time_ms, gflops, gbs } = case.timing;
            rows.push(vec![
                case.problem.to_string(),
                case.library.to_owned(),
                format!("{:.4}", time_ms.median),
                format_rate(gflops.median),
                range(&gflops),
                format_rate(gbs.median),
                format!("{:.4}", case.pruned.mean_ms),
                format!("{:.1}%", 100.0 * case.pruned.deviation_ms / case.pruned.mean_ms),
                ours.map_or(String::new(), |ours| format!("{:.3}", ours / gflops.median)),
            ]);
            let whose = if case.library == UNTUNED { format!(", {UNTUNED}") } else { String::new() };
            details.extend(case.config.iter().map(|config| format!("{}{whose}: {config}", case.problem)));
            let sums_in_half = case.library.starts_with(CLBLAST) && case.problem.precision == Precision::H;
            details.extend(Some(HALF_SUMS.to_owned()).filter(|label| sums_in_half && !details.contains(label)));
            let kernels = case.kernels.iter().filter(|_| with_kernels);
            details.extend(kernels.map(|kernel| {
                format!(
                    "  {:5.1}% {} global {:?} local {:?}",
                    100.0 * kernel.share,
                    kernel.kernel,
                    kernel.global,
                    kernel.local
                )
            }));
            details.extend(case.library_version.clone().filter(|version| !details.contains(version)));
        }
    }
    let header = ["Problem", "Library", "ms", "GFLOP/s", "95% interval", "GB/s", "Mean ms", "Deviation", "Ours / this"];
    format!(
        "{}, driver {}\n{}, version {}: {}\n\n{}\n\n{}",
        report.device.model().title(),
        report.device.driver,
        report.date.format("%F %R UTC"),
        report.version,
        report.command,
        table(&header, &[2, 3, 4, 5, 6, 7, 8], rows),
        details.into_iter().chain(summaries(report)).join("\n")
    )
}

/// For each precision and other library, our share of its speed over all problems.
pub(super) fn summaries(report: &Report) -> Vec<String> {
    let mut shares = BTreeMap::<_, Vec<_>>::new();
    for cases in report.points().filter(|cases| cases[0].library == OURS) {
        for other in cases.iter().filter(|case| case.library != OURS) {
            let share = cases[0].timing.gflops.median / other.timing.gflops.median;
            shares.entry((other.problem.precision, other.library)).or_default().push(share);
        }
    }
    let summary = |((precision, library), shares): ((Precision, &str), Vec<f64>)| {
        let mean = (shares.iter().map(|share| share.ln()).sum::<f64>() / shares.len() as f64).exp();
        let least = shares.iter().copied().fold(f64::INFINITY, f64::min);
        format!(
            "{}, ours / {library} over {} problems: geometric mean {mean:.3}, least {least:.3}",
            precision.routine(),
            shares.len()
        )
    };
    shares.into_iter().filter(|(_, shares)| shares.len() > 1).map(summary).collect()
}
