//! Checking what a server sends before any of it runs.

use std::sync::Arc;

use gemmcrowd_core::{
    Config, Invalid, Origin, Problem, invalid, limits,
    protocol::{Advice, Assignment},
};
use gemmcrowd_kernels::{Family, Rejection, check_method, check_short_launches};

use crate::{device::Device, terminal::note};

/// Servers aim at half a second. This leaves room for one that estimates differently.
const LONGEST_CALL_SECONDS: f64 = 2.0;

pub(crate) fn check_problem(device: &Device, problem: &Problem) -> Result<(), Invalid> {
    problem.validate()?;
    check_short_launches(&device.record, &device.speeds, problem, LONGEST_CALL_SECONDS)
}

pub(crate) fn check_assignment(device: &Device, assignment: Assignment) -> Result<Assignment, Invalid> {
    check_problem(device, &assignment.problem)?;
    check_method(&assignment.method)?;
    limits::check_text("campaign", &assignment.campaign)?;
    // One that does not fit here is a finding too.
    let is_ours = |config: &Config| {
        config.origin() == Origin::BuiltIn && Family::validate(config, assignment.problem.precision).is_ok()
    };
    let transfers =
        assignment.transfers.iter().filter(|config| is_ours(config)).take(limits::TRANSFERS).cloned().collect();
    let rivals = assignment.rivals.iter().filter(|config| is_ours(config)).take(limits::RIVALS).cloned().collect();
    Ok(Assignment {
        transfers,
        rivals,
        advice: check_advice(device, &assignment.problem, assignment.advice)?,
        ..assignment
    })
}

/// A Config outside its space spoils the whole advice. One from a newer release is left out, with a note.
pub(crate) fn check_advice(device: &Device, problem: &Problem, mut advice: Advice) -> Result<Advice, Invalid> {
    if advice.claims.len() > limits::CLAIMS
        || advice.hints.iter().map(|group| group.hints.len()).sum::<usize>() > limits::HINTS
    {
        return Err(invalid!("it holds more than {} claims or {} hints", limits::CLAIMS, limits::HINTS));
    }
    let (mut invalid, mut unknown) = (None, None);
    let mut keep = |config: &mut Config| {
        match Family::current(config, problem.precision) {
            Ok(current) => *config = current,
            Err(Rejection::Unknown(reason)) => unknown = Some(reason),
            Err(Rejection::Invalid(reason)) => invalid = Some(reason),
        }
        device.catalog.routine(config, problem, &device.record).is_ok()
    };
    advice.incumbent.take_if(|config| !keep(config));
    advice.claims.retain_mut(&mut keep);
    advice.hints.iter_mut().for_each(|group| group.hints.retain_mut(|hint| keep(Arc::make_mut(&mut hint.config))));
    if let Some(reason) = unknown {
        note(format!("Some of the server's kernels will not run: {reason}. A newer gemmcrowd may have them."));
    }
    invalid.map_or(Ok(advice), Err)
}
