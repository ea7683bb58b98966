//! What is multiplied: a precision, three sizes and two transposes.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Invalid, invalid, limits};

/// The element type, by its BLAS letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Precision {
    /// Stored as half floats, accumulated in single precision.
    H,
    S,
    D,
    C,
    Z,
}

impl Precision {
    pub const ALL: [Self; 5] = [Self::H, Self::S, Self::D, Self::C, Self::Z];

    pub fn as_str(self) -> &'static str {
        self.spellings()[0]
    }

    /// The name in words, such as `complex double`.
    pub fn description(self) -> &'static str {
        self.spellings()[1]
    }

    /// The BLAS name, such as `SGEMM`.
    pub fn routine(self) -> String {
        format!("{}GEMM", self.as_str().to_uppercase())
    }

    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::H => &["h", "half", "fp16", "f16", "float16", "16", "hgemm"],
            Self::S => &["s", "single", "fp32", "f32", "float32", "float", "32", "sgemm"],
            Self::D => &["d", "double", "fp64", "f64", "float64", "64", "dgemm"],
            Self::C => &["c", "complex single", "complex", "complex64", "3232", "cgemm"],
            Self::Z => &["z", "complex double", "double complex", "complex128", "6464", "zgemm"],
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::C | Self::Z)
    }

    pub fn is_double(self) -> bool {
        matches!(self, Self::D | Self::Z)
    }

    /// Real numbers in one element.
    pub fn parts(self) -> u32 {
        if self.is_complex() { 2 } else { 1 }
    }

    /// Bytes of one element in a matrix.
    pub fn bytes(self) -> u32 {
        if self == Self::H { 2 } else { self.accumulator_bytes() }
    }

    /// Bytes of one element while it is summed.
    pub fn accumulator_bytes(self) -> u32 {
        self.parts() * if self.is_double() { 8 } else { 4 }
    }
}

impl FromStr for Precision {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let spelling = text.trim().to_lowercase().replace(['-', '_'], " ");
        Self::ALL
            .into_iter()
            .find(|precision| precision.spellings().contains(&spelling.as_str()))
            .ok_or_else(|| invalid!("{text:?} is not a precision: use h, s, d, c or z"))
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

crate::named_enum! {
    /// How an operand is read: as stored, transposed, or transposed and conjugated.
    pub enum Transpose {
        N = "n",
        T = "t",
        C = "c",
    }
}

/// The transposes of A and B, written as two letters such as `nt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Transposes {
    pub a: Transpose,
    pub b: Transpose,
}

impl Transposes {
    pub const NN: Self = Self { a: Transpose::N, b: Transpose::N };

    /// Real numbers are their own conjugates, so for them `c` is `t`.
    fn canonical(self, precision: Precision) -> Self {
        let canonical = |transpose| match transpose {
            Transpose::C if !precision.is_complex() => Transpose::T,
            other => other,
        };
        Self { a: canonical(self.a), b: canonical(self.b) }
    }
}

impl FromStr for Transposes {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.trim()
            .split_at_checked(1)
            .and_then(|(a, b)| Some(Self { a: a.parse().ok()?, b: b.parse().ok()? }))
            .ok_or_else(|| invalid!("{text:?} is not a pair of transposes: use two of n, t and c, such as nt"))
    }
}

impl TryFrom<String> for Transposes {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl From<Transposes> for String {
    fn from(transposes: Transposes) -> Self {
        transposes.to_string()
    }
}

impl fmt::Display for Transposes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.a, self.b)
    }
}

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
