//! How alike the speeds of two points are expected to be.

use super::{Cholesky, dot, sum_pairs};

/// The variance of the level common to all targets.
const LEVEL_VARIANCE: f64 = 0.04;

/// A point as a Gaussian process sees it.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    /// Speed varies smoothly along these.
    pub(crate) coordinates: Vec<f64>,
    /// Speed is proportional to these, by unknown factors of variance 1.
    pub(crate) trends: Vec<f64>,
}

impl Input {
    pub(crate) fn without_trends(coordinates: Vec<f64>) -> Self {
        Self { coordinates, trends: Vec::new() }
    }
}

/// The Matérn term of the covariance between two inputs.
pub(super) struct SmoothPart {
    pub value: f64,
    /// Its derivative by half the squared distance.
    pub slope: f64,
}

/// Matérn 3/2 with a length scale for each coordinate, plus a level, linear trends and noise.
#[derive(Debug, Clone)]
pub(crate) struct Covariance {
    /// For each coordinate, one over its length scale.
    pub(super) relevances: Vec<f64>,
    /// The standard deviation of the smooth part.
    pub(super) signal: f64,
    /// The standard deviation of a measurement, and of whatever is too rough to forecast.
    pub(super) noise: f64,
}

impl Covariance {
    /// Puts the coordinates in units of their length scales, as the other methods expect them.
    pub(crate) fn scale(&self, mut input: Input) -> Input {
        for (coordinate, relevance) in input.coordinates.iter_mut().zip(&self.relevances) {
            *coordinate *= relevance;
        }
        input
    }

    pub(crate) fn between(&self, a: &Input, b: &Input) -> f64 {
        self.smooth_part(a, b).value + LEVEL_VARIANCE + dot(&a.trends, &b.trends)
    }

    /// Extends the factor of the observations `earlier` by one at `input`.
    pub(crate) fn observe(&self, factor: &mut Cholesky, earlier: &[Input], input: &Input) {
        let diagonal = self.between(input, input) + self.noise.powi(2);
        factor.push(earlier.iter().map(|other| self.between(input, other)), diagonal);
    }

    pub(crate) fn factor(&self, inputs: &[Input]) -> Cholesky {
        let mut factor = Cholesky::default();
        for (i, input) in inputs.iter().enumerate() {
            self.observe(&mut factor, &inputs[..i], input);
        }
        factor
    }

    /// The targets without their noise, given the factor of their observations.
    pub(crate) fn smooth(&self, factor: &Cholesky, targets: &[f64]) -> Vec<f64> {
        targets.iter().zip(factor.solve(targets)).map(|(target, alpha)| target - self.noise.powi(2) * alpha).collect()
    }

    pub(super) fn smooth_part(&self, a: &Input, b: &Input) -> SmoothPart {
        let distance = (3.0 * sum_pairs(&a.coordinates, &b.coordinates, |a, b| (a - b) * (a - b))).sqrt();
        let decay = self.signal.powi(2) * (-distance).exp();
        SmoothPart { value: (1.0 + distance) * decay, slope: -3.0 * decay }
    }
}
