//! What is multiplied: a precision, three sizes, two transposes and a batch.
//!
//! A new field goes into [`Problem`] here, and into `fields.rs`, which names it for flags, queries, campaigns and CSV.

mod fields;
mod nearby;
mod precision;
mod sizes;
mod transposes;

use std::fmt;

pub use fields::{FieldSource, ProblemFields, ProblemSet};
pub use precision::Precision;
use serde::{Deserialize, Serialize};
pub use sizes::{BatchSize, Sizes};
pub use transposes::{Transpose, Transposes};

use crate::{Invalid, invalid, limits};

/// The size of a column-major matrix as it is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    pub rows: u32,
    pub columns: u32,
}

impl Extent {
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
    /// Products in one call, each with matrices of its own. JSON leaves out a 1, as stored ids are hashes of that JSON.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub batch: u32,
}

fn one() -> u32 {
    1
}

fn is_one(batch: &u32) -> bool {
    *batch == 1
}

impl Problem {
    /// The problem that every device measures first, so that all can be compared.
    pub const COMMON: Self =
        Self { precision: Precision::S, m: 1024, n: 1024, k: 1024, trans: Transposes::NN, batch: 1 };

    pub fn new(precision: Precision, [m, n, k]: [u32; 3], trans: Transposes) -> Self {
        Self { precision, m, n, k, trans: trans.canonical(precision), batch: 1 }
    }

    /// One product of another size.
    pub fn with_size(self, size: [u32; 3]) -> Self {
        Self::new(self.precision, size, self.trans)
    }

    pub fn with_batch(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// The same product of row-major matrices, which is that of the transposes in the other order.
    pub fn row_major(self) -> Self {
        Self { m: self.n, n: self.m, trans: Transposes { a: self.trans.b, b: self.trans.a }, ..self }
    }

    pub fn size(&self) -> [u32; 3] {
        [self.m, self.n, self.k]
    }

    /// m, n, k and the batch.
    pub fn shape(&self) -> [u32; 4] {
        [self.m, self.n, self.k, self.batch]
    }

    pub fn with_shape(self, [m, n, k, batch]: [u32; 4]) -> Self {
        self.with_size([m, n, k]).with_batch(batch)
    }

    /// Checks a problem that came from outside.
    pub fn validate(&self) -> Result<(), Invalid> {
        if let Some(size) = self.size().into_iter().find(|size| !(1..=limits::DIMENSION).contains(size)) {
            return Err(invalid!("the size {size} is outside 1 to {}", limits::DIMENSION));
        }
        if !(1..=limits::BATCH).contains(&self.batch) {
            return Err(invalid!("the batch {} is outside 1 to {}", self.batch, limits::BATCH));
        }
        if self.batch > 1 && self.extents().iter().any(|extent| extent.elements() > limits::BATCHED_ELEMENTS) {
            return Err(invalid!("a matrix of a batch holds at most {} elements", limits::BATCHED_ELEMENTS));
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

    /// A, B and C of one product, as stored.
    #[inline]
    pub fn extents(&self) -> [Extent; 3] {
        let stored = |transpose, rows, columns| match transpose {
            Transpose::N => Extent { rows, columns },
            _ => Extent { rows: columns, columns: rows },
        };
        [
            stored(self.trans.a, self.m, self.k),
            stored(self.trans.b, self.k, self.n),
            Extent { rows: self.m, columns: self.n },
        ]
    }

    /// Real operations: 2mnk for each product, or 8mnk for complex elements.
    pub fn operations(&self) -> f64 {
        let terms = self.size().map(f64::from).iter().product::<f64>() * f64::from(self.batch);
        f64::from(2 * self.precision.parts().pow(2)) * terms
    }

    /// For A, B and C, the bytes of the whole batch.
    #[inline]
    pub fn matrix_bytes(&self) -> [u64; 3] {
        let each_element = u64::from(self.precision.bytes()) * u64::from(self.batch);
        self.extents().map(|extent| extent.elements().saturating_mul(each_element))
    }

    /// All matrices together.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.matrix_bytes().into_iter().fold(0, u64::saturating_add)
    }

    pub fn gflops(&self, time_ms: f64) -> f64 {
        self.operations() / time_ms / 1e6
    }

    pub fn gbs(&self, time_ms: f64) -> f64 {
        self.bytes() as f64 / time_ms / 1e6
    }

    /// The size as `--size` takes it.
    pub fn size_label(&self) -> String {
        format!("{}x{}x{}", self.m, self.n, self.k)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.precision.routine(), self.size_label(), self.trans)?;
        if self.batch > 1 { write!(f, ", batch {}", self.batch) } else { Ok(()) }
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
    fn only_a_batch_is_written_with_one_and_counts_every_product() {
        let plain = Problem::new(Precision::S, [2, 3, 4], Transposes::NN);
        assert_eq!(serde_json::to_string(&plain).unwrap(), r#"{"precision":"s","m":2,"n":3,"k":4,"trans":"nn"}"#);
        let batched = plain.with_batch(5);
        assert_eq!((serde_json::json!(batched)["batch"].as_u64(), batched.operations()), (Some(5), 240.0));
    }

    #[test]
    fn rates_count_eight_operations_for_a_complex_term() {
        let problem = Problem::new(Precision::C, [100, 200, 50], Transposes::NN);
        assert_eq!(problem.gflops(2.0), 4.0);
        assert_eq!(problem.bytes(), (5_000 + 10_000 + 20_000) * 8);
    }
}
