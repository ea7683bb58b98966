//! Fitting one program's prices to its times, by Levenberg and Marquardt's method on the logarithms of both.

use nalgebra::{SMatrix, SVector};

use crate::cost::CostParts;

type Vector = SVector<f64, { CostParts::COUNT }>;
type Matrix = SMatrix<f64, { CostParts::COUNT }, { CostParts::COUNT }>;

/// An error in the logarithm beyond this is more likely a hiccup of the machine, and weighs less and less.
const OUTLIER: f64 = 0.15;
/// Draws each price towards the expected one, which decides those that the times say nothing about.
const PULL: f64 = 0.0025;
const STEPS: usize = 25;

pub(super) struct Sample {
    pub amounts: CostParts,
    pub nanoseconds: f32,
    /// From 0 to 1. Where a program is far behind, its exact time does not matter.
    pub weight: f64,
}

struct Fit<'a> {
    samples: &'a [Sample],
    expected: &'a CostParts,
}

impl Fit<'_> {
    /// `shifts` are the logarithms of each price over the expected one.
    fn prices(&self, shifts: &Vector) -> CostParts {
        let expected = self.expected.to_array();
        CostParts::from_array(std::array::from_fn(|term| expected[term] * shifts[term].exp() as f32))
    }

    fn loss(&self, shifts: &Vector) -> f64 {
        let prices = self.prices(shifts);
        let of_sample = |sample: &Sample| {
            let error = f64::from(sample.amounts.nanoseconds(&prices) / sample.nanoseconds).ln();
            sample.weight * 2.0 * OUTLIER * (error.hypot(OUTLIER) - OUTLIER)
        };
        self.samples.iter().map(of_sample).sum::<f64>() + PULL * shifts.norm_squared()
    }

    /// Half of the loss's curvature, and half of its slope.
    fn normal_equations(&self, shifts: &Vector) -> (Matrix, Vector) {
        let prices = self.prices(shifts);
        let (mut curvature, mut slope) = (PULL * Matrix::identity(), PULL * shifts);
        for sample in self.samples {
            let predicted = sample.amounts.nanoseconds(&prices);
            let error = f64::from(predicted / sample.nanoseconds).ln();
            let shares =
                Vector::from(sample.amounts.contributions(&prices).to_array().map(|time| f64::from(time / predicted)));
            let weight = sample.weight * OUTLIER / error.hypot(OUTLIER);
            curvature.ger(weight, &shares, &shares, 1.0);
            slope += weight * error * shares;
        }
        (curvature, slope)
    }
}

/// The prices, and what is left of the loss.
pub(super) fn fitted(samples: &[Sample], expected: &CostParts) -> (CostParts, f64) {
    let fit = Fit { samples, expected };
    // The device may be much faster or slower than its claims suggest.
    let errors = samples.iter().map(|sample| f64::from(sample.nanoseconds / sample.amounts.nanoseconds(expected)).ln());
    let scale = errors.sum::<f64>() / samples.len() as f64;
    let expected = &fit.prices(&Vector::repeat(scale));
    let fit = Fit { samples, expected };

    let (mut shifts, mut damping) = (Vector::zeros(), 0.1);
    let mut loss = fit.loss(&shifts);
    for _ in 0..STEPS {
        let (curvature, slope) = fit.normal_equations(&shifts);
        let Some(factors) = (curvature + damping * Matrix::identity()).cholesky() else { break };
        let next = shifts - factors.solve(&slope);
        let next_loss = fit.loss(&next);
        if next_loss < loss {
            (shifts, loss, damping) = (next, next_loss, damping / 3.0);
        } else {
            damping *= 4.0;
        }
    }
    (fit.prices(&shifts), loss)
}
