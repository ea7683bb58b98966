//! Fits one program's coefficients to its times: Levenberg-Marquardt in log space, with a pseudo-Huber loss.

use std::array::from_fn;

use crate::cost::CostTerms;

type Vector = [f64; CostTerms::COUNT];
type Matrix = [Vector; CostTerms::COUNT];

/// The pseudo-Huber scale. A larger error in the logarithm is probably noise, and weighs less.
const OUTLIER: f64 = 0.15;
/// The ridge penalty towards the prior, which determines the coefficients that the times do not.
const RIDGE: f64 = 0.03;
/// Each pass weighs the samples by what the passes before it predicted.
const PASSES: usize = 4;
const STEPS_IN_A_PASS: usize = 5;

pub(super) struct Sample {
    pub features: CostTerms,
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
    prior: CostTerms,
}

impl Fit<'_> {
    /// `shifts` are the logarithms of each coefficient over its prior.
    fn coefficients(&self, shifts: &Vector) -> CostTerms {
        let prior = self.prior.to_array();
        CostTerms::from_array(from_fn(|term| prior[term] * shifts[term].exp() as f32))
    }

    fn loss(&self, shifts: &Vector) -> f64 {
        let coefficients = self.coefficients(shifts);
        let of_sample = |(sample, weight): (&Sample, &f64)| {
            let error = f64::from(sample.features.nanoseconds(&coefficients) / sample.nanoseconds).ln();
            weight * 2.0 * OUTLIER * (error.hypot(OUTLIER) - OUTLIER)
        };
        self.samples.iter().zip(&self.weights).map(of_sample).sum::<f64>() + RIDGE * dot(shifts, shifts)
    }

    /// Half of the loss's Gauss-Newton Hessian, and half of its gradient.
    fn normal_equations(&self, shifts: &Vector) -> (Matrix, Vector) {
        let coefficients = self.coefficients(shifts);
        let (mut hessian, mut gradient) = (plus_diagonal(Matrix::default(), RIDGE), shifts.map(|shift| RIDGE * shift));
        for (sample, weight) in self.samples.iter().zip(&self.weights) {
            let predicted = sample.features.nanoseconds(&coefficients);
            let error = f64::from(predicted / sample.nanoseconds).ln();
            let shares =
                sample.features.contributions(&coefficients).to_array().map(|time| f64::from(time / predicted));
            let weight = weight * OUTLIER / error.hypot(OUTLIER);
            for (row, share) in hessian.iter_mut().zip(shares) {
                add_scaled(row, weight * share, &shares);
            }
            add_scaled(&mut gradient, weight * error, &shares);
        }
        (hessian, gradient)
    }

    /// Weights only rise, or the passes would oscillate between two solutions.
    fn reweigh(&mut self, shifts: &Vector) {
        let coefficients = self.coefficients(shifts);
        for (weight, sample) in self.weights.iter_mut().zip(self.samples) {
            *weight = weight.max(sample.weight(sample.features.nanoseconds(&coefficients)));
        }
    }

    fn descend(&self, mut shifts: Vector) -> Vector {
        let (mut loss, mut damping) = (self.loss(&shifts), 0.1);
        for _ in 0..STEPS_IN_A_PASS {
            let (hessian, gradient) = self.normal_equations(&shifts);
            let mut next = shifts;
            add_scaled(&mut next, -1.0, &solve(plus_diagonal(hessian, damping), gradient));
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

/// The coefficients, and the remaining loss.
pub(super) fn fitted(samples: &[Sample], prior: &CostTerms) -> (CostTerms, f64) {
    let weights = samples.iter().map(|sample| sample.weight(sample.nanoseconds)).collect();
    let mut fit = Fit { samples, weights, prior: *prior };
    // First scale the prior as a whole, as the device may be much faster or slower than its limits suggest.
    let errors = samples.iter().map(|sample| f64::from(sample.nanoseconds / sample.features.nanoseconds(prior)).ln());
    fit.prior = fit.coefficients(&[errors.sum::<f64>() / samples.len() as f64; _]);

    let mut shifts = fit.descend(Vector::default());
    for _ in 1..PASSES {
        fit.reweigh(&shifts);
        shifts = fit.descend(shifts);
    }
    (fit.coefficients(&shifts), fit.loss(&shifts))
}

fn dot(one: &Vector, other: &Vector) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

fn add_scaled(to: &mut Vector, factor: f64, from: &Vector) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}

fn plus_diagonal(mut matrix: Matrix, value: f64) -> Matrix {
    matrix.iter_mut().enumerate().for_each(|(index, row)| row[index] += value);
    matrix
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(mut matrix: Matrix, mut right: Vector) -> Vector {
    for pivot in 0..CostTerms::COUNT {
        let pivot_row = matrix[pivot];
        for row in (0..CostTerms::COUNT).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            add_scaled(&mut matrix[row], -factor, &pivot_row);
            right[row] -= factor * right[pivot];
        }
    }
    from_fn(|index| right[index] / matrix[index][index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_positive_definite_system_is_solved() {
        let matrix = plus_diagonal(from_fn(|row| from_fn(|column| 1.0 / (1 + row + column) as f64)), RIDGE);
        let expected: Vector = from_fn(|index| index as f64 - 5.0);
        let found = solve(matrix, matrix.map(|row| dot(&row, &expected)));
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9), "{found:?}");
    }
}
