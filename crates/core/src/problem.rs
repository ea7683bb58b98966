//! What is multiplied: a precision, three sizes, two transposes and a batch.
//!
//! A new field goes into [`Problem`] here, and into `fields.rs`, which names it for flags, queries, campaigns and CSV.

mod element_type;
mod fields;
mod nearby;
mod operand;
mod precision;
mod sizes;
mod transposes;

use std::fmt;

pub use element_type::ElementType;
pub use fields::{FieldSource, ProblemFields, ProblemSet};
pub use operand::{Operand, PerOperand};
pub use precision::Precision;
use serde::{Deserialize, Serialize};
pub use sizes::{BatchSize, Sizes};
pub use transposes::{Transpose, Transposes};

use crate::{Invalid, invalid, limits};

/// The size of a column-major matrix as it is stored. The rows count the units of its [`ElementType`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    pub rows: u32,
    pub columns: u32,
}

impl Extent {
    pub fn units(self) -> u64 {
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

    /// The nearest problem that its precision allows: quantized weights come in whole blocks, and are stored along k.
    pub fn in_whole_blocks(self) -> Self {
        match self.precision.element(Operand::A).block_elements {
            1 => self,
            block => {
                Self { k: self.k.next_multiple_of(block), trans: Transposes { a: Transpose::T, ..self.trans }, ..self }
            }
        }
    }

    /// The nearest problem in another precision.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self::new(precision, self.size(), self.trans).with_batch(self.batch).in_whole_blocks()
    }

    /// The same product of row-major matrices, which is that of the transposes in the other order.
    pub fn row_major(self) -> Self {
        Self { m: self.n, n: self.m, trans: self.trans.swapped(), ..self }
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
        if self.batch > 1 && self.extents().into_iter().any(|extent| extent.units() > limits::BATCHED_ELEMENTS) {
            return Err(invalid!("a matrix of a batch holds at most {} elements", limits::BATCHED_ELEMENTS));
        }
        if self.trans != self.trans.canonical(self.precision) {
            return Err(invalid!("precision {} is real, so write t for the transpose c", self.precision));
        }
        let (precision, weights) = (self.precision, self.precision.element(Operand::A));
        if !self.k.is_multiple_of(weights.block_elements) {
            let block = weights.block_elements;
            return Err(invalid!(
                "{precision} has blocks of {block} weights, so k must be a multiple of that, not {}",
                self.k
            ));
        }
        if weights.is_quantized() && !self.trans.is_k_major(Operand::A) {
            return Err(invalid!(
                "the blocks of {precision} lie along k, so the transposes must be tn or tt, not {}",
                self.trans
            ));
        }
        if self.extents().a.rows > limits::DIMENSION {
            return Err(invalid!("a row of {precision} weights holds at most {} bytes", limits::DIMENSION));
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
    pub fn extents(&self) -> PerOperand<Extent> {
        let sides = PerOperand { a: (self.m, self.k), b: (self.k, self.n), c: (self.m, self.n) };
        PerOperand::from_fn(|operand| {
            let (first, second) = sides[operand];
            let (rows, columns) =
                if self.trans.of(operand) == Transpose::N { (first, second) } else { (second, first) };
            Extent { rows: self.precision.element(operand).units(rows), columns }
        })
    }

    /// The side of C that A or B spans: m or n.
    #[inline]
    pub fn side(&self, input: Operand) -> u32 {
        if input == Operand::A { self.m } else { self.n }
    }

    /// Real operations: 2mnk for each product, or 8mnk for complex elements.
    pub fn operations(&self) -> f64 {
        let terms = self.size().map(f64::from).iter().product::<f64>() * f64::from(self.batch);
        f64::from(2 * self.precision.parts().pow(2)) * terms
    }

    /// For A, B and C, the bytes of the whole batch.
    #[inline]
    pub fn matrix_bytes(&self) -> PerOperand<u64> {
        let extents = self.extents();
        PerOperand::from_fn(|operand| {
            let each_unit = u64::from(self.precision.unit_bytes(operand)) * u64::from(self.batch);
            extents[operand].units().saturating_mul(each_unit)
        })
    }

    /// All matrices together.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.matrix_bytes().into_iter().fold(0, u64::saturating_add)
    }

    /// Whether any device would spend longer on reading the matrices than on multiplying them.
    pub fn is_memory_bound(&self) -> bool {
        /// About the balance of a GPU without matrix units.
        const OPERATIONS_PER_BYTE: f64 = 16.0;
        self.operations() < OPERATIONS_PER_BYTE * self.bytes() as f64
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
        let read = ["BF16", "Q4_0", "8-bit weights", "hs"].map(|text| text.parse::<Precision>().unwrap());
        assert_eq!(read, [Precision::B, Precision::Q4, Precision::Q8, Precision::Hs]);
        assert!("q5".parse::<Precision>().is_err());
    }

    #[test]
    fn quantized_weights_take_whole_blocks_along_k() {
        let problem = Problem::new(Precision::Q4, [10, 3, 64], "tn".parse().unwrap());
        assert_eq!(problem.matrix_bytes(), PerOperand { a: 10 * 36, b: 64 * 3 * 4, c: 10 * 3 * 4 });
        assert_eq!(problem.with_precision(Precision::Hs).matrix_bytes().a, 10 * 64 * 2);
        for (unfit, cause) in
            [(Problem { k: 33, ..problem }, "multiple"), (Problem { trans: Transposes::NN, ..problem }, "tn or tt")]
        {
            assert!(unfit.validate().unwrap_err().0.contains(cause));
            assert_eq!(unfit.in_whole_blocks(), problem);
        }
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
