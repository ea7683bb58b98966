//! How pages write numbers and names.

use std::borrow::Borrow;

use gemmcrowd_core::{
    Clock, Config, Evidence, Precision, Problem, Stack,
    import::Imported,
    protocol::{PublishedResult, anonymous_name},
    ranking::{Fate, Tally},
    statistics::{Interval, format_rate},
};
use gemmcrowd_formats::clblast_tuner;
use gemmcrowd_kernels::{CLBLAST, Origin};
use uuid::Uuid;

use crate::rules::stacks::StackRanking;

pub(crate) fn size(problem: &Problem) -> String {
    match problem.size() {
        [m, n, k] if m == n && n == k => format!("{m}³"),
        [m, n, k] => format!("{m}×{n}×{k}"),
    }
}

pub(crate) fn problem(problem: impl Borrow<Problem>) -> String {
    let problem = problem.borrow();
    let batch = if problem.batch > 1 { format!(", batch {}", problem.batch) } else { String::new() };
    let comma = if problem.precision.is_blas() { "" } else { "," };
    format!("{}{comma} {} {}{batch}", routine(problem.precision), size(problem), problem.trans)
}

/// BLAS's name where it has one, and otherwise the precision in words.
pub(crate) fn routine(of: Precision) -> String {
    if of.is_blas() { of.routine() } else { precision(of) }
}

/// In words, to begin a label.
pub(crate) fn precision(precision: impl Borrow<Precision>) -> String {
    let (first, rest) = precision.borrow().description().split_at(1);
    first.to_uppercase() + rest
}

pub(crate) fn four_digits(value: f64) -> String {
    format!("{value:.*}", (3.0 - value.log10().floor()).clamp(0.0, 9.0) as usize)
}

pub(crate) fn gain(gain: f64) -> String {
    format!("{gain:.2}×")
}

/// A gain that cannot be told from 1 is not given as one.
pub(crate) fn gain_over_default(tally: &Tally) -> String {
    if tally.ties_default && !tally.is_default { "a tie".to_owned() } else { gain(tally.gain) }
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
    name.clone().unwrap_or_else(|| anonymous_name(id))
}

pub(crate) fn family(config: &Config) -> &str {
    if config.family == CLBLAST { "CLBlast, tuned" } else { &config.family }
}

/// What a grade of evidence means, as a sentence.
pub(crate) fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Single => "It rests on one volunteer's word.",
        Evidence::Reproduced => "Several volunteers agree on it.",
        Evidence::Trusted => "Someone whom the admin vouches for measured it.",
    }
}

/// A stack's title, from its name in the database.
pub(crate) fn stack(name: &str) -> &str {
    name.parse().map_or(name, |stack: Stack| stack.title())
}

pub(crate) fn clock(clock: Clock) -> &'static str {
    if clock == Clock::Wall { "the wall clock" } else { "OpenCL events" }
}

/// Such as `1 volunteer` or `2 volunteers`.
pub(crate) fn count(count: impl Borrow<usize>, noun: &str) -> String {
    format!("{} {noun}{}", count.borrow(), if *count.borrow() == 1 { "" } else { "s" })
}

pub(crate) fn is_own(config: &Config) -> bool {
    config.origin() == Origin::Own
}

pub(crate) fn sums_in_half(library: &str, problem: impl Borrow<Problem>) -> bool {
    library == CLBLAST && problem.borrow().precision == Precision::H
}

/// The call that makes CLBlast use a Config of its family.
pub(crate) fn override_call(config: &Config, problem: impl Borrow<Problem>) -> Option<String> {
    (config.family == CLBLAST).then(|| clblast_tuner::override_call(config, problem.borrow().precision).ok()).flatten()
}

/// For imported parameters of CLBlast: the name of the kernel that they are for, and the call that makes it use them.
pub(crate) fn imported_override(
    Imported { problem, library, config, .. }: &Imported,
) -> Option<(&'static str, String)> {
    let kernel = clblast_tuner::kernel_name(config).filter(|_| library == CLBLAST)?;
    let config = Config { family: CLBLAST.to_owned(), revision: 1, parameters: config.clone() };
    Some((kernel, clblast_tuner::override_call(&config, problem.precision).ok()?))
}

pub(super) struct Rate {
    pub median: String,
    pub interval: String,
    /// The median in GB/s, where memory is the limit.
    pub gbs: Option<String>,
}

impl Rate {
    pub(super) fn of(problem: &Problem, time_ms: Interval) -> Self {
        let gbs = problem.is_memory_bound().then(|| format_rate(problem.gbs(time_ms.median)));
        Self { gbs, ..Self::new(&time_ms.inverted(|time_ms| problem.gflops(time_ms))) }
    }

    pub(super) fn new(rate: &Interval) -> Self {
        Self {
            median: format_rate(rate.median),
            interval: format!("{}–{}", format_rate(rate.low), format_rate(rate.high)),
            gbs: None,
        }
    }
}

/// What a final did for its Config's place, in a few words.
pub(super) fn verdict(result: &PublishedResult, ranked: Option<&StackRanking>) -> &'static str {
    match ranked.and_then(|ranked| ranked.ranking.fates.get(&result.id)) {
        Some(Fate::Counted) => "Counts",
        Some(Fate::Failed) => "Objects: it failed",
        Some(Fate::Disagrees) => "Does not count: its gain is too far from those that do",
        Some(Fate::ShortOfQuorum) => "Agrees, but with too few for a quorum",
        Some(Fate::SameMachine) => "Does not count: this machine has voted under another name",
        Some(Fate::OutlyingDefault) => "Does not count: its default took over twice or under half the usual time",
        Some(Fate::NotTrusted) => "Does not count, because trusted volunteers have voted",
        Some(Fate::Baseline) => "No vote: the default was timed only to compare others with",
        Some(Fate::OnlyBaseline) => "Counts for the speed alone: the default was timed only to compare others with",
        Some(Fate::Refuted) => "Refuted: others found this kernel wrong or far slower",
        None if result.final_id.is_none() && result.outcome.time_ms().is_none() => "Failed outside a final, so no vote",
        None if result.final_id.is_none() => "No vote: only finals rank",
        None if result.drifted => "No vote: the machine's speed changed",
        None if result.time_ms.is_some() && result.gain.is_none() => "No vote: the default was not timed beside it",
        None if ranked.is_some_and(|ranked| ranked.is_sampled) => {
            "Outside the sample of votes, or not this volunteer's one vote"
        }
        None => "No vote: a volunteer has one, from their latest steady finals",
    }
}
