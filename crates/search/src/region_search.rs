//! The search within one region: each turn takes a hint, a start, a random point or a surrogate's choice.

use std::collections::VecDeque;

use fastrand::Rng;
use gemmcrowd_core::{Purpose, Region};

use crate::{
    Point,
    geometry::Geometry,
    hint_prior::{HintPrior, HintedPoint},
    surrogate::{Estimate, Surrogate, TrainingData},
    trials::Trials,
    walk::Walk,
};

/// So many starts are asked in a row. Later ones take every other turn, so that a short run uses its surrogate.
const LEADING_STARTS: usize = 4;
/// A surrogate without hints needs so many points. Random ones make up for missing starts.
const FIRST_POINTS: usize = 4;
/// One turn in so many ignores the hints: few at first, when hints are worth most.
const UNHINTED_EARLY: usize = 8;
const UNHINTED_LATER: usize = 3;
/// So many turns count as early.
const EARLY_TURNS: usize = 32;
/// After that, one turn in so many is random, which no wrong surrogate can mislead.
const RANDOM_PERIOD: usize = 25;
/// One turn in so many is local: it tries a neighbour of the fastest point that still has an untried one.
const LOCAL_PERIOD: usize = 4;
/// Local turns wait until there is a point worth refining.
const TURNS_BEFORE_LOCAL: usize = 12;
/// A local turn looks around so many of the fastest points at most.
const LOCAL_CENTRES: usize = 8;
/// Deviations added to a forecast, by turn: some turns exploit, and some look further afield.
const EXPLORATION: [f64; 3] = [1.5, 0.75, 3.0];
/// Hints have done the exploring for the early turns, so those add only this share of the deviations.
const HINTED_EXPLORATION: f64 = 0.5;
/// Early turns with same-model hints keep to one in so many points, by the seed, to leave other work to others.
const CROWD_PARTS: u64 = 3;
/// Points looked at for a random one before other regions get their turn.
const DRAW_STEPS: u64 = 100_000;

pub(crate) struct RegionSearch {
    pub(crate) geometry: Geometry,
    pub(crate) trials: Trials,
    prior: HintPrior,
    starts: VecDeque<Point>,
    hinted: Surrogate,
    unhinted: Surrogate,
    walk: Walk,
    turn: usize,
    crowd_seed: u64,
    rng: Rng,
}

impl RegionSearch {
    pub(crate) fn new(region: Region, mut rng: Rng) -> Self {
        Self {
            starts: region.starts.iter().cloned().collect(),
            walk: Walk::shuffled(&region, &mut rng),
            geometry: Geometry::new(region, &mut rng),
            trials: Trials::default(),
            prior: HintPrior::default(),
            hinted: Surrogate::default(),
            unhinted: Surrogate::default(),
            turn: 0,
            crowd_seed: rng.u64(..),
            rng,
        }
    }

    pub(crate) fn add_hints(&mut self, same_model: bool, hints: Vec<HintedPoint>) {
        self.prior.add(&self.geometry, same_model, hints);
    }

    /// An untried point, unless a bounded effort finds none.
    pub(crate) fn propose(&mut self) -> Option<(Point, Purpose)> {
        self.turn += 1;
        let has_hints = !self.prior.others.is_empty() || self.prior.same_model_speed(&self.trials).is_some();
        let unhinted_period = if self.is_early() { UNHINTED_EARLY } else { UNHINTED_LATER };
        let use_hints = has_hints && !self.turn.is_multiple_of(unhinted_period);

        if self.trials.all().is_empty()
            && let Some(best_hint) = self.prior.same_model.first()
        {
            // A region's share of the turns follows from its speed, so it begins with its fastest hint.
            return Some((best_hint.point.clone(), Purpose::Hint));
        }
        if let Some(start) = self.next_start(use_hints) {
            return Some((start, Purpose::Search));
        }
        let lacks_points = !use_hints && self.trials.all().len() < FIRST_POINTS;
        let is_random = lacks_points || (!self.is_early() && self.turn.is_multiple_of(RANDOM_PERIOD));
        if is_random && let Some(point) = self.draw(DRAW_STEPS) {
            return Some((point, Purpose::Random));
        }
        if use_hints && let Some(point) = self.ask_surrogate(true) {
            let purpose = if self.prior.mentions(&point) { Purpose::Hint } else { Purpose::Search };
            return Some((point, purpose));
        }
        if let Some(point) = self.ask_surrogate(false) {
            return Some((point, Purpose::Search));
        }
        Some((self.draw(DRAW_STEPS)?, Purpose::Random))
    }

    fn is_early(&self) -> bool {
        self.turn <= EARLY_TURNS
    }

    /// A random untried point, if one lies within `steps` of the last.
    pub(crate) fn draw(&mut self, steps: u64) -> Option<Point> {
        std::iter::from_fn(|| self.walk.next(&self.geometry.region, steps)).find(|point| self.trials.is_new(point))
    }

    /// The likely true speeds of the points that were timed here.
    pub(crate) fn estimates(&self) -> Vec<Estimate> {
        Surrogate::estimates(&TrainingData::new(&self.geometry, &self.trials, &HintPrior::default()))
    }

    /// Starts that the same model has measured wait for a turn without hints.
    fn next_start(&mut self, use_hints: bool) -> Option<Point> {
        if self.turn > LEADING_STARTS && self.trials.tells() > 0 && !self.turn.is_multiple_of(2) {
            return None;
        }
        self.starts.retain(|start| self.trials.is_new(start));
        let position = self.starts.iter().position(|start| !(use_hints && self.prior.same_model_has(start)))?;
        self.starts.remove(position)
    }

    /// How many deviations this turn adds to a forecast.
    fn exploration(&self, use_hints: bool) -> f64 {
        // Each value holds for two turns.
        let deviations = EXPLORATION[self.turn / 2 % EXPLORATION.len()];
        if use_hints && self.is_early() { deviations * HINTED_EXPLORATION } else { deviations }
    }

    fn ask_surrogate(&mut self, use_hints: bool) -> Option<Point> {
        let no_hints = HintPrior::default();
        let data = TrainingData::new(&self.geometry, &self.trials, if use_hints { &self.prior } else { &no_hints });
        let exploration = self.exploration(use_hints);
        let parts = if data.believes_same_model() && self.is_early() { CROWD_PARTS } else { 1 };
        let is_ours = |point: &Point| stable_hash(self.crowd_seed, point).is_multiple_of(parts);
        let surrogate = if use_hints { &mut self.hinted } else { &mut self.unhinted };

        if self.turn % LOCAL_PERIOD == 1 && self.turn > TURNS_BEFORE_LOCAL {
            for centre in data.fastest(LOCAL_CENTRES) {
                let mut neighbours = self.geometry.neighbours(centre);
                neighbours.retain(|point| data.is_untried(point) && is_ours(point));
                if !neighbours.is_empty() {
                    return surrogate.pick(&data, exploration, neighbours, &mut self.rng);
                }
            }
        }
        surrogate.propose(&data, exploration, is_ours, &mut self.rng)
    }
}

/// A hash that is the same on every platform and release.
fn stable_hash(seed: u64, point: &[u32]) -> u64 {
    point.iter().fold(seed, |hash, &value| Rng::with_seed(hash ^ u64::from(value)).u64(..))
}
