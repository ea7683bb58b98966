//! A Gaussian process that forecasts one region's speeds, and chooses from a pool of candidates.
//!
//! Most turns only add the latest observations. Now and then everything is built anew.

mod pool;
mod training_data;

use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_core::Config;
use pool::{Candidate, Pool};
pub(crate) use training_data::TrainingData;
use training_data::{InputBuilder, OBSERVATIONS, Observation};

use crate::{
    Point,
    gp::{Cholesky, Covariance, Input, dot},
    trials::TrialState,
};

/// A surrogate is built anew when its trials have grown by one part in so many, within these bounds.
const REBUILD_GROWTH: usize = 6;
const FEWEST_TRIALS_BETWEEN_REBUILDS: usize = 2;
const MOST_TRIALS_BETWEEN_REBUILDS: usize = 80;
/// A trial is asked and then told.
const EVENTS_PER_TRIAL: usize = 2;
/// Steps of fitting at each rebuild. They go on from the last fit.
const FIT_STEPS: usize = 6;
/// What a rebuilt pool holds: points from all over the region, each other device's fastest, the
/// best of the last pool, and the neighbours of the fastest points known.
const POOL_RANDOM: usize = 500;
const POOL_HINTS: usize = 800;
const POOL_KEPT: usize = 200;
const POOL_CENTRES: usize = 4;
/// Candidates times observations. Every turn reads that many numbers, so a large surrogate keeps a small pool.
const POOL_NUMBERS: usize = 200_000;
/// Before each choice, so many times: the best few candidates get mutated offspring.
const GENERATIONS: usize = 2;
const PARENTS: usize = 4;
const OFFSPRING: usize = 6;
/// A pending point is taken to fall short of its forecast by so many deviations, which sends the next one elsewhere.
const PENDING_SHORTFALL: f64 = 0.3;

#[derive(Default)]
pub(crate) struct Surrogate {
    input_builder: InputBuilder,
    /// `None` until the first build.
    covariance: Option<Covariance>,
    observed: Vec<Observed>,
    /// One for each of `observed`.
    inputs: Vec<Input>,
    factor: Cholesky,
    /// The mean of what the prior shares leave unexplained.
    level: f64,
    /// `L⁻¹` of what they and the level leave unexplained.
    solved_residuals: Vec<f64>,
    pool: Pool,
    trials_seen: usize,
    last_build: Build,
}

#[derive(Clone, Copy)]
struct Observed {
    observation: Observation,
    prior_share: f64,
}

/// How things stood when a surrogate was built.
#[derive(Default)]
struct Build {
    events: usize,
    believed_same_model: bool,
}

/// A timed Config's likely true speed.
pub(crate) struct Estimate {
    pub(crate) config: Config,
    pub(crate) speed: f64,
}

impl Surrogate {
    /// The wanted untried point whose forecast plus `exploration` deviations is highest.
    pub(crate) fn propose(
        &mut self,
        data: &TrainingData,
        exploration: f64,
        wanted: impl Fn(&Point) -> bool,
        rng: &mut Rng,
    ) -> Option<Point> {
        self.update(data, exploration, rng);
        // A full surrogate is dear to consult, and its pool has had many turns to evolve.
        let generations = if self.observed.len() < OBSERVATIONS { GENERATIONS } else { 1 };
        for _ in 0..generations {
            let mut offspring = Vec::new();
            for parent in self.pool.points().take(PARENTS) {
                offspring.extend((0..OFFSPRING).filter_map(|_| data.geometry.mutate(parent, rng)));
            }
            self.add_to_pool(data, offspring, exploration);
        }
        self.pool.points().find(|point| wanted(point)).cloned()
    }

    /// Likewise, among `points`.
    pub(crate) fn pick(
        &mut self,
        data: &TrainingData,
        exploration: f64,
        points: Vec<Point>,
        rng: &mut Rng,
    ) -> Option<Point> {
        self.update(data, exploration, rng);
        let offered: HashSet<_> = points.iter().cloned().collect();
        self.add_to_pool(data, points, exploration);
        self.pool.points().find(|point| offered.contains(*point)).cloned()
    }

    /// Weighs each of our own times against those of similar points.
    pub(crate) fn estimates(data: &TrainingData) -> Vec<Estimate> {
        let mut surrogate = Self::default();
        surrogate.rebuild(data);
        let Self { covariance: Some(covariance), observed, factor, level, .. } = surrogate else { return Vec::new() };

        let mut residuals = Vec::new();
        for &Observed { observation, prior_share } in &observed {
            residuals.push(data.share(observation).map_or(0.0, |share| share - (prior_share + level)));
        }
        let smoothed = covariance.smooth(&factor, &residuals);
        let mut estimates = Vec::new();
        for (Observed { observation, prior_share }, residual) in observed.into_iter().zip(smoothed) {
            let point = data.point(observation);
            if let Some(TrialState::Speed(_)) = data.trials.state(point) {
                let speed = (residual + (prior_share + level)) * data.top_speed;
                estimates.push(Estimate { config: data.geometry.region.space.config(point), speed });
            }
        }
        estimates
    }

