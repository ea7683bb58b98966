//! Which readings share a panel, and what its x stands for.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use anyhow::{Result, ensure};
use gemmcrowd_charts::{Axis, Chart, Mark, Point, SERIES_STYLES, Scale, Series, size_label};
use gemmcrowd_core::{Problem, Transposes, statistics::format_rate};

use super::{Metric, source::Reading};

const MOST_PANELS: usize = 60;
const DIMENSIONS: [&str; 3] = ["m", "n", "k"];
/// The share of a category's width over which its dots are spread, so that none hides another.
const SPREAD: f64 = 0.5;

pub(super) fn arrange(readings: &[Reading], metric: Metric) -> Result<Vec<Chart>> {
    let panels = grouped(readings, |Reading { problem, panel, .. }| {
        // Precisions that are accumulated alike share a panel.
        let precision = problem.precision.accumulator();
        (precision, panel.clone(), panel.is_none().then_some(problem.trans), problem.batch)
    });
    ensure!(panels.len() <= MOST_PANELS, "a figure holds {MOST_PANELS} panels, and these files need {}", panels.len());
    let charts: Vec<Chart> = panels.iter().map(|(_, readings)| panel(readings, metric)).collect();
    let labels: BTreeSet<&String> = charts.iter().flat_map(|chart| &chart.series).map(|series| &series.label).collect();
    let lines = labels.len();
    ensure!(lines <= SERIES_STYLES, "a figure holds {SERIES_STYLES} lines, and these files need {lines}");
    Ok(charts)
}

/// In the order of first appearance.
fn grouped<'a, K: Clone + Eq + Hash>(
    readings: impl IntoIterator<Item = &'a Reading>,
    key: impl Fn(&Reading) -> K,
) -> Vec<(K, Vec<&'a Reading>)> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for reading in readings {
        let place = *places.entry(key(reading)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(reading);
    }
    groups
}

fn panel(readings: &[&Reading], metric: Metric) -> Chart {
    let precisions: BTreeSet<_> = readings.iter().map(|reading| reading.problem.precision).collect();
    let routines = precisions.iter().map(|precision| precision.routine()).collect::<Vec<_>>().join(" and ");
    let title = match (&readings[0].panel, readings[0].problem.trans) {
        (Some(panel), _) => format!("{routines}: {panel}"),
        (None, Transposes::NN) => routines,
        (None, trans) => format!("{routines}, {}", trans.to_string().to_uppercase()),
    };
    let title =
        if readings[0].problem.batch > 1 { format!("{title}, batch {}", readings[0].problem.batch) } else { title };
    let (x, along) = Along::choose(readings);
    let lines = grouped(readings.iter().copied(), |reading| match precisions.len() {
        1 => reading.line.clone(),
        _ => format!("{}, {}", reading.line, reading.problem.precision.description()),
    });
    let count = lines.len() as f64;
    let series = |(index, (label, readings)): (usize, (String, Vec<&Reading>))| {
        let (mark, offset) = match along {
            Along::Dimension(_) => (Mark::Line, 0.0),
            Along::Cases(_) => (Mark::Dots, SPREAD * ((index as f64 + 0.5) / count - 0.5)),
        };
        let point = |Reading { problem, time_ms, .. }: &Reading| {
            let rate = time_ms.inverted(|time| metric.rate(problem, time));
            Point {
                x: along.place(problem) + offset,
                y: rate.median,
                interval: (rate.low < rate.high).then_some((rate.low, rate.high)),
                label: format!("{label}, {problem}"),
                value: format!("{} {}", format_rate(rate.median), metric.unit()),
            }
        };
        let mut points: Vec<_> = readings.into_iter().map(point).collect();
        points.sort_by(|one, other| one.x.total_cmp(&other.x));
        Series { label, mark, points }
    };
    let series = lines.into_iter().enumerate().map(series).collect();
    Chart { title, x, y: Axis::new(metric.unit(), Scale::Linear), series }
}

enum Along {
    /// m, n or k, by its index.
    Dimension(usize),
    /// Sorted. For problems that no one number orders.
    Cases(Vec<([u32; 3], Transposes)>),
}

impl Along {
    fn choose(readings: &[&Reading]) -> (Axis, Self) {
        let cases: BTreeSet<_> =
            readings.iter().map(|reading| (reading.problem.size(), reading.problem.trans)).collect();
        let cases = Vec::from_iter(cases);
        let (first, first_trans) = cases[0];
        let (varying, fixed): (Vec<_>, Vec<_>) =
            (0..3).partition(|&index: &usize| cases.iter().any(|(size, _)| size[index] != first[index]));
        let trans_varies = cases.iter().any(|(_, trans)| *trans != first_trans);
        let move_together = cases.iter().all(|(size, _)| varying.iter().all(|&index| size[index] == size[varying[0]]));

        if !varying.is_empty() && move_together && !trans_varies {
            let mut label = varying.iter().map(|&index| DIMENSIONS[index]).collect::<Vec<_>>().join(" = ");
            let fixed: Vec<_> =
                fixed.iter().map(|&index| format!("{} = {}", DIMENSIONS[index], first[index])).collect();
            if !fixed.is_empty() {
                label = format!("{label} ({})", fixed.join(", "));
            }
            let sizes: Vec<_> = cases.iter().map(|(size, _)| size[varying[0]]).collect();
            let scale = if doubles(&sizes) { Scale::Doubling } else { Scale::Linear };
            return (Axis::new(label, scale), Self::Dimension(varying[0]));
        }
        let shape = |size: [u32; 3]| size.map(|length| size_label(length.into())).join("×");
        let name = |&(size, trans): &([u32; 3], Transposes)| match (trans_varies, varying.is_empty()) {
            (true, true) => trans.to_string().to_uppercase(),
            (true, false) => format!("{} {}", shape(size), trans.to_string().to_uppercase()),
            (false, _) => shape(size),
        };
        let label = if trans_varies && varying.is_empty() {
            format!("Transposes at {}", shape(first))
        } else {
            "m × n × k".to_owned()
        };
        (Axis::new(label, Scale::Categories(cases.iter().map(name).collect())), Self::Cases(cases))
    }

    fn place(&self, problem: &Problem) -> f64 {
        match self {
            Self::Dimension(index) => problem.size()[*index].into(),
            Self::Cases(cases) => cases.partition_point(|case| *case < (problem.size(), problem.trans)) as f64,
        }
    }
}

/// Whether each of the rising `sizes` is the one before it doubled, once or more.
fn doubles(sizes: &[u32]) -> bool {
    sizes.len() > 2 && sizes.windows(2).all(|pair| pair[1] % pair[0] == 0 && (pair[1] / pair[0]).is_power_of_two())
}
