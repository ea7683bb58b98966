//! What strangers' hints say about one region, and how far this device bears them out.

use std::collections::{HashMap, HashSet};

use gemmcrowd_core::statistics::median;

use crate::{
    Point,
    gp::{Covariance, Input},
    head_and_spread,
    terrain::Terrain,
    trials::{Outcome, Trials},
};

/// Hints from which another device's length scales are learnt, and the steps that takes.
const FITTED_HINTS: usize = 128;
const FIT_STEPS: usize = 12;
/// Hints from which another device's speed at other points is estimated.
const INTERPOLATED_HINTS: usize = 384;
/// Same-model hints are dropped while they miss our own speeds by more than this share of the best, on average.
const CREDIBLE_ERROR: f64 = 0.15;

/// Points of the region with their shares, fastest first.
pub(crate) type Shares = Vec<(Point, f64)>;

#[derive(Default)]
pub(crate) struct Hearsay {
    /// As good as measurements, while they are credible.
    pub(crate) same_model: Shares,
    pub(crate) others: Vec<OtherDevice>,
    measured_by_same_model: HashSet<Point>,
}

impl Hearsay {
    pub(crate) fn add(&mut self, terrain: &Terrain, same_model: bool, mut shares: Shares) {
        let Some(&(_, top)) = shares.first() else { return };
        shares.iter_mut().for_each(|(_, share)| *share /= top);
        if same_model && self.same_model.is_empty() {
            self.measured_by_same_model = shares.iter().map(|(point, _)| point.clone()).collect();
            self.same_model = shares;
        } else {
            self.others.push(OtherDevice::new(terrain, shares));
        }
    }

    pub(crate) fn same_model_has(&self, point: &[u32]) -> bool {
        self.measured_by_same_model.contains(point)
    }

    pub(crate) fn mentions(&self, point: &[u32]) -> bool {
        self.same_model_has(point) || self.others.iter().any(|other| other.share_at.contains_key(point))
    }

    /// The speed here of a same-model share of 1, or `None` if those hints are not to be believed.
    pub(crate) fn same_model_speed(&self, trials: &Trials) -> Option<f64> {
        if self.same_model.is_empty() {
            return None;
        }
        let checked = || self.same_model.iter().filter_map(|(point, share)| Some((trials.outcome(point)?, *share)));
        let pairs: Vec<_> = checked().filter_map(|(outcome, share)| Some((outcome.speed()?, share))).collect();
        let top_speed = trials.top_speed().unwrap_or(1.0);
        if pairs.is_empty() {
            return checked().all(|(outcome, _)| outcome == Outcome::Pending).then_some(top_speed);
        }
        let unit = median(&pairs.iter().map(|(speed, share)| speed / share).collect::<Vec<_>>());
        let error = pairs.iter().map(|(speed, share)| (speed - unit * share).abs()).sum::<f64>() / pairs.len() as f64;
        (error <= CREDIBLE_ERROR * top_speed).then_some(unit)
    }
}

/// Another device's speed at every point: as hinted, or else interpolated between its hints.
pub(crate) struct OtherDevice {
    pub(crate) shares: Shares,
    share_at: HashMap<Point, f64>,
    covariance: Covariance,
    inputs: Vec<Input>,
    weights: Vec<f64>,
    /// What a point far from every hint is taken to reach.
    level: f64,
}

impl OtherDevice {
    fn new(terrain: &Terrain, shares: Shares) -> Self {
        let level = shares.iter().map(|(_, share)| share).sum::<f64>() / shares.len() as f64;
        let sample = |count: usize| -> (Vec<_>, Vec<_>) {
            let chosen = head_and_spread(shares.iter().collect(), count, 1.0).into_iter();
            chosen.map(|(point, share)| (plain(terrain.coordinates(point)), share - level)).unzip()
        };
        let (inputs, targets) = sample(FITTED_HINTS);
        let mut covariance = Covariance::expected(inputs[0].coordinates.len());
        covariance.fit(&inputs, &targets, FIT_STEPS);

        let (inputs, targets) = sample(INTERPOLATED_HINTS);
        let inputs: Vec<_> = inputs.into_iter().map(|input| covariance.scale(input)).collect();
        let weights = covariance.factor(&inputs).solve(&targets);
        Self { share_at: shares.iter().cloned().collect(), shares, covariance, inputs, weights, level }
    }

    pub(crate) fn share(&self, point: &[u32], coordinates: &[f64]) -> f64 {
        self.share_at.get(point).copied().unwrap_or_else(|| {
            let input = self.covariance.scale(plain(coordinates.to_vec()));
            let terms = self.inputs.iter().zip(&self.weights);
            let offset: f64 = terms.map(|(hint, weight)| weight * self.covariance.between(&input, hint)).sum();
            // The fastest points that a device knows are all hinted, so one that is not was slower, or is unproven.
            let (_, median_share) = self.shares[self.shares.len() / 2];
            (self.level + offset).clamp(0.0, median_share)
        })
    }
}

fn plain(coordinates: Vec<f64>) -> Input {
    Input { coordinates, trends: Vec::new() }
}
