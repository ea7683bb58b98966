//! Timing the defaults and their rivals on many shapes of one precision and pair of transposes.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{
    Config, Origin, Problem, Purpose, limits,
    observation::{Finding, Survey},
};
use gemmcrowd_engine::TunedTable;
use gemmcrowd_kernels::{
    selector::{FEWEST_SHAPES, Pool, Variants},
    suite,
};
use itertools::Itertools;

use super::{Pipeline, Session};
use crate::{
    device::Device,
    home::Home,
    journal::{Header, History, record_findings, surveys_of},
    terminal::{note, progress},
};

/// The latest winners that take part.
const WINNERS: usize = 16;
/// Building and checking may take this share of the time.
const BUILDING_SHARE: f64 = 0.5;
/// It goes on past that for the defaults' programs, and so many others.
const FEWEST_RIVALS: usize = 2;
const MOST_FAILURES: usize = 3;

/// What to survey.
pub(crate) struct Agenda {
    like: Problem,
    /// The most important first.
    shapes: Vec<Problem>,
    /// It goes on past its time for so many.
    fewest_shapes: usize,
    /// They take part before this computer's own winners.
    rivals: Vec<Config>,
}

impl Agenda {
    /// The suite's shapes for problems `like` this one.
    pub(crate) fn of_suite(device: &Device, like: Problem, rivals: Vec<Config>) -> Self {
        let shapes = suite::surveyed(&device.record, &device.speeds, like.precision, like.trans);
        Self { like: common(like), shapes, fewest_shapes: FEWEST_SHAPES, rivals }
    }

    /// There must be a shape, and all have one precision and pair of transposes.
    pub(super) fn of_shapes(shapes: Vec<Problem>) -> Self {
        Self { like: common(shapes[0]), shapes, fewest_shapes: 1, rivals: Vec::new() }
    }
}

/// A surveying session's own problem, which is never timed.
pub(super) fn tiny(like: Problem) -> Problem {
    like.with_shape([8, 8, 8, 1]).in_whole_blocks()
}

/// The problem that a survey is filed under.
fn common(like: Problem) -> Problem {
    Problem::new(like.precision, Problem::COMMON.size(), like.trans)
}

/// Whether this machine has surveyed problems `like` this one, under this driver.
pub(crate) fn has_surveyed(home: &Home, device: &Device, like: Problem) -> Result<bool> {
    Ok(!timed_earlier(home, device, common(like))?.is_empty())
}

/// The Configs that were timed on each shape.
type Timed = BTreeMap<Problem, BTreeSet<Config>>;

fn timed_earlier(home: &Home, device: &Device, like: Problem) -> Result<Timed> {
    let is_own = |header: &Header| {
        header.problem == like
            && header.label().identity == device.identity()
            && header.device.model() == device.record.model()
    };
    let runs = surveys_of(home, like.precision, is_own)?;
    Ok(still_fitted(runs.iter().map(|run| &run.surveys[..]), like))
}

/// Of these runs, oldest first, a site fits only the latest. What it has dropped must be timed again, or a long
/// contribution would push its own first survey out of the crowd table.
fn still_fitted<'a>(runs: impl DoubleEndedIterator<Item = &'a [Survey]>, like: Problem) -> Timed {
    let (mut timed, mut surveys, mut timings) = (Timed::new(), 0, 0);
    for run in runs.rev() {
        surveys += run.len();
        timings += run.iter().map(|survey| survey.shapes.len()).sum::<usize>();
        if surveys > limits::FITTED_SURVEYS || timings > limits::FITTED_TIMINGS {
            break;
        }
        for survey in run.iter().filter(|survey| survey.is_cold) {
            for (shape, _) in survey.timings(like) {
                timed.entry(shape).or_default().insert(survey.kernel.clone());
            }
        }
    }
    timed
}

