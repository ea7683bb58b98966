//! Tuning all of a program's calls within one budget, which they share by the time that the program spends in them.

use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{Config, Problem, limits};
use gemmcrowd_kernels::rough_seconds;
use itertools::Itertools;
use serde::Serialize;

use super::{
    Agenda, Session, correct_claims,
    knowledge::Knowledge,
    survey::{survey, tiny},
};
use crate::{
    device::Device,
    home::Home,
    journal::update_selector,
    terminal::{note, progress},
};

/// A problem gets a search of its own if it takes this share of the program's time. The others are only surveyed.
const WORTH_A_SEARCH: f64 = 0.1;
/// The share of the budget at which tuning ends. The rest is for fitting, and the last comparison.
const TUNING_ENDS: f64 = 0.85;
/// That at which surveying ends, if a search follows.
const SURVEYING_ENDS: f64 = 0.5;

/// The time of all of the program's calls, on cold matrices.
#[derive(Serialize)]
pub(crate) struct Outcome {
    problems: usize,
    /// Those that now get another kernel.
    changed: usize,
    before_ms: f64,
    after_ms: f64,
}

/// `calls` has each problem with how often it is called. `search` tunes one problem for so long.
pub(crate) fn run(
    home: &Home,
    device: &mut Device,
    calls: &[(Problem, u64)],
    total: Duration,
    mut search: impl FnMut(&Device, Problem, Duration) -> Result<()>,
) -> Result<Outcome> {
    let started = Instant::now();
    let left_until = |share: f64| total.mul_f64(share).saturating_sub(started.elapsed());
    correct_claims(home, device)?;
    let before = choices(home, device, calls)?;
    let shares = shares(device, calls);

    let searched = &shares[..shares.partition_point(|(_, share)| *share >= WORTH_A_SEARCH)];
    let surveying_ends = if searched.is_empty() { TUNING_ENDS } else { SURVEYING_ENDS };

    progress::place(0, 1);
    let alike = shares.iter().copied().into_group_map_by(|(problem, _)| (problem.precision, problem.trans));
    let with_share = alike.into_values().map(|group| (group.iter().map(|(_, share)| share).sum::<f64>(), group));
    // The least come first, as they leave time over.
    let groups = with_share.sorted_by(|(one, _), (other, _)| one.total_cmp(other)).collect_vec();
    for (position, (share, group)) in groups.iter().enumerate() {
        let of_the_rest = share / groups[position..].iter().map(|(share, _)| share).sum::<f64>();
        let shapes = group.iter().map(|(problem, _)| *problem).take(limits::SURVEY_SHAPES).collect();
        survey(home, device, Agenda::of_shapes(shapes), left_until(surveying_ends).mul_f64(of_the_rest))?;
    }
    for precision in calls.iter().map(|(problem, _)| problem.precision).unique() {
        progress::subject(format!("Fitting the {} selector", precision.routine()));
        update_selector(home, &device.record, precision)?;
    }

    // A search's winner overrides the selector, so the searches come last, and their finals have the selector's choice.
    for (position, (problem, share)) in searched.iter().enumerate() {
        let of_the_rest = share / searched[position..].iter().map(|(_, share)| share).sum::<f64>();
        let time = left_until(TUNING_ENDS).mul_f64(of_the_rest);
        if !time.is_zero() {
            progress::place(position, searched.len());
            search(device, *problem, time)?;
            device.recall_speeds(home);
        }
    }

    let outcome = compare(device, calls, &before, &choices(home, device, calls)?)?;
    fill_cache(device, calls)?;
    Ok(outcome)
}

/// So that the program's next run neither compiles nor checks a kernel.
fn fill_cache(device: &Device, calls: &[(Problem, u64)]) -> Result<()> {
    let mut session = Session::open(device, tiny(calls[0].0))?;
    progress::subject("Filling the libraries' cache");
    for (index, (problem, _)) in calls.iter().enumerate() {
        progress::place(index, calls.len());
        if let Err(failure) = session.prepare_library(*problem)? {
            note(format!("A library cannot prepare {problem}: {failure}"));
        }
    }
    Ok(())
}

/// Each problem's estimated share of the program's time, the greatest first.
fn shares(device: &Device, calls: &[(Problem, u64)]) -> Vec<(Problem, f64)> {
    let seconds = |&(problem, count): &(Problem, u64)| {
        count.max(1) as f64 * rough_seconds(&device.record, &device.speeds, &problem)
    };
    let all: f64 = calls.iter().map(seconds).sum();
    let shares = calls.iter().map(|call| (call.0, seconds(call) / all));
    shares.sorted_by(|(_, one), (_, other)| other.total_cmp(one)).collect()
}

/// What the libraries would run for each.
fn choices(home: &Home, device: &Device, calls: &[(Problem, u64)]) -> Result<Vec<Config>> {
    let knowledge = Knowledge::of(home, &device.record, None);
    calls.iter().map(|(problem, _)| Ok(Config::clone(&knowledge.candidates(problem, None)?[0].config))).collect()
}

/// Times both choices afresh, as the times that made a kernel win flatter it.
fn compare(device: &Device, calls: &[(Problem, u64)], before: &[Config], after: &[Config]) -> Result<Outcome> {
    let mut outcome = Outcome { problems: 0, changed: 0, before_ms: 0.0, after_ms: 0.0 };
    let mut session = Session::open(device, tiny(calls[0].0))?;
    progress::subject("Comparing before and after");
    for (index, (((problem, count), before), after)) in calls.iter().zip(before).zip(after).enumerate() {
        progress::place(index, calls.len());
        let configs: Vec<_> = [before, after].into_iter().dedup().cloned().collect();
        match session.survey(&configs, *problem)?.map(|times_ms| times_ms.into_iter().collect::<Option<Vec<_>>>()) {
            Ok(Some(times_ms)) => {
                outcome.problems += 1;
                outcome.changed += configs.len() - 1;
                outcome.before_ms += *count as f64 * times_ms[0];
                outcome.after_ms += *count as f64 * times_ms[configs.len() - 1];
            }
            Ok(None) => note(format!("Leaving {problem} out of the sum, as a kernel for it does not build.")),
            Err(failure) => note(format!("Leaving {problem} out of the sum: {failure}")),
        }
    }
    Ok(outcome)
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problems, changed, before_ms, after_ms } = self;
        write!(f, "The program's calls took {before_ms:.3} ms before, and take {after_ms:.3} ms now. ")?;
        write!(f, "Problems with another kernel: {changed} of {problems}.")
    }
}
