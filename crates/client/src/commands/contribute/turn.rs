//! One turn of a contribution, and when the turns end.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use gemmcrowd_core::{Config, DeviceKind, Precision, Problem, protocol::Assignment};
use gemmcrowd_kernels::rough_seconds;

use crate::{
    device::Device,
    sync::advice::{check_assignment, check_problem},
    tuning::{Budget, Extras, Job, random_seed},
};

/// An assignment gets this long, and the last one whatever is left.
pub(super) const TURN: Duration = Duration::from_secs(60);
pub(super) const SHORTEST_TURN: Duration = Duration::from_secs(20);
/// With less, a CPU that has nothing compiled tries no candidate.
const SHORTEST_SEARCH_ON_A_CPU: Duration = Duration::from_secs(16);
/// The surveys' share of a turn. A first look at many shapes gives programs more than a longer search of one.
const FIRST_SURVEYS_SHARE: f64 = 0.75;
const LATER_SURVEYS_SHARE: f64 = 0.5;

/// A search, and what follows it.
#[derive(Clone)]
pub(super) struct Turn {
    pub job: Job,
    /// Its time, and the rivals that the site wants in it.
    pub survey: Option<(Duration, Vec<Config>)>,
}

/// When to stop.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// The time in which the computer sleeps does not count.
    After(Instant),
    ByTheCalendar(SystemTime),
}

impl End {
    pub(super) fn left(self) -> Duration {
        match self {
            Self::After(end) => end.saturating_duration_since(Instant::now()),
            Self::ByTheCalendar(end) => end.duration_since(SystemTime::now()).unwrap_or_default(),
        }
    }
}

/// A selector gains more from many short searches than from a few long ones, where a fast GPU makes them possible.
pub(super) fn usual_time(device: &Device, assignment: &Assignment, is_first_survey: bool) -> Duration {
    /// Two first surveys fit into a minute.
    const BRIEFEST_FIRST: Duration = Duration::from_secs(28);
    const BRIEFEST: Duration = Duration::from_secs(16);
    /// Some dozens of candidates and a final.
    const CALLS: f64 = 400.0;
    if !assignment.survey || device.record.kind == DeviceKind::Cpu {
        return TURN;
    }
    let needed = CALLS * rough_seconds(&device.record, &device.speeds, &assignment.problem);
    Duration::try_from_secs_f64(needed)
        .unwrap_or(TURN)
        .clamp(if is_first_survey { BRIEFEST_FIRST } else { BRIEFEST }, TURN)
}

pub(super) fn assigned(device: &Device, assignment: Assignment, time: Duration, is_first_survey: bool) -> Result<Turn> {
    let Assignment { campaign, problem, method, seed, advice, survey, rivals, transfers, .. } = check_assignment(
        device, assignment,
    )
    .context("nothing was run, because the server's assignment is unsound (upgrade gemmcrowd, or tell the admin)")?;
    let searching = if device.record.kind == DeviceKind::Cpu { SHORTEST_SEARCH_ON_A_CPU } else { Duration::ZERO };
    let share = if is_first_survey { FIRST_SURVEYS_SHARE } else { LATER_SURVEYS_SHARE };
    let survey_time = survey.then(|| time.mul_f64(share).min(time.saturating_sub(searching)));
    let (budget, extras) =
        (Budget::Time(time - survey_time.unwrap_or_default()), Extras { transfers, ..Extras::default() });
    Ok(Turn {
        job: Job { problem, method, seed: seed.into(), budget, advice, campaign: Some(campaign), extras },
        survey: survey_time.map(|time| (time, rivals)),
    })
}

/// What any site is glad of: the common size, in each of BLAS's precisions in turn.
pub(super) fn unassigned(device: &Device, number: usize, time: Duration) -> Turn {
    let precisions = [Precision::S, Precision::D, Precision::H, Precision::C, Precision::Z];
    let problems = precisions.map(|precision| Problem { precision, ..Problem::COMMON });
    let mut small_enough = problems.into_iter().filter(|problem| check_problem(device, problem).is_ok()).cycle();
    Turn {
        job: Job::new(small_enough.nth(number).unwrap_or(Problem::COMMON), random_seed(), Budget::Time(time)),
        survey: None,
    }
}
