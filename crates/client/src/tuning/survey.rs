//! Timing the defaults and the winners of one precision and pair of transposes on the suite's many shapes.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{
    Config, Origin, Problem, Purpose,
    observation::{Finding, Survey},
};
use gemmcrowd_engine::Tables;
use gemmcrowd_kernels::{
    selector::{Pool, Variants},
    suite,
};
use itertools::Itertools;

use super::{Pipeline, Session};
use crate::{
    device::Device,
    home::Home,
    journal::{History, record_findings, surveys_of},
    terminal::{note, progress_bar},
};

/// The latest winners that take part.
const WINNERS: usize = 16;
/// Programs that every survey times again, by which its times are compared with another's.
const ANCHORS: usize = 2;
/// Building and checking may take this share of the time.
const BUILDING_SHARE: f64 = 0.55;
/// It goes on past its time for so many shapes, as fewer tell too little.
const FEWEST_SHAPES: usize = 40;
const MOST_FAILURES: usize = 3;
/// The session's own problem is never timed.
const TINY: [u32; 3] = [8; 3];

/// Which of the pool a survey times.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Programs {
    All,
    /// Those that this machine has not surveyed under this driver.
    New,
}

/// For problems `like` this one. It returns how many times it took.
pub(crate) fn survey(home: &Home, device: &Device, like: Problem, programs: Programs, time: Duration) -> Result<usize> {
    let (started, like) = (Instant::now(), like.with_size(Problem::COMMON.size()));
    let shapes = suite::surveyed(&device.record, &device.speeds, like.precision, like.trans);
    let mut pool = Pool::new(&device.record, &shapes, &winners(home, device, &like));
    let mut due = pool.0.clone();
    if programs == Programs::New {
        let earlier = surveys_of(home, like.precision, |run| run.label().identity == device.identity())?;
        let is_new = |variants: &Variants| {
            !earlier
                .iter()
                .any(|it| it.problem == like && it.finding.kernel().is_some_and(|kernel| variants.has(kernel)))
        };
        if !due.iter().any(is_new) {
            return Ok(0);
        }
        due = due
            .into_iter()
            .enumerate()
            .filter(|(position, it)| *position < ANCHORS || is_new(it))
            .map(|(_, it)| it)
            .collect();
    }

    let bar = progress_bar(format!("Surveying {} {}", like.precision.routine(), like.trans), shapes.len() as u64);
    let tiny = like.with_size(TINY);
    let sound = build_and_check(home, device, tiny, &due, started + time.mul_f64(BUILDING_SHARE))?;
    // Those that were surveyed earlier still show where the new ones have no chance.
    pool.0.retain(|variants| variants.is_among(&sound) || !variants.is_among(&due));

    let mut session = Session::open(device, tiny)?;
    let (mut surveys, mut failures) = (BTreeMap::new(), 0);
    for (position, shape) in shapes.iter().enumerate() {
        if (position >= FEWEST_SHAPES && started.elapsed() > time) || failures == MOST_FAILURES {
            break;
        }
        let mut entrants = pool.candidates(shape);
        entrants.retain(|config| sound.iter().any(|variants| variants.has(config)));
        match session.survey(&entrants, *shape)? {
            Ok(times_ms) => entrants
                .into_iter()
                .zip(times_ms)
                .for_each(|(kernel, time_ms)| add(&mut surveys, kernel, shape, time_ms)),
            Err(failure) => {
                bar.suspend(|| note(format!("Leaving out {shape}: {failure}")));
                failures += 1;
            }
        }
        bar.inc(1);
    }
    let count = surveys.values().map(|survey| survey.times_ms.len()).sum();
    record_findings(home, device, like, surveys.into_values().map(Finding::Survey).collect()).map(|()| count)
}

fn add(surveys: &mut BTreeMap<Config, Survey>, kernel: Config, shape: &Problem, time_ms: Option<f64>) {
    if let Some(time_ms) = time_ms.filter(|&time_ms| shape.check_time(time_ms).is_ok()) {
        let survey =
            surveys.entry(kernel.clone()).or_insert(Survey { kernel, shapes: Vec::new(), times_ms: Vec::new() });
        survey.shapes.push([shape.m, shape.n, shape.k, shape.batch]);
        survey.times_ms.push(time_ms as f32);
    }
}

fn winners(home: &Home, device: &Device, like: &Problem) -> Vec<Config> {
    let (tables, _) = Tables::usual(Some(home.folder()));
    let alike = tables
        .tuned
        .entries()
        .filter(|entry| (entry.problem.precision, entry.problem.trans) == (like.precision, like.trans));
    let ours = alike.filter(|entry| entry.is_of_chip(&device.record) && entry.config.origin() == Origin::BuiltIn);
    ours.tail(WINNERS).map(|entry| entry.config.clone()).collect()
}

/// The programs that build and are right, as far as the time allows. One that has taken the machine down is left out.
fn build_and_check(
    home: &Home,
    device: &Device,
    problem: Problem,
    programs: &[Variants],
    end: Instant,
) -> Result<Vec<Variants>> {
    let history = History::read(home, &device.identity(), &problem)?;
    let programs: Vec<_> = programs.iter().filter(|it| !history.fatal().any(|fatal| it.has(fatal))).collect();
    let mut session = Session::open(device, problem)?.recording(home, None)?;
    let mut pipeline = Pipeline::new(device, problem, false);
    let (mut unsent, mut sound) = (programs.iter(), Vec::new());
    for &variants in &programs {
        unsent
            .by_ref()
            .take(pipeline.room())
            .for_each(|next| pipeline.push(next.most_split().clone(), Purpose::Search));
        let end = Some(end).filter(|_| sound.len() >= Pool::FEWEST);
        let Some(candidate) = pipeline.pop(end)? else { break };
        if candidate.built.is_ok() && session.verify(&candidate.config)?.is_ok() {
            sound.push(variants.clone());
        }
        if end.is_some_and(|end| Instant::now() > end) {
            break;
        }
    }
    Ok(sound)
}
