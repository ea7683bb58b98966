//! Turns measurements and hints into a surrogate's inputs and targets.

use std::collections::HashMap;

use crate::{
    Point,
    geometry::Geometry,
    gp::Input,
    hint_prior::{HintPrior, OtherDevice},
    top_and_spread,
    trials::{TrialState, Trials},
};

/// Observations in a surrogate, whose cost grows with their cube.
pub(super) const OBSERVATIONS: usize = 224;
/// Of those, the latest always stay, or the surrogate would go back to where it has just been.
const LATEST: usize = 48;
/// The share of the others that is taken evenly from below the fastest.
const SPREAD: f64 = 0.4;
/// A failure counts as the slowest speed seen, and at most as this share of the best.
const FAILURE_SHARE: f64 = 0.4;
/// No hint counts as more than this much of our own best speed, so one wild hint bends the surrogate little.
const HIGHEST_HINTED_SHARE: f64 = 1.2;
/// How much of other devices' differences in speed are expected to show here, and the deviation of that.
const TRANSFER: f64 = 0.8;
const TRANSFER_DEVIATION: f64 = 0.5;
/// Other devices' shares are remembered for this many points.
const REMEMBERED_POINTS: usize = 20_000;

/// Everything that one surrogate may know.
pub(crate) struct TrainingData<'a> {
    pub(crate) geometry: &'a Geometry,
    pub(crate) trials: &'a Trials,
    pub(crate) prior: &'a HintPrior,
    /// The speed of a same-model share of 1, if those hints are believed.
    same_model_speed: Option<f64>,
    pub(super) top_speed: f64,
    failure_share: f64,
}

#[derive(Clone, Copy)]
pub(super) enum Observation {
    /// By position among the trials.
    Own(usize),
    /// By position among the same model's hints.
    Hinted(usize),
}

impl<'a> TrainingData<'a> {
    pub(crate) fn new(geometry: &'a Geometry, trials: &'a Trials, prior: &'a HintPrior) -> Self {
        let top_speed = trials.top_speed().unwrap_or(1.0);
        let failure_share = trials.speeds().map(|speed| speed / top_speed).fold(FAILURE_SHARE, f64::min);
        Self { geometry, trials, prior, same_model_speed: prior.same_model_speed(trials), top_speed, failure_share }
    }

    pub(crate) fn believes_same_model(&self) -> bool {
        self.same_model_speed.is_some()
    }

    /// Other devices' mean share, if there are any, is one more coordinate.
    pub(super) fn dimensions(&self) -> usize {
        self.geometry.dimensions() + usize::from(!self.prior.others.is_empty())
    }

    /// Whether nobody whom the surrogate believes has tried the point.
    pub(crate) fn is_untried(&self, point: &[u32]) -> bool {
        self.trials.is_new(point) && !(self.believes_same_model() && self.prior.same_model_has(point))
    }

    /// The fastest points known, the fastest first.
    pub(crate) fn fastest(&self, count: usize) -> Vec<&'a Point> {
        let ranked = self.ranked(0..self.trials.all().len());
        ranked.into_iter().take(count).map(|observation| self.point(observation)).collect()
    }

    /// What to build a surrogate on.
    pub(super) fn observations(&self) -> Vec<Observation> {
        let count = self.trials.all().len();
        let latest = count.saturating_sub(LATEST)..count;
        let mut chosen = top_and_spread(self.ranked(0..latest.start), OBSERVATIONS - latest.len(), SPREAD);
        chosen.extend(latest.map(Observation::Own));
        chosen
    }

    /// The `own` trials that have an outcome and the believed hints that we have not tried, fastest first.
    fn ranked(&self, own: std::ops::Range<usize>) -> Vec<Observation> {
        let hints = &self.prior.same_model;
        let untried = (0..hints.len()).filter(|&position| self.trials.is_new(&hints[position].point));
        let all = own.map(Observation::Own).chain(untried.map(Observation::Hinted));
        let mut ranked: Vec<_> = all.filter_map(|observation| Some((observation, self.share(observation)?))).collect();
        ranked.sort_by(|(_, share), (_, other_share)| other_share.total_cmp(share));
        ranked.into_iter().map(|(observation, _)| observation).collect()
    }

    pub(super) fn point(&self, observation: Observation) -> &'a Point {
        match observation {
            Observation::Own(position) => &self.trials.all()[position].point,
            Observation::Hinted(position) => &self.prior.same_model[position].point,
        }
    }

    /// Its speed over our best, unless it is pending.
    pub(super) fn share(&self, observation: Observation) -> Option<f64> {
        match observation {
            Observation::Own(position) => match self.trials.all()[position].state {
                TrialState::Pending => None,
                TrialState::Failed => Some(self.failure_share),
                TrialState::Speed(speed) => Some(speed / self.top_speed),
            },
            Observation::Hinted(position) => {
                let speed = self.prior.same_model[position].share * self.same_model_speed?;
                Some((speed / self.top_speed).min(HIGHEST_HINTED_SHARE))
            }
        }
    }
}

/// Turns points into inputs. It remembers other devices' shares because they are slow to interpolate.
#[derive(Default)]
pub(super) struct InputBuilder {
    shares: HashMap<Point, Vec<f64>>,
}

impl InputBuilder {
    /// The point's input, and the part of its share that other devices lead us to expect.
    pub(super) fn input_and_prior_share(&mut self, data: &TrainingData, point: &Point) -> (Input, f64) {
        let mut coordinates = data.geometry.coordinates(point);
        let others = &data.prior.others;
        if others.is_empty() {
            return (Input::without_trends(coordinates), 0.0);
        }
        if self.shares.len() >= REMEMBERED_POINTS {
            self.shares.clear();
        }
        let share = |other: &OtherDevice| other.share(point, &coordinates);
        let shares = self.shares.entry(point.clone()).or_insert_with(|| others.iter().map(share).collect());
        let count = shares.len() as f64;
        let mean_share = shares.iter().sum::<f64>() / count;
        coordinates.push(mean_share);
        // Measured from the top, where the search spends its time, so that the trends leave the level alone.
        let trends = shares.iter().map(|share| (share - 1.0) * TRANSFER_DEVIATION / count.sqrt()).collect();
        (Input { coordinates, trends }, TRANSFER * mean_share)
    }
}
