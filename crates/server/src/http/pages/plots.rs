//! What the site's charts show.

use std::{cmp::Reverse, collections::BTreeMap};

use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::{
    Clock, Precision, Problem,
    statistics::{Interval, format_rate},
};

use super::figures::{self, Rate, four_digits};
use crate::{
    rules::search_summary::Improvement,
    store::{Entry, Tried},
};

fn speed_axis() -> Axis {
    Axis::new("GFLOP/s", Scale::Linear)
}

fn unlabelled(mark: Mark, points: Vec<Point>) -> Vec<Series> {
    vec![Series { label: String::new(), mark, points }]
}

fn speed(x: f64, problem: &Problem, time_ms: Interval, what: &str) -> Point {
    let gflops = time_ms.inverted(|time_ms| problem.gflops(time_ms));
    let Rate { median, interval, .. } = Rate::new(&gflops);
    Point {
        x,
        y: gflops.median,
        interval: Some((gflops.low, gflops.high)),
        label: what.to_owned(),
        value: format!("{median} GFLOP/s ({interval})"),
    }
}

/// A chart for each precision, with a line for each label and pair of transposes. Only squares have one
/// size. The fullest chart comes first.
pub(super) fn scaling(times: impl Iterator<Item = (Problem, String, Interval)>) -> Vec<Chart> {
    let mut panels = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (problem, label, time_ms) in times.filter(|(problem, ..)| *problem == problem.with_size([problem.m; 3])) {
        let label = format!("{}, {label}", problem.trans);
        let point = speed(problem.m.into(), &problem, time_ms, &format!("{label}, {}", figures::size(&problem)));
        panels.entry(problem.precision).or_default().entry(label).or_default().push(point);
    }
    let line = |(label, mut points): (String, Vec<Point>)| {
        points.sort_by(|one, other| one.x.total_cmp(&other.x));
        Series { label, mark: Mark::Line, points }
    };
    let chart = |(precision, lines): (Precision, BTreeMap<_, _>)| Chart {
        title: figures::routine(precision),
        x: Axis::new("m = n = k", Scale::Doubling),
        y: speed_axis(),
        series: lines.into_iter().map(line).collect(),
    };
    let mut charts: Vec<_> = panels.into_iter().map(chart).collect();
    charts.sort_by_key(|chart| Reverse(chart.series.iter().map(|series| series.points.len()).sum::<usize>()));
    charts
}

pub(super) fn scaling_by_family(entries: &[Entry]) -> Vec<Chart> {
    let has_several_stacks = entries.iter().any(|entry| entry.stack != entries[0].stack);
    scaling(entries.iter().flat_map(|entry| {
        let stack = if has_several_stacks { format!(", {}", entry.stack.title()) } else { String::new() };
        entry
            .leaders
            .iter()
            .map(move |it| (entry.problem, format!("{}{stack}", figures::family(&it.config)), it.tally.time_ms))
    }))
}

pub(super) fn spread(problem: &Problem, tried: &[Tried], clock: Clock) -> Option<Chart> {
    const BINS: usize = 25;
    let rates = || tried.iter().filter(|tried| !tried.is_abandoned).map(|tried| problem.gflops(tried.median_ms));
    let width = rates().reduce(f64::max)? / BINS as f64;
    let mut counts = [0_u32; BINS];
    rates().for_each(|rate| counts[((rate / width) as usize).min(BINS - 1)] += 1);
    let bar = |(bin, count): (u32, u32)| {
        let from = f64::from(bin) * width;
        Point {
            x: from + width / 2.0,
            y: count.into(),
            interval: None,
            label: format!("{} to {} GFLOP/s", format_rate(from), format_rate(from + width)),
            value: figures::count(count as usize, "kernel"),
        }
    };
    let bars = (0..).zip(counts).filter(|(_, count)| *count > 0).map(bar).collect();
    Some(Chart {
        title: format!("Kernels that were checked, timed by {}", figures::clock(clock)),
        x: speed_axis(),
        y: Axis::new("Kernels", Scale::Count),
        series: unlabelled(Mark::Bars(width), bars),
    })
}

pub(super) fn progress(problem: &Problem, improvements: &[Improvement]) -> Option<Chart> {
    let point = |&Improvement { at, time_ms }: &Improvement| {
        speed(at.timestamp() as f64, problem, time_ms, &at.format("%F %T").to_string())
    };
    let series = unlabelled(Mark::Steps, improvements.iter().map(point).collect());
    (!improvements.is_empty()).then(|| Chart {
        title: "The best over time, in finals".into(),
        x: Axis::new("Measured (UTC)", Scale::Time),
        y: speed_axis(),
        series,
    })
}

pub(super) fn samples(samples_ms: &[f64]) -> Chart {
    let point = |(number, &time_ms): (u32, &f64)| Point {
        x: number.into(),
        y: time_ms,
        interval: None,
        label: format!("Sample {number}"),
        value: format!("{} ms", four_digits(time_ms)),
    };
    let series = unlabelled(Mark::Dots, (1..).zip(samples_ms).map(point).collect());
    Chart {
        title: "In the order taken".into(),
        x: Axis::new("Sample", Scale::Count),
        y: Axis::new("Time (ms)", Scale::Linear),
        series,
    }
}
