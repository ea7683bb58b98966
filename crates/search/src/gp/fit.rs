//! Learns which coordinates matter and how noisy the targets are, by climbing the posterior density.

use super::{Covariance, Input};

/// A log-normal belief about a positive number.
struct Prior {
    median: f64,
    log_deviation: f64,
}

/// No one coordinate is expected to decide the speed alone.
const RELEVANCE: Prior = Prior { median: 0.5, log_deviation: 0.6 };
/// Speeds spread over a good part of the range from nothing to the best.
const SIGNAL: Prior = Prior { median: 0.2, log_deviation: 0.7 };
/// Between a quiet GPU's 1% and a CPU's 5%.
const NOISE: Prior = Prior { median: 0.025, log_deviation: 0.5 };
/// The first change of each logarithm. It grows while the slope keeps its sign, and shrinks when it turns.
const FIRST_STEP: f64 = 0.15;
const STEP_GROWTH: f64 = 1.2;
const STEP_SHRINKAGE: f64 = 0.5;
/// No value strays further from its median than this many deviations, which keeps the factor well conditioned.
const FURTHEST: f64 = 4.0;

impl Prior {
    /// Moves the logarithm of `value` one step up the posterior density.
    fn step(&self, value: &mut f64, likelihood_slope: f64, last_move: &mut f64) {
        let offset = (*value / self.median).ln();
        let slope = likelihood_slope - offset / self.log_deviation.powi(2);
        let size = match *last_move * slope {
            0.0 => FIRST_STEP,
            agreement if agreement > 0.0 => last_move.abs() * STEP_GROWTH,
            _ => last_move.abs() * STEP_SHRINKAGE,
        };
        *last_move = size.copysign(slope);
        let limit = FURTHEST * self.log_deviation;
        *value = self.median * (offset + *last_move).clamp(-limit, limit).exp();
    }
}

impl Covariance {
    pub(crate) fn expected(coordinates: usize) -> Self {
        Self { relevances: vec![RELEVANCE.median; coordinates], signal: SIGNAL.median, noise: NOISE.median }
    }

    /// Takes `steps` of resilient backpropagation from the present values. `inputs` are not yet scaled.
    pub(crate) fn fit(&mut self, inputs: &[Input], targets: &[f64], steps: usize) {
        // One for each relevance, then the signal's and the noise's.
        let mut moves = vec![0.0f64; self.relevances.len() + 2];
        for _ in 0..steps {
            let slopes = self.likelihood_slopes(inputs, targets);
            let relevances = self.relevances.iter_mut().map(|relevance| (relevance, &RELEVANCE));
            let values = relevances.chain([(&mut self.signal, &SIGNAL), (&mut self.noise, &NOISE)]);
            for (((value, prior), slope), last_move) in values.zip(slopes).zip(&mut moves) {
                prior.step(value, slope, last_move);
            }
        }
    }

    /// The log likelihood's derivatives by the logarithms of the relevances, the signal and the noise:
    /// each is `½ tr((α αᵀ − K⁻¹) ∂K)` with `α = K⁻¹ targets`.
    fn likelihood_slopes(&self, inputs: &[Input], targets: &[f64]) -> Vec<f64> {
        let inputs: Vec<_> = inputs.iter().map(|input| self.scale(input.clone())).collect();
        let factor = self.factor(&inputs);
        let (alpha, inverse) = (factor.solve(targets), factor.inverse());
        let mut slopes = vec![0.0; self.relevances.len()];
        let (mut by_signal, mut by_noise) = (0.0, 0.0);
        for (i, a) in inputs.iter().enumerate() {
            let weight = |j: usize| alpha[i] * alpha[j] - inverse[i][j];
            by_signal += weight(i) * self.signal.powi(2);
            by_noise += weight(i) * self.noise.powi(2);
            for (j, b) in inputs[..i].iter().enumerate() {
                let smooth = self.smooth_part(a, b);
                by_signal += 2.0 * weight(j) * smooth.value;
                let by_distance = weight(j) * smooth.slope;
                for ((slope, a), b) in slopes.iter_mut().zip(&a.coordinates).zip(&b.coordinates) {
                    *slope += by_distance * (a - b) * (a - b);
                }
            }
        }
        slopes.extend([by_signal, by_noise]);
        slopes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_finds_the_coordinate_that_matters() {
        let mut rng = fastrand::Rng::with_seed(1);
        let input = |_| Input::without_trends(vec![rng.f64(), rng.f64()]);
        let inputs: Vec<_> = (0..40).map(input).collect();
        let targets: Vec<_> = inputs.iter().map(|input| 0.3 * (9.0 * input.coordinates[0]).sin()).collect();
        let mut covariance = Covariance::expected(2);
        covariance.fit(&inputs, &targets, 20);
        assert!(covariance.relevances[0] > 8.0 * covariance.relevances[1], "{covariance:?}");
    }
}
