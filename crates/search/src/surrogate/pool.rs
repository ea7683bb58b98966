//! The untried points that a surrogate ranks.
//!
//! Every candidate keeps its covariances with the observations in solved form, so one more
//! observation costs a dot product for each.

use std::collections::HashSet;

use crate::{
    Point,
    gp::{Cholesky, Covariance, Input, dot},
};

#[derive(Default)]
pub(super) struct Pool {
    /// Best first, after [`Self::sort`].
    candidates: Vec<Candidate>,
    added: HashSet<Point>,
}

pub(super) struct Candidate {
    pub point: Point,
    pub input: Input,
    pub prior_share: f64,
    /// `L⁻¹` of its covariances with the observations.
    pub solved: Vec<f64>,
    pub variance: f64,
    pub score: f64,
}

impl Candidate {
    /// The score is the forecast plus `exploration` deviations.
    pub(super) fn rescore(&mut self, solved_residuals: &[f64], exploration: f64) {
        let forecast = self.prior_share + dot(&self.solved, solved_residuals);
        self.score = forecast + exploration * self.variance.max(0.0).sqrt();
    }
}

impl Pool {
    pub(super) fn points(&self) -> impl Iterator<Item = &Point> {
        self.candidates.iter().map(|candidate| &candidate.point)
    }

    pub(super) fn was_added(&self, point: &[u32]) -> bool {
        self.added.contains(point)
    }

    pub(super) fn add(&mut self, candidate: Candidate) {
        self.added.insert(candidate.point.clone());
        self.candidates.push(candidate);
    }

    /// Keeps the best `count`. The others may be added again.
    pub(super) fn truncate(&mut self, count: usize) {
        for dropped in self.candidates.drain(count.min(self.candidates.len())..) {
            self.added.remove(&dropped.point);
        }
    }

    /// Those that go still count as added.
    pub(super) fn retain(&mut self, keep: impl Fn(&Point) -> bool) {
        self.candidates.retain(|candidate| keep(&candidate.point));
    }

    /// Takes in an observation at `input`, by which `factor` has just grown.
    pub(super) fn observe(&mut self, covariance: &Covariance, factor: &Cholesky, input: &Input) {
        for candidate in &mut self.candidates {
            let element = factor.next_element(&candidate.solved, covariance.between(&candidate.input, input));
            candidate.solved.push(element);
            candidate.variance -= element * element;
        }
    }

    pub(super) fn rescore(&mut self, solved_residuals: &[f64], exploration: f64) {
        for candidate in &mut self.candidates {
            candidate.rescore(solved_residuals, exploration);
        }
    }

    pub(super) fn sort(&mut self) {
        self.candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
}