    /// Takes in what has been asked and told since the last call, and ranks the pool.
    fn update(&mut self, data: &TrainingData, exploration: f64, rng: &mut Rng) {
        let trials = data.trials.all().len();
        let mut new_points = Vec::new();
        if self.is_due_for_rebuild(data) {
            new_points = self.next_pool(data, rng);
            self.rebuild(data);
        } else {
            self.pool.truncate(POOL_NUMBERS / self.observed.len().max(1));
            self.pool.retain(|point| data.is_untried(point));
            for position in self.trials_seen..trials {
                self.observe(data, Observation::Own(position));
            }
        }
        self.trials_seen = trials;
        self.solve_residuals(data);
        self.pool.rescore(&self.solved_residuals, exploration);
        self.add_to_pool(data, new_points, exploration);
    }

    fn is_due_for_rebuild(&self, data: &TrainingData) -> bool {
        let growth = data.trials.all().len() / REBUILD_GROWTH;
        let trials_between = growth.clamp(FEWEST_TRIALS_BETWEEN_REBUILDS, MOST_TRIALS_BETWEEN_REBUILDS);
        self.covariance.is_none()
            || data.trials.events() >= self.last_build.events + EVENTS_PER_TRIAL * trials_between
            || data.believes_same_model() != self.last_build.believed_same_model
    }

    fn solve_residuals(&mut self, data: &TrainingData) {
        self.solved_residuals.clear();
        for &Observed { observation, prior_share } in &self.observed {
            let solved = match data.share(observation) {
                Some(share) => self.factor.next_element(&self.solved_residuals, share - prior_share - self.level),
                None => -PENDING_SHORTFALL,
            };
            self.solved_residuals.push(solved);
        }
    }

    fn next_pool(&self, data: &TrainingData, rng: &mut Rng) -> Vec<Point> {
        let random = rng.choose_multiple(data.geometry.random_points.iter(), POOL_RANDOM);
        let mut points: Vec<_> = random.into_iter().cloned().collect();
        for other in &data.prior.others {
            let fastest = other.hints.iter().take(POOL_HINTS / data.prior.others.len());
            points.extend(fastest.map(|hint| hint.point.clone()));
        }
        points.extend(self.pool.points().take(POOL_KEPT).cloned());
        for centre in data.fastest(POOL_CENTRES) {
            points.extend(data.geometry.neighbours(centre));
        }
        points
    }

    /// Starts again from a fresh choice of observations, with an empty pool.
    fn rebuild(&mut self, data: &TrainingData) {
        let observations = data.observations();
        self.fit(data, &observations);
        self.pool = Pool::default();
        self.observed.clear();
        self.inputs.clear();
        self.factor = Cholesky::default();
        for observation in observations {
            self.observe(data, observation);
        }
        self.last_build = Build { events: data.trials.events(), believed_same_model: data.believes_same_model() };
    }

    /// Fits the level and the covariance to the observations that are not pending.
    fn fit(&mut self, data: &TrainingData, observations: &[Observation]) {
        let (mut inputs, mut targets) = (Vec::new(), Vec::new());
        for &observation in observations {
            let Some(share) = data.share(observation) else { continue };
            let (input, prior_share) = self.input_builder.input_and_prior_share(data, data.point(observation));
            inputs.push(input);
            targets.push(share - prior_share);
        }
        self.level = targets.iter().sum::<f64>() / targets.len().max(1) as f64;
        for target in &mut targets {
            *target -= self.level;
        }
        let steps = if self.covariance.is_some() { FIT_STEPS } else { 2 * FIT_STEPS };
        self.covariance.get_or_insert_with(|| Covariance::expected(data.dimensions())).fit(&inputs, &targets, steps);
    }

    fn observe(&mut self, data: &TrainingData, observation: Observation) {
        let Some(covariance) = &self.covariance else { return };
        let (input, prior_share) = self.input_builder.input_and_prior_share(data, data.point(observation));
        let input = covariance.scale(input);
        covariance.observe(&mut self.factor, &self.inputs, &input);
        self.pool.observe(covariance, &self.factor, &input);
        self.observed.push(Observed { observation, prior_share });
        self.inputs.push(input);
    }

    /// Adds the untried ones among `points`, and sorts the pool.
    fn add_to_pool(&mut self, data: &TrainingData, points: Vec<Point>, exploration: f64) {
        let Some(covariance) = &self.covariance else { return };
        for point in points {
            if !data.is_untried(&point) || self.pool.was_added(&point) {
                continue;
            }
            let (input, prior_share) = self.input_builder.input_and_prior_share(data, &point);
            let input = covariance.scale(input);
            let solved = self.factor.forward(self.inputs.iter().map(|other| covariance.between(&input, other)));
            let variance = covariance.between(&input, &input) - dot(&solved, &solved);
            let mut candidate = Candidate { point, input, prior_share, solved, variance, score: 0.0 };
            candidate.rescore(&self.solved_residuals, exploration);
            self.pool.add(candidate);
        }
        self.pool.sort();
    }
}
