//! A model of one region's speeds, and the pool of candidates that it ranks.
//!
//! Every candidate keeps its covariances with the observations in solved form, so one more
//! observation costs a dot product for each. Only now and then is everything built anew.

mod evidence;

use std::collections::HashSet;

pub(crate) use evidence::Evidence;
use evidence::{Describer, OBSERVATIONS, Observation};
use fastrand::Rng;

use crate::{
    Point,
    gp::{Cholesky, Covariance, Input, dot},
};

/// The model is built anew when its trials have grown by one part in so many, within these bounds.
const REBUILD_GROWTH: usize = 6;
const REBUILD_INTERVAL: (usize, usize) = (2, 80);
/// Steps of fitting at each rebuild. They go on from the last fit.
const FIT_STEPS: usize = 6;
/// What a rebuilt pool holds: points from all over the region, each other device's fastest, the
/// best of the last pool, and the neighbours of the fastest points known.
const POOL_SURVEY: usize = 500;
const POOL_HINTS: usize = 800;
const POOL_SURVIVORS: usize = 200;
const POOL_LEADERS: usize = 4;
/// Candidates times observations. Every turn reads that many numbers, so a large model keeps a small pool.
const POOL_ENTRIES: usize = 200_000;
/// Before each choice, so many times: the best few candidates get mutated offspring.
const GENERATIONS: usize = 2;
const PARENTS: usize = 4;
const OFFSPRING: usize = 6;
/// A pending point is taken to fall short of its forecast by so many deviations, which sends the next one elsewhere.
const PENDING_SHORTFALL: f64 = 0.3;

#[derive(Default)]
pub(crate) struct Surrogate {
    describer: Describer,
    covariance: Option<Covariance>,
    /// Each with the share that is expected of it before measuring.
    observations: Vec<(Observation, f64)>,
    inputs: Vec<Input>,
    factor: Cholesky,
    /// The mean of what the expected shares leave unexplained.
    level: f64,
    /// `L⁻¹` of what they and the level leave unexplained.
    surprises: Vec<f64>,
    pool: Vec<Candidate>,
    pooled: HashSet<Point>,
    trials_seen: usize,
    /// The count of events, and the belief in the same model's hints, at the last rebuild.
    built_at: (usize, bool),
}

struct Candidate {
    point: Point,
    input: Input,
    expected: f64,
    /// `L⁻¹` of its covariances with the observations.
    solved: Vec<f64>,
    variance: f64,
    score: f64,
}

impl Surrogate {
    /// The wanted open point whose forecast plus `daring` deviations is highest.
    pub(crate) fn propose(
        &mut self,
        evidence: &Evidence,
        daring: f64,
        wanted: impl Fn(&Point) -> bool,
        rng: &mut Rng,
    ) -> Option<Point> {
        self.update(evidence, daring, rng);
        // A full model is dear to consult, and its pool has had many turns to evolve.
        let generations = if self.observations.len() < OBSERVATIONS { GENERATIONS } else { 1 };
        for _ in 0..generations {
            let parents = self.pool.iter().take(PARENTS).flat_map(|parent| [&parent.point; OFFSPRING]);
            let offspring: Vec<_> = parents.filter_map(|parent| evidence.terrain.mutate(parent, rng)).collect();
            self.admit(evidence, offspring, daring);
        }
        self.pool.iter().map(|candidate| &candidate.point).find(|point| wanted(point)).cloned()
    }

    /// Likewise, among `points`.
    pub(crate) fn pick(
        &mut self,
        evidence: &Evidence,
        daring: f64,
        points: Vec<Point>,
        rng: &mut Rng,
    ) -> Option<Point> {
        self.update(evidence, daring, rng);
        let offered: HashSet<_> = points.iter().cloned().collect();
        self.admit(evidence, points, daring);
        self.pool.iter().map(|candidate| &candidate.point).find(|point| offered.contains(*point)).cloned()
    }