/// Goes on from this machine's earlier surveys: first the shapes that they did not reach, and then the programs that
/// they lacked. It returns how many times it took.
pub(crate) fn survey(home: &Home, device: &Device, agenda: Agenda, time: Duration) -> Result<usize> {
    let (started, Agenda { like, mut shapes, fewest_shapes, mut rivals }) = (Instant::now(), agenda);
    if shapes.is_empty() {
        return Ok(0);
    }
    rivals.extend(winners(home, device, &like));
    let (mut pool, earlier) = (Pool::new(&device.record, &shapes, &rivals), timed_earlier(home, device, like)?);
    shapes.sort_by_key(|shape| earlier.contains_key(shape));

    progress::subject(format!("Surveying {} {}", like.precision.routine(), like.trans));
    let (tiny, checked): (_, BTreeSet<_>) = (tiny(like), earlier.values().flatten().collect());
    // One that has taken the machine down is left out.
    let history = History::read(home, &device.identity(), &tiny)?;
    pool.programs.retain(|program| !history.fatal().any(|fatal| program.has(fatal)));
    let is_checked = |program: &Variants| checked.iter().any(|config| program.has(config));
    let unchecked: Vec<_> = pool.programs.iter().filter(|program| !is_checked(program)).cloned().collect();
    let fewest = pool.programs.iter().take(pool.defaults + FEWEST_RIVALS).filter(|it| !is_checked(it)).count();
    let sound = build_and_check(home, device, tiny, &unchecked, fewest, started + time.mul_f64(BUILDING_SHARE))?;
    pool.programs.retain(|program| is_checked(program) || sound.iter().any(|it| it.unsplit() == program.unsplit()));

    let mut session = Session::open(device, tiny)?;
    let (mut surveys, mut failures, mut stop) = (BTreeMap::new(), 0, Ok(()));
    for (position, shape) in shapes.iter().enumerate() {
        let is_enough = position + earlier.len() >= fewest_shapes;
        if (is_enough && started.elapsed() > time) || failures == MOST_FAILURES {
            break;
        }
        progress::activity(format!("shape {} of {}", position + 1, shapes.len()));
        // The first is the default, which is timed again beside whatever is new.
        let (candidates, timed) = (pool.candidates(shape), earlier.get(shape));
        let is_due = |config: &Config| timed.is_none_or(|timed| !timed.contains(config));
        if !candidates.iter().any(is_due) {
            continue;
        }
        let entrants: Vec<_> =
            candidates[..1].iter().chain(candidates[1..].iter().filter(|it| is_due(it))).cloned().collect();
        match session.survey(&entrants, *shape) {
            Ok(Ok(times_ms)) => entrants
                .into_iter()
                .zip(times_ms)
                .for_each(|(kernel, time_ms)| add(&mut surveys, kernel, shape, time_ms)),
            Ok(Err(failure)) => {
                note(format!("Leaving out {shape}: {failure}"));
                failures += 1;
            }
            // The shapes so far are kept.
            Err(error) => {
                stop = Err(error);
                break;
            }
        }
    }
    let count = surveys.values().map(|survey| survey.times_ms.len()).sum();
    record_findings(home, device, like, surveys.into_values().map(Finding::Survey).collect())?;
    stop.map(|()| count)
}

fn add(surveys: &mut BTreeMap<Config, Survey>, kernel: Config, shape: &Problem, time_ms: Option<f64>) {
    if let Some(time_ms) = time_ms.filter(|&time_ms| shape.check_time(time_ms).is_ok()) {
        let empty = Survey { kernel: kernel.clone(), shapes: Vec::new(), times_ms: Vec::new(), is_cold: true };
        let survey = surveys.entry(kernel).or_insert(empty);
        survey.shapes.push(shape.shape());
        survey.times_ms.push(time_ms as f32);
    }
}

/// A table that cannot be read only leaves the survey without them.
fn winners(home: &Home, device: &Device, like: &Problem) -> Vec<Config> {
    let tuned = TunedTable::of_home(home.folder()).unwrap_or_default();
    let alike = tuned.entries().filter(|entry| common(entry.problem) == *like);
    let ours = alike.filter(|entry| entry.is_of_chip(&device.record) && entry.config.origin() == Origin::BuiltIn);
    ours.tail(WINNERS).map(|entry| entry.config.clone()).collect()
}

/// The programs that build and are right: the `fewest` first ones, and others as far as the time allows.
fn build_and_check(
    home: &Home,
    device: &Device,
    problem: Problem,
    programs: &[Variants],
    fewest: usize,
    end: Instant,
) -> Result<Vec<Variants>> {
    let mut session = Session::open(device, problem)?.recording(home, None)?;
    let mut pipeline = Pipeline::new(device, problem, false);
    let (mut unsent, mut sound) = (programs.iter(), Vec::new());
    for (position, variants) in programs.iter().enumerate() {
        let end = Some(end).filter(|_| position >= fewest);
        if end.is_some_and(|end| Instant::now() > end) {
            break;
        }
        progress::activity(format!("building kernel {} of {}", position + 1, programs.len()));
        unsent
            .by_ref()
            .take(pipeline.room())
            .for_each(|next| pipeline.push(next.most_split().clone(), Purpose::Search));
        let Some(candidate) = pipeline.pop(end)? else { break };
        if candidate.built.is_ok() && session.verify(&candidate.config)?.is_ok() {
            sound.push(variants.clone());
        }
    }
    Ok(sound)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run that timed `count` Configs on shapes with this `m`.
    fn run(m: u32, count: usize, shapes: u32) -> Vec<Survey> {
        let survey = Survey {
            kernel: Config { family: "simple".into(), revision: 1, parameters: BTreeMap::new() },
            shapes: (1..=shapes).map(|n| [m, n, 64, 1]).collect(),
            times_ms: vec![1.0; shapes as usize],
            is_cold: true,
        };
        vec![survey; count]
    }

    #[test]
    fn what_a_site_no_longer_fits_is_due_again() {
        let counted = |runs: [Vec<Survey>; 3]| -> Vec<u32> {
            still_fitted(runs.iter().map(Vec::as_slice), Problem::COMMON).keys().map(|it| it.m).dedup().collect()
        };
        let (surveys, timings) = (limits::FITTED_SURVEYS / 2, limits::FITTED_TIMINGS / 200);
        assert_eq!(counted([run(1, 1, 1), run(2, surveys - 1, 1), run(3, surveys, 1)]), [1, 2, 3]);
        assert_eq!(counted([run(1, 1, 1), run(2, surveys, 1), run(3, surveys, 1)]), [2, 3]);
        assert_eq!(counted([run(1, 1, 1), run(2, timings, 100), run(3, timings, 100)]), [2, 3]);
    }
}
