//! What is multiplied: a precision, three sizes and two transposes.
//!
//! A new field goes into [`Problem`] here, and into `fields.rs`, which names it for flags, queries, campaigns and CSV.

mod fields;
mod precision;
mod sizes;
mod transposes;

use std::fmt;

pub use fields::{FieldSource, ProblemFields, ProblemSet};
pub use precision::Precision;
use serde::{Deserialize, Serialize};
pub use sizes::Sizes;
pub use transposes::{Transpose, Transposes};

use crate::{Invalid, invalid, limits};

/// The size of a column-major matrix as it is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub rows: u32,
    pub columns: u32,
}

impl Shape {
    pub fn elements(self) -> u64 {
        u64::from(self.rows) * u64::from(self.columns)
    }
}

/// Column-major `C (m x n) = alpha op(A) (m x k) op(B) (k x n) + beta C`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    pub precision: Precision,
    pub m: u32,
    pub n: u32,
    pub k: u32,
    #[cfg_attr(feature = "openapi", schema(value_type = String, pattern = "^[ntcNTC]{2}$", example = "nn"))]
    pub trans: Transposes,
}

impl Problem {
    /// The problem that every device measures first, so that all can be compared.
    pub const COMMON: Self = Self { precision: Precision::S, m: 1024, n: 1024, k: 1024, trans: Transposes::NN };

    pub fn new(precision: Precision, [m, n, k]: [u32; 3], trans: Transposes) -> Self {
        Self { precision, m, n, k, trans: trans.canonical(precision) }
    }

    pub fn with_size(self, size: [u32; 3]) -> Self {
        Self::new(self.precision, size, self.trans)
    }

    pub fn size(&self) -> [u32; 3] {
        [self.m, self.n, self.k]
    }

    /// Checks a problem that came from outside.
    pub fn validate(&self) -> Result<(), Invalid> {
        if let Some(size) = self.size().into_iter().find(|size| !(1..=limits::DIMENSION).contains(size)) {
            return Err(invalid!("the size {size} is outside 1 to {}", limits::DIMENSION));
        }
        if self.trans != self.trans.canonical(self.precision) {
            return Err(invalid!("precision {} is real, so write t for the transpose c", self.precision));
        }
        Ok(())
    }

    /// Refuses a time that no device can have taken.
    pub fn check_time(&self, time_ms: f64) -> Result<(), Invalid> {
        const DAY_MS: f64 = 86_400_000.0;
        if !(time_ms > 0.0 && time_ms <= DAY_MS) {
            return Err(invalid!("the time {time_ms} ms is not positive and within a day"));
        }
        let gflops = self.gflops(time_ms);
        if gflops > limits::GFLOPS {
            return Err(invalid!("{gflops:.3e} GFLOP/s is beyond any device"));
        }
        Ok(())
    }

    /// A, B and C as stored.
    pub fn shapes(&self) -> [Shape; 3] {
        let stored = |transpose, rows, columns| match transpose {
            Transpose::N => Shape { rows, columns },
            _ => Shape { rows: columns, columns: rows },
        };
        [
            stored(self.trans.a, self.m, self.k),
            stored(self.trans.b, self.k, self.n),
            Shape { rows: self.m, columns: self.n },
        ]
    }

    /// Real operations: 2mnk, or 8mnk for complex elements.
    pub fn operations(&self) -> f64 {
        f64::from(2 * self.precision.parts().pow(2)) * self.size().map(f64::from).iter().product::<f64>()
    }

    /// The three matrices together.
    pub fn bytes(&self) -> u64 {
        self.shapes().map(Shape::elements).iter().sum::<u64>() * u64::from(self.precision.bytes())
    }

    pub fn gflops(&self, time_ms: f64) -> f64 {
        self.operations() / time_ms / 1e6
    }

    pub fn gbs(&self, time_ms: f64) -> f64 {
        self.bytes() as f64 / time_ms / 1e6
    }

    /// How unlike two sizes are, in doublings summed over m, n and k.
    pub fn size_distance(&self, other: &Self) -> f64 {
        let sizes = self.size().into_iter().zip(other.size());
        sizes.map(|(ours, theirs)| (f64::from(ours) / f64::from(theirs)).log2().abs()).sum()
    }

    /// The size as `--size` takes it.
    pub fn size_label(&self) -> String {
        format!("{}x{}x{}", self.m, self.n, self.k)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.precision.routine(), self.size_label(), self.trans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn precisions_are_read_as_people_spell_them() {
        let read = ["Single", " fp16", "64", "3232", "complex-double"].map(|text| text.parse::<Precision>().unwrap());
        assert_eq!(read, [Precision::S, Precision::H, Precision::D, Precision::C, Precision::Z]);
        assert!("bf16".parse::<Precision>().is_err());
    }

    #[test]
    fn conjugating_real_numbers_is_transposing() {
        let trans = "CN".parse().unwrap();
        assert_eq!(Problem::new(Precision::D, [1, 2, 3], trans).trans.to_string(), "tn");
        assert_eq!(Problem::new(Precision::Z, [1, 2, 3], trans).trans.to_string(), "cn");
        assert!(["", "n", "nnn", "én"].iter().all(|text| text.parse::<Transposes>().is_err()));
    }

    #[test]
    fn rates_count_eight_operations_for_a_complex_term() {
        let problem = Problem::new(Precision::C, [100, 200, 50], Transposes::NN);
        assert_eq!(problem.gflops(2.0), 4.0);
        assert_eq!(problem.bytes(), (5_000 + 10_000 + 20_000) * 8);
    }
}
