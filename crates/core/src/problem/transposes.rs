//! How A and B are read.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Operand, Precision};
use crate::{Invalid, invalid};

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
    pub const TN: Self = Self { a: Transpose::T, b: Transpose::N };

    /// Those of the product with A and B exchanged.
    pub(crate) fn swapped(self) -> Self {
        Self { a: self.b, b: self.a }
    }

    /// C is never transposed.
    #[inline]
    pub fn of(self, operand: Operand) -> Transpose {
        match operand {
            Operand::A => self.a,
            Operand::B => self.b,
            Operand::C => Transpose::N,
        }
    }

    /// Whether the elements of A or B with consecutive k are adjacent in memory.
    #[inline]
    pub fn is_k_major(self, input: Operand) -> bool {
        (self.of(input) == Transpose::N) == (input == Operand::B)
    }

    /// Real numbers are their own conjugates, so for them `c` is `t`.
    pub(super) fn canonical(self, precision: Precision) -> Self {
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
