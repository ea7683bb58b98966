//! The element types of a product's matrices, and of its accumulators.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ElementType, Operand};
use crate::{Invalid, invalid};

/// The element types of a product, by BLAS's letters. `hs`, `bs`, `q8` and `q4` have weights as A, and B and C in single
/// precision. All but `d` and `z` are accumulated in single precision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Precision {
    H,
    S,
    D,
    C,
    Z,
    B,
    Hs,
    Bs,
    Q8,
    Q4,
}

struct Row {
    a: ElementType,
    /// Also that of B.
    c: ElementType,
    /// Its short name, its name in words, and what else people call it.
    spellings: &'static [&'static str],
}

impl Precision {
    pub const ALL: [Self; 10] =
        [Self::H, Self::S, Self::D, Self::C, Self::Z, Self::B, Self::Hs, Self::Bs, Self::Q8, Self::Q4];
    /// Those that CLBlast has, and with it the other tools whose files we read.
    pub const BLAS: [Self; 5] = [Self::H, Self::S, Self::D, Self::C, Self::Z];

    #[rustfmt::skip]
    #[inline]
    fn row(self) -> Row {
        use ElementType as T;
        let row = |a, c, spellings| Row { a, c, spellings };
        match self {
            Self::H => row(T::F16, T::F16, &["h", "half", "fp16", "f16", "float16", "16", "hgemm"]),
            Self::S => row(T::F32, T::F32, &["s", "single", "fp32", "f32", "float32", "float", "32", "sgemm"]),
            Self::D => row(T::F64, T::F64, &["d", "double", "fp64", "f64", "float64", "64", "dgemm"]),
            Self::C => row(T::C64, T::C64, &["c", "complex single", "complex", "complex64", "3232", "cgemm"]),
            Self::Z => row(T::C128, T::C128, &["z", "complex double", "double complex", "complex128", "6464", "zgemm"]),
            Self::B => row(T::BF16, T::BF16, &["b", "bfloat16", "bf16", "bgemm"]),
            Self::Hs => row(T::F16, T::F32, &["hs", "half weights", "hsgemm"]),
            Self::Bs => row(T::BF16, T::F32, &["bs", "bfloat16 weights", "bsgemm"]),
            Self::Q8 => row(T::Q8_0, T::F32, &["q8", "8-bit weights", "q8_0", "q8gemm"]),
            Self::Q4 => row(T::Q4_0, T::F32, &["q4", "4-bit weights", "q4_0", "q4gemm"]),
        }
    }

    pub fn as_str(self) -> &'static str {
        self.row().spellings[0]
    }

    /// The name in words, such as `complex double`.
    pub fn description(self) -> &'static str {
        self.row().spellings[1]
    }

    /// The name in BLAS's manner, such as `SGEMM`.
    pub fn routine(self) -> String {
        format!("{}GEMM", self.as_str().to_uppercase())
    }

    #[inline]
    pub fn element(self, operand: Operand) -> ElementType {
        if operand == Operand::A { self.row().a } else { self.row().c }
    }

    #[inline]
    pub fn unit_bytes(self, operand: Operand) -> u32 {
        self.element(operand).unit_bytes()
    }

    /// The precision in which it is summed, which is also that of alpha and beta.
    #[inline]
    pub fn accumulator(self) -> Self {
        if matches!(self, Self::D | Self::C | Self::Z) { self } else { Self::S }
    }

    /// Bytes of one element while it is summed.
    #[inline]
    pub fn accumulator_bytes(self) -> u32 {
        self.accumulator().unit_bytes(Operand::C)
    }

    /// Whether A has another type than B and C.
    pub fn has_weights(self) -> bool {
        self.element(Operand::A) != self.element(Operand::C)
    }

    pub fn has_quantized_weights(self) -> bool {
        self.element(Operand::A).is_quantized()
    }

    /// The precision, if there is one, whose A is that of `weights`, and whose B and C have this one's only type.
    pub fn with_weights(self, weights: Self) -> Option<Self> {
        let has_types = |it: &Self| (it.row().a, it.row().c) == (weights.row().a, self.row().c);
        Self::ALL.into_iter().find(has_types).filter(|_| !self.has_weights())
    }

    /// Whether C has fewer bits than the accumulators, so that a store rounds them.
    pub fn is_narrow(self) -> bool {
        self.unit_bytes(Operand::C) < self.accumulator_bytes()
    }

    pub fn is_blas(self) -> bool {
        Self::BLAS.contains(&self)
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
}

impl FromStr for Precision {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let plain = |text: &str| text.trim().to_lowercase().replace(['-', '_'], " ");
        let spelling = plain(text);
        Self::ALL
            .into_iter()
            .find(|precision| precision.row().spellings.iter().any(|known| plain(known) == spelling))
            .ok_or_else(|| invalid!("{text:?} is not a precision: use one of {}", Self::ALL.iter().join(", ")))
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
