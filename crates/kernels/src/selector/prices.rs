//! Fitting one program's prices to its times, by Levenberg and Marquardt's method on the logarithms of both.

use nalgebra::{SMatrix, SVector};

use crate::cost::CostParts;

type Vector = SVector<f64, { CostParts::COUNT }>;
type Matrix = SMatrix<f64, { CostParts::COUNT }, { CostParts::COUNT }>;

/// An error in the logarithm beyond this is more likely a hiccup of the machine, and weighs less and less.
const OUTLIER: f64 = 0.15;
/// Draws each price towards the expected one, which decides those that the times say nothing about.
const PULL: f64 = 0.01;
/// Each pass weighs the samples by what the passes before it predicted.
const PASSES: usize = 4;
const STEPS_IN_A_PASS: usize = 5;

pub(super) struct Sample {
    pub amounts: CostParts,
    pub nanoseconds: f32,
    /// Any program's least time on that shape.
    pub best: f32,
}

impl Sample {
    /// From 0 to 1. Where a program is far behind, and is predicted to be, its exact time does not matter.
    fn weight(&self, predicted: f32) -> f64 {
        f64::from(self.best / predicted.clamp(self.best, self.nanoseconds)).powi(2)
    }
}

struct Fit<'a> {
    samples: &'a [Sample],
    /// One for each sample.
    weights: Vec<f64>,
    expected: CostParts,
}

impl Fit<'_> {
    /// `shifts` are the logarithms of each price over the expected one.
    fn prices(&self, shifts: &Vector) -> CostParts {
        let expected = self.expected.to_array();
        CostParts::from_array(std::array::from_fn(|term| expected[term] * shifts[term].exp() as f32))
    }

    fn loss(&self, shifts: &Vector) -> f64 {
        let prices = self.prices(shifts);
        let of_sample = |(sample, weight): (&Sample, &f64)| {
            let error = f64::from(sample.amounts.nanoseconds(&prices) / sample.nanoseconds).ln();
            weight * 2.0 * OUTLIER * (error.hypot(OUTLIER) - OUTLIER)
        };
        self.samples.iter().zip(&self.weights).map(of_sample).sum::<f64>() + PULL * shifts.norm_squared()
    }

    /// Half of the loss's curvature, and half of its slope.
    fn normal_equations(&self, shifts: &Vector) -> (Matrix, Vector) {
        let prices = self.prices(shifts);
        let (mut curvature, mut slope) = (PULL * Matrix::identity(), PULL * shifts);
        for (sample, weight) in self.samples.iter().zip(&self.weights) {
            let predicted = sample.amounts.nanoseconds(&prices);
            let error = f64::from(predicted / sample.nanoseconds).ln();
            let shares =
                Vector::from(sample.amounts.contributions(&prices).to_array().map(|time| f64::from(time / predicted)));
            let weight = weight * OUTLIER / error.hypot(OUTLIER);
            curvature.ger(weight, &shares, &shares, 1.0);
            slope += weight * error * shares;
        }
        (curvature, slope)
    }

    /// Weights only rise, or the passes would swing between two answers.
    fn reweigh(&mut self, shifts: &Vector) {
        let prices = self.prices(shifts);
        for (weight, sample) in self.weights.iter_mut().zip(self.samples) {
            *weight = weight.max(sample.weight(sample.amounts.nanoseconds(&prices)));
        }
    }

    fn descend(&self, mut shifts: Vector) -> Vector {
        let (mut loss, mut damping) = (self.loss(&shifts), 0.1);
        for _ in 0..STEPS_IN_A_PASS {
            let (curvature, slope) = self.normal_equations(&shifts);
            let Some(factors) = (curvature + damping * Matrix::identity()).cholesky() else { break };
            let next = shifts - factors.solve(&slope);
            let next_loss = self.loss(&next);
            if next_loss < loss {
                (shifts, loss, damping) = (next, next_loss, damping / 3.0);
            } else {
                damping *= 4.0;
            }
        }
        shifts
    }
}

/// The prices, and what is left of the loss.
pub(super) fn fitted(samples: &[Sample], expected: &CostParts) -> (CostParts, f64) {
    let weights = samples.iter().map(|sample| sample.weight(sample.nanoseconds)).collect();
    let mut fit = Fit { samples, weights, expected: *expected };
    // The device may be much faster or slower than its claims suggest.
    let errors = samples.iter().map(|sample| f64::from(sample.nanoseconds / sample.amounts.nanoseconds(expected)).ln());
    fit.expected = fit.prices(&Vector::repeat(errors.sum::<f64>() / samples.len() as f64));

    let mut shifts = fit.descend(Vector::zeros());
    for _ in 1..PASSES {
        fit.reweigh(&shifts);
        shifts = fit.descend(shifts);
    }
    (fit.prices(&shifts), fit.loss(&shifts))
}
