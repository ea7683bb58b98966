//! Which parameters matter: the best speed that each of a parameter's values reached.

use std::collections::{BTreeMap, BTreeSet};

use gemmcrowd_charts::{Axis, Chart, Mark, Point, Scale, Series};
use gemmcrowd_core::{
    Config, Origin, Problem,
    statistics::{format_rate, median},
};

use crate::store::Tried;

/// The fastest family, and a chart for each of its parameters that varied, the most telling first.
pub(super) fn effects(problem: &Problem, tried: &[Tried]) -> Option<(String, Vec<Chart>)> {
    // A researcher's Configs can name any parameters, and each would get a chart.
    let known = tried.iter().filter(|tried| tried.config.origin() != Origin::Own && !tried.is_abandoned);
    let fastest = &known.min_by(|one, other| one.median_ms.total_cmp(&other.median_ms))?.config;
    // CLBlast's family has kernels with other parameters. Our own Configs leave out a later parameter that is 0.
    let is_alike = |config: &Config| {
        config.family == fastest.family
            && (config.origin() == Origin::BuiltIn || config.parameters.keys().eq(fastest.parameters.keys()))
    };
    let alike: Vec<_> = tried.iter().filter(|tried| is_alike(&tried.config)).collect();
    let names: BTreeSet<_> = alike.iter().flat_map(|tried| tried.config.parameters.keys()).collect();
    let mut charts: Vec<_> = names.into_iter().filter_map(|name| effect(problem, name, &alike)).collect();
    charts.sort_by(|one, other| other.0.total_cmp(&one.0));
    Some((fastest.family.clone(), charts.into_iter().map(|(_, chart)| chart).collect()))
}

/// The share of the speed that the worst value loses, and the chart. `None` if the parameter never varied.
fn effect(problem: &Problem, name: &str, alike: &[&Tried]) -> Option<(f64, Chart)> {
    let mut by_value = BTreeMap::<u32, Vec<&Tried>>::new();
    for tried in alike {
        by_value.entry(tried.config.parameters.get(name).copied().unwrap_or(0)).or_default().push(tried);
    }
    let (mut timed, mut too_slow) = (Vec::new(), Vec::new());
    for (position, (value, kernels)) in (0_u32..).zip(&by_value) {
        let rates: Vec<_> = kernels.iter().map(|tried| problem.gflops(tried.median_ms)).collect();
        let (best, usual) = (rates.iter().copied().fold(0.0, f64::max), median(&rates));
        let (points, mark) = match kernels.iter().all(|tried| tried.is_abandoned) {
            true => (&mut too_slow, "always too slow; estimated "),
            false => (&mut timed, ""),
        };
        points.push(Point {
            x: position.into(),
            y: best,
            interval: Some((usual, best)),
            label: format!("{name}={value}"),
            value: format!(
                "{mark}best {}, median {} GFLOP/s of {}",
                format_rate(best),
                format_rate(usual),
                rates.len()
            ),
        });
    }
    let bests = || timed.iter().chain(&too_slow).map(|point| point.y);
    let loss = 1.0 - bests().fold(f64::INFINITY, f64::min) / bests().fold(0.0, f64::max);
    let series =
        [("", timed), ("Always too slow (estimate)", too_slow)].into_iter().filter(|(_, points)| !points.is_empty());
    let chart = Chart {
        title: format!("{name}: up to {:.0}%", 100.0 * loss),
        x: Axis::new(name, Scale::Categories(by_value.keys().map(u32::to_string).collect())),
        y: Axis::new("GFLOP/s", Scale::Linear),
        series: series.map(|(label, points)| Series { label: label.into(), mark: Mark::Dots, points }).collect(),
    };
    (by_value.len() > 1).then_some((loss, chart))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tried(family: &str, parameters: &[(&str, u32)], median_ms: f64) -> Tried {
        let parameters = parameters.iter().map(|&(name, value)| (name.into(), value)).collect();
        Tried {
            config: Config { family: family.into(), revision: 1, parameters }.into(),
            median_ms,
            is_abandoned: false,
        }
    }

    fn titles(all: &[Tried]) -> Vec<String> {
        effects(&Problem::COMMON, all).unwrap().1.into_iter().map(|chart| chart.title).collect()
    }

    #[test]
    fn of_clblasts_kernels_only_the_fastest_is_charted() {
        let all = [("MWG", 16, 8.0), ("MWG", 32, 4.0), ("WGD", 8, 2.0), ("WGD", 16, 1.0)];
        assert_eq!(
            titles(&all.map(|(name, value, time_ms)| tried("clblast", &[(name, value)], time_ms))),
            ["WGD: up to 50%"]
        );
    }

    #[test]
    fn a_value_that_was_always_abandoned_counts_and_a_parameter_that_is_left_out_is_0() {
        let abandoned = Tried { is_abandoned: true, ..tried("tiled", &[("tile", 8), ("later", 1)], 4.0) };
        let all = [tried("tiled", &[("tile", 8)], 1.0), tried("tiled", &[("tile", 16)], 1.25), abandoned];
        assert_eq!(titles(&all), ["later: up to 75%", "tile: up to 20%"]);
    }
}
