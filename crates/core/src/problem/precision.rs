//! The type of a matrix's elements.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Invalid, invalid};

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
