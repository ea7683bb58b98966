//! The speeds that hints lead us to expect in one region, and whether this device's own timings agree.

use std::collections::{HashMap, HashSet};

use gemmcrowd_core::statistics::median;

use crate::{
    Point,
    geometry::Geometry,
    gp::{Covariance, Input},
    top_and_spread,
    trials::{TrialState, Trials},
};

/// Hints from which another device's length scales are learnt, and the steps that takes.
const FITTED_HINTS: usize = 128;
const FIT_STEPS: usize = 12;
/// Hints from which another device's speed at other points is estimated.
const INTERPOLATED_HINTS: usize = 384;
/// Same-model hints are dropped while they miss our own speeds by more than this share of the best, on average.
const CREDIBLE_ERROR: f64 = 0.15;

#[derive(Clone)]
pub(crate) struct HintedPoint {
    pub(crate) point: Point,
    /// Its speed over the best of its source.
    pub(crate) share: f64,
}

#[derive(Default)]
pub(crate) struct HintPrior {
    /// Fastest first. They are as good as measurements, while they are credible.
    pub(crate) same_model: Vec<HintedPoint>,
    pub(crate) others: Vec<OtherDevice>,
    measured_by_same_model: HashSet<Point>,
}

/// A same-model hint that was timed here too.
struct CheckedHint {
    share: f64,
    own_speed: f64,
}

impl HintPrior {
    /// Adds one source's hints, which come fastest first.
    pub(crate) fn add(&mut self, geometry: &Geometry, same_model: bool, mut hints: Vec<HintedPoint>) {
        // The source's best may lie in another region.
        let Some(top_share) = hints.first().map(|hint| hint.share) else { return };
        for hint in &mut hints {
            hint.share /= top_share;
        }
        if same_model && self.same_model.is_empty() {
            self.measured_by_same_model = hints.iter().map(|hint| hint.point.clone()).collect();
            self.same_model = hints;
        } else {
            self.others.push(OtherDevice::new(geometry, hints));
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
        let mut checked = Vec::new();
        let mut any_failed = false;
        for hint in &self.same_model {
            match trials.state(&hint.point) {
                Some(TrialState::Speed(own_speed)) => checked.push(CheckedHint { share: hint.share, own_speed }),
                Some(TrialState::Failed) => any_failed = true,
                Some(TrialState::Pending) | None => {}
            }
        }
        let top_speed = trials.top_speed().unwrap_or(1.0);
        if checked.is_empty() {
            return (!any_failed).then_some(top_speed);
        }
        let ratios: Vec<_> = checked.iter().map(|hint| hint.own_speed / hint.share).collect();
        let full_speed = median(&ratios);
        let errors = checked.iter().map(|hint| (hint.own_speed - full_speed * hint.share).abs());
        let mean_error = errors.sum::<f64>() / checked.len() as f64;
        (mean_error <= CREDIBLE_ERROR * top_speed).then_some(full_speed)
    }
}

/// Another device's speed at every point: as hinted, or else interpolated between its hints.
pub(crate) struct OtherDevice {
    /// Fastest first.
    pub(crate) hints: Vec<HintedPoint>,
    share_at: HashMap<Point, f64>,
    covariance: Covariance,
    inputs: Vec<Input>,
    weights: Vec<f64>,
    /// What a point far from every hint is taken to reach.
    level: f64,
}

impl OtherDevice {
    fn new(geometry: &Geometry, hints: Vec<HintedPoint>) -> Self {
        let level = hints.iter().map(|hint| hint.share).sum::<f64>() / hints.len() as f64;
        let inputs_and_targets = |count: usize| -> (Vec<_>, Vec<_>) {
            let chosen = top_and_spread(hints.iter().collect(), count, 1.0);
            let inputs = chosen.iter().map(|hint| Input::without_trends(geometry.coordinates(&hint.point)));
            let targets = chosen.iter().map(|hint| hint.share - level);
            (inputs.collect(), targets.collect())
        };
        let (inputs, targets) = inputs_and_targets(FITTED_HINTS);
        let mut covariance = Covariance::expected(inputs[0].coordinates.len());
        covariance.fit(&inputs, &targets, FIT_STEPS);

        let (inputs, targets) = inputs_and_targets(INTERPOLATED_HINTS);
        let inputs: Vec<_> = inputs.into_iter().map(|input| covariance.scale(input)).collect();
        let weights = covariance.factor(&inputs).solve(&targets);
        let share_at = hints.iter().map(|hint| (hint.point.clone(), hint.share)).collect();
        Self { hints, share_at, covariance, inputs, weights, level }
    }

    pub(crate) fn share(&self, point: &[u32], coordinates: &[f64]) -> f64 {
        if let Some(&share) = self.share_at.get(point) {
            return share;
        }
        let input = self.covariance.scale(Input::without_trends(coordinates.to_vec()));
        let terms = self.inputs.iter().zip(&self.weights);
        let offset: f64 = terms.map(|(hint, weight)| weight * self.covariance.between(&input, hint)).sum();
        // The fastest points that a device knows are all hinted, so one that is not was slower, or is unproven.
        let median_share = self.hints[self.hints.len() / 2].share;
        (self.level + offset).clamp(0.0, median_share)
    }
}