    /// Our own timed points with their likely true speeds: each time, weighed against those of similar points.
    pub(crate) fn estimates<'a>(evidence: &Evidence<'a>) -> Vec<(&'a Point, f64)> {
        let mut model = Self::default();
        model.rebuild(evidence);
        let offset = |expected: f64| expected + model.level;
        let target = |&(observation, expected): &(Observation, f64)| {
            evidence.share(observation).map_or(0.0, |share| share - offset(expected))
        };
        let targets: Vec<_> = model.observations.iter().map(target).collect();
        let smoothed = model.covariance.iter().flat_map(|covariance| covariance.smooth(&model.factor, &targets));
        let estimate = |(&(observation, expected), smoothed): (&(Observation, f64), f64)| {
            let point = evidence.point(observation);
            evidence.trials.outcome(point)?.speed()?;
            Some((point, (smoothed + offset(expected)) * evidence.top_speed))
        };
        model.observations.iter().zip(smoothed).filter_map(estimate).collect()
    }

    /// Takes in what has been asked and told since the last call, and ranks the pool.
    fn update(&mut self, evidence: &Evidence, daring: f64, rng: &mut Rng) {
        let trials = evidence.trials.all().len();
        // Asking and telling are one event each.
        let events = trials + evidence.trials.tells();
        let interval = 2 * (trials / REBUILD_GROWTH).clamp(REBUILD_INTERVAL.0, REBUILD_INTERVAL.1);
        let (built_events, believed) = self.built_at;
        let mut newcomers = Vec::new();
        if self.covariance.is_none() || events >= built_events + interval || believed != evidence.believes_same_model()
        {
            newcomers = self.next_pool(evidence, rng);
            self.rebuild(evidence);
            self.built_at = (events, evidence.believes_same_model());
        } else {
            let kept = self.pool.len().min(POOL_ENTRIES / self.observations.len().max(1));
            for dropped in self.pool.drain(kept..) {
                self.pooled.remove(&dropped.point);
            }
            self.pool.retain(|candidate| evidence.is_open(&candidate.point));
            (self.trials_seen..trials).for_each(|position| self.observe(evidence, Observation::Own(position)));
        }
        self.trials_seen = trials;

        self.surprises.clear();
        for &(observation, expected) in &self.observations {
            let surprise = |share: f64| self.factor.next_entry(&self.surprises, share - expected - self.level);
            self.surprises.push(evidence.share(observation).map_or(-PENDING_SHORTFALL, surprise));
        }
        self.pool.iter_mut().for_each(|candidate| candidate.rescore(&self.surprises, daring));
        self.admit(evidence, newcomers, daring);
    }

    fn next_pool(&self, evidence: &Evidence, rng: &mut Rng) -> Vec<Point> {
        let (terrain, others) = (evidence.terrain, &evidence.hearsay.others);
        let survey = rng.choose_multiple(terrain.survey.iter(), POOL_SURVEY);
        let hints = others.iter().flat_map(|other| other.shares.iter().take(POOL_HINTS / others.len()));
        let survivors = self.pool.iter().take(POOL_SURVIVORS).map(|candidate| &candidate.point);
        let near = evidence.leaders(POOL_LEADERS).into_iter().flat_map(|leader| terrain.neighbours(leader));
        survey.into_iter().chain(hints.map(|(point, _)| point)).chain(survivors).cloned().chain(near).collect()
    }

    /// Fits the covariance to a fresh choice of observations, and empties the pool.
    fn rebuild(&mut self, evidence: &Evidence) {
        let observations = evidence.observations();
        let mut known = |&observation: &Observation| {
            let (input, expected) = self.describer.describe(evidence, evidence.point(observation));
            Some((input, evidence.share(observation)? - expected))
        };
        let (inputs, mut targets): (Vec<_>, Vec<_>) = observations.iter().filter_map(&mut known).unzip();
        self.level = targets.iter().sum::<f64>() / targets.len().max(1) as f64;
        targets.iter_mut().for_each(|target| *target -= self.level);
        let coordinates = evidence.terrain.dimensions() + usize::from(!evidence.hearsay.others.is_empty());
        let steps = if self.covariance.is_some() { FIT_STEPS } else { 2 * FIT_STEPS };
        self.covariance.get_or_insert_with(|| Covariance::expected(coordinates)).fit(&inputs, &targets, steps);

        self.pool.clear();
        self.pooled.clear();
        self.observations.clear();
        self.inputs.clear();
        self.factor = Cholesky::default();
        observations.into_iter().for_each(|observation| self.observe(evidence, observation));
    }

    fn observe(&mut self, evidence: &Evidence, observation: Observation) {
        let Some(covariance) = &self.covariance else { return };
        let (input, expected) = self.describer.describe(evidence, evidence.point(observation));
        let input = covariance.scale(input);
        covariance.observe(&mut self.factor, &self.inputs, &input);
        for candidate in &mut self.pool {
            let entry = self.factor.next_entry(&candidate.solved, covariance.between(&candidate.input, &input));
            candidate.solved.push(entry);
            candidate.variance -= entry * entry;
        }
        self.observations.push((observation, expected));
        self.inputs.push(input);
    }

    /// Adds the open ones among `points` to the pool, and sorts it.
    fn admit(&mut self, evidence: &Evidence, points: Vec<Point>, daring: f64) {
        let Some(covariance) = &self.covariance else { return };
        for point in points {
            if !evidence.is_open(&point) || !self.pooled.insert(point.clone()) {
                continue;
            }
            let (input, expected) = self.describer.describe(evidence, &point);
            let input = covariance.scale(input);
            let solved = self.factor.forward(self.inputs.iter().map(|other| covariance.between(&input, other)));
            let variance = covariance.between(&input, &input) - dot(&solved, &solved);
            let mut candidate = Candidate { point, input, expected, solved, variance, score: 0.0 };
            candidate.rescore(&self.surprises, daring);
            self.pool.push(candidate);
        }
        self.pool.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
}

impl Candidate {
    fn rescore(&mut self, surprises: &[f64], daring: f64) {
        self.score = self.expected + dot(&self.solved, surprises) + daring * self.variance.max(0.0).sqrt();
    }
}
