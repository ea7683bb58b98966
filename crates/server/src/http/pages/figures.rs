//! How pages write numbers and names.

use std::borrow::Borrow;

use gemmcrowd_core::{
    Config, Precision, Problem,
    protocol::PublishedResult,
    statistics::{Interval, format_rate},
};
use gemmcrowd_formats::clblast_tuner;
use gemmcrowd_kernels::{CLBLAST, Family, Origin};
use uuid::Uuid;

use crate::{
    rules::ranking::Standing,
    store::{Entry, Model},
};

pub(crate) fn size(problem: &Problem) -> String {
    match problem.size() {
        [m, n, k] if m == n && n == k => format!("{m}³"),
        [m, n, k] => format!("{m}×{n}×{k}"),
    }
}

pub(crate) fn problem(problem: impl Borrow<Problem>) -> String {
    let problem = problem.borrow();
    format!("{} {} {}", problem.precision.routine(), size(problem), problem.trans)
}

/// Four significant digits.
pub(crate) fn milliseconds(time_ms: f64) -> String {
    format!("{time_ms:.*}", (3.0 - time_ms.log10().floor()).clamp(0.0, 9.0) as usize)
}

pub(crate) fn gain(gain: f64) -> String {
    format!("{gain:.2}×")
}

pub(crate) fn gain_of(result: impl Borrow<PublishedResult>) -> String {
    result.borrow().gain.map(gain).unwrap_or_default()
}

/// The speed, or why there is none.
pub(crate) fn headline(result: impl Borrow<PublishedResult>) -> String {
    let result = result.borrow();
    result.gflops.map_or_else(|| result.outcome.label().replace('_', " "), |rate| format_rate(rate.median))
}

pub(crate) fn display_name(id: &Uuid, name: &Option<String>) -> String {
    name.clone().unwrap_or_else(|| format!("Anonymous {}", &id.to_string()[..4]))
}

pub(crate) fn is_outdated(config: &Config) -> bool {
    Family::named(&config.family).is_ok_and(|family| config.revision < family.revision)
}

pub(crate) fn is_own(config: &Config) -> bool {
    Origin::of(&config.family) == Origin::Own
}

pub(crate) fn sums_in_half(library: &str, problem: impl Borrow<Problem>) -> bool {
    library == CLBLAST && problem.borrow().precision == Precision::H
}

/// The call that makes CLBlast use a Config of its family.
pub(crate) fn override_call(config: &Config, problem: impl Borrow<Problem>) -> Option<String> {
    (config.family == CLBLAST).then(|| clblast_tuner::override_call(config, problem.borrow().precision))
}

pub(super) struct Rate {
    pub median: String,
    pub interval: String,
}

impl Rate {
    pub(super) fn new(rate: &Interval) -> Self {
        Self {
            median: format_rate(rate.median),
            interval: format!("{}–{}", format_rate(rate.low), format_rate(rate.high)),
        }
    }
}

/// One line of a board.
pub(super) struct Line {
    pub model: Model,
    pub detail: String,
    pub problem: Problem,
    pub standing: Standing,
    pub rate: Rate,
    /// In percent of the longest bar.
    pub bar: Interval,
    pub gain: String,
    pub ties: Vec<Uuid>,
    /// The fastest unconfirmed claim, with its speed.
    pub claim: Option<(Uuid, String)>,
}

impl Line {
    /// Each bar is drawn against the fastest entry of its precision.
    pub(super) fn all(entries: &[Entry]) -> Vec<Self> {
        let mut longest = [0.0_f64; 5];
        for entry in entries {
            let longest = &mut longest[entry.problem.precision as usize];
            *longest = longest.max(entry.timing(&entry.standing).gflops.high);
        }
        let line = |entry: &Entry| {
            let rate = entry.timing(&entry.standing).gflops;
            let percent = |rate: f64| (1e3 * rate / longest[entry.problem.precision as usize]).round().max(3.0) / 10.0;
            let boldest = entry.claims.iter().max_by(|one, other| one.gain.total_cmp(&other.gain));
            Self {
                model: entry.model.clone(),
                detail: entry.model.detail(),
                problem: entry.problem,
                standing: entry.standing.clone(),
                rate: Rate::new(&rate),
                bar: Interval { median: percent(rate.median), low: percent(rate.low), high: percent(rate.high) },
                gain: gain(entry.standing.gain),
                ties: entry.ties.iter().map(|tie| tie.result).collect(),
                claim: boldest.map(|claim| (claim.result, format_rate(entry.timing(claim).gflops.median))),
            }
        };
        entries.iter().map(line).collect()
    }
}
