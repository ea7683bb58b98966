//! The search within one region: whose turn it is to choose, and what they choose.

use std::collections::VecDeque;

use fastrand::Rng;
use gemmcrowd_core::{Purpose, Region};

use crate::{
    Point,
    hearsay::{Hearsay, Shares},
    surrogate::{Evidence, Surrogate},
    sweep::Sweep,
    terrain::Terrain,
    trials::Trials,
};

/// So many starts are asked in a row. Later ones take every other turn, so that a short run gets to use its model.
const LEADING_STARTS: usize = 4;
/// A model without hints needs so many points. Random ones make up for missing starts.
const FIRST_POINTS: usize = 4;
/// One turn in so many ignores the hints: few at first, when hints are worth most.
const UNHINTED_EARLY: usize = 8;
const UNHINTED_LATER: usize = 3;
/// A search is young for so many turns.
const EARLY_TURNS: usize = 32;
/// After that, one turn in so many is random, which no wrong model can mislead.
const RANDOM_PERIOD: usize = 25;
/// One turn in so many polishes: it tries a neighbour of the fastest point that still has an untried one.
const POLISH_PERIOD: usize = 4;
/// Polishing waits for so many turns, until there is something worth it.
const ROUGH_TURNS: usize = 12;
const POLISHED_LEADERS: usize = 8;
/// Deviations added to a forecast, by turn: some turns exploit, and some look further afield.
const DARING: [f64; 3] = [1.5, 0.75, 3.0];
/// Hints have done the exploring for a young search, so it dares this much less.
const HINTED_DARING: f64 = 0.5;
/// A young search with same-model hints keeps to one in so many points, by its seed, to leave other work to others.
const CROWD_PARTS: u64 = 3;
/// Points looked at for a random one before other regions get their turn.
const DRAW_STEPS: u64 = 100_000;

pub(crate) struct Explorer {
    pub(crate) terrain: Terrain,
    pub(crate) trials: Trials,
    hearsay: Hearsay,
    starts: VecDeque<Point>,
    hinted: Surrogate,
    unhinted: Surrogate,
    sweep: Sweep,
    turn: usize,
    crowd_seed: u64,
    rng: Rng,
}

impl Explorer {
    pub(crate) fn new(region: Region, mut rng: Rng) -> Self {
        Self {
            starts: region.starts.iter().cloned().collect(),
            sweep: Sweep::shuffled(&region, &mut rng),
            terrain: Terrain::new(region, &mut rng),
            trials: Trials::default(),
            hearsay: Hearsay::default(),
            hinted: Surrogate::default(),
            unhinted: Surrogate::default(),
            turn: 0,
            crowd_seed: rng.u64(..),
            rng,
        }
    }

    pub(crate) fn hear(&mut self, same_model: bool, shares: Shares) {
        self.hearsay.add(&self.terrain, same_model, shares);
    }

    /// An untried point, unless a bounded effort finds none.
    pub(crate) fn propose(&mut self) -> Option<(Point, Purpose)> {
        self.turn += 1;
        let is_early = self.turn <= EARLY_TURNS;
        let has_hints = !self.hearsay.others.is_empty() || self.hearsay.same_model_speed(&self.trials).is_some();
        let use_hints = has_hints && !self.turn.is_multiple_of(if is_early { UNHINTED_EARLY } else { UNHINTED_LATER });

        if self.trials.all().is_empty()
            && let Some((best_hint, _)) = self.hearsay.same_model.first()
        {
            // A region's share of the turns follows from its speed, so it must show its best side.
            return Some((best_hint.clone(), Purpose::Hint));
        }
        if let Some(start) = self.next_start(use_hints) {
            return Some((start, Purpose::Search));
        }
        let lacks_points = !use_hints && self.trials.all().len() < FIRST_POINTS;
        let is_random = lacks_points || (!is_early && self.turn.is_multiple_of(RANDOM_PERIOD));
        let random = |explorer: &mut Self| Some((explorer.draw(DRAW_STEPS)?, Purpose::Random));
        if is_random && let Some(drawn) = random(self) {
            return Some(drawn);
        }
        if use_hints && let Some(point) = self.consult_model(true) {
            let purpose = if self.hearsay.mentions(&point) { Purpose::Hint } else { Purpose::Search };
            return Some((point, purpose));
        }
        self.consult_model(false).map(|point| (point, Purpose::Search)).or_else(|| random(self))
    }

    /// A random untried point, if one lies within `steps` of the last.
    pub(crate) fn draw(&mut self, steps: u64) -> Option<Point> {
        std::iter::from_fn(|| self.sweep.next(&self.terrain.region, steps)).find(|point| self.trials.is_new(point))
    }

    /// The likely true speeds of the points that were timed here.
    pub(crate) fn estimates(&self) -> Vec<(Point, f64)> {
        let silence = Hearsay::default();
        let estimates = Surrogate::estimates(&Evidence::new(&self.terrain, &self.trials, &silence));
        estimates.into_iter().map(|(point, speed)| (point.clone(), speed)).collect()
    }

    /// Starts that the same model has measured wait for a turn without hints.
    fn next_start(&mut self, use_hints: bool) -> Option<Point> {
        if self.turn > LEADING_STARTS && self.trials.tells() > 0 && !self.turn.is_multiple_of(2) {
            return None;
        }
        self.starts.retain(|start| self.trials.is_new(start));
        let position = self.starts.iter().position(|start| !(use_hints && self.hearsay.same_model_has(start)))?;
        self.starts.remove(position)
    }

    fn consult_model(&mut self, use_hints: bool) -> Option<Point> {
        let silence = Hearsay::default();
        let (model, hearsay) =
            if use_hints { (&mut self.hinted, &self.hearsay) } else { (&mut self.unhinted, &silence) };
        let evidence = Evidence::new(&self.terrain, &self.trials, hearsay);
        let is_early = self.turn <= EARLY_TURNS;
        let daring = DARING[self.turn / 2 % DARING.len()] * if use_hints && is_early { HINTED_DARING } else { 1.0 };
        let parts = if evidence.believes_same_model() && is_early { CROWD_PARTS } else { 1 };
        let is_ours = |point: &Point| scatter(self.crowd_seed, point).is_multiple_of(parts);

        if self.turn % POLISH_PERIOD == 1 && self.turn > ROUGH_TURNS {
            for leader in evidence.leaders(POLISHED_LEADERS) {
                let mut near = self.terrain.neighbours(leader);
                near.retain(|point| evidence.is_open(point) && is_ours(point));
                if !near.is_empty() {
                    return model.pick(&evidence, daring, near, &mut self.rng);
                }
            }
        }
        model.propose(&evidence, daring, is_ours, &mut self.rng)
    }
}

/// A hash that is the same on every platform and release.
fn scatter(seed: u64, point: &[u32]) -> u64 {
    point.iter().fold(seed, |hash, &value| Rng::with_seed(hash ^ u64::from(value)).u64(..))
}
