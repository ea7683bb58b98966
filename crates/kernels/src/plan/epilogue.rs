//! What a call does to its results besides alpha and beta. It is no part of the Problem, or of the program.

use std::f64::consts::FRAC_1_SQRT_2;

use gemmcrowd_core::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// A bias has one element of C's type for each of these. All products of a batch share it.
    pub enum BiasAxis {
        Rows = "rows",
        Columns = "columns",
    }
}

named_enum! {
    /// A function that is applied to each element of C, after the bias is added.
    pub enum Activation {
        /// max(x, 0)
        Relu = "relu",
        /// x Φ(x), with the standard normal distribution function itself and not its approximation by tanh.
        Gelu = "gelu",
        /// x / (1 + exp(-x)), which is also called swish.
        Silu = "silu",
    }
}

/// C = activation(alpha A B + beta C + bias), for real precisions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epilogue {
    pub bias: Option<BiasAxis>,
    pub activation: Option<Activation>,
}

impl BiasAxis {
    /// That of the same bias for C's transpose.
    pub fn transposed(self) -> Self {
        if self == Self::Rows { Self::Columns } else { Self::Rows }
    }

    /// The one of a row and a column, or of their counts, that goes with this axis.
    pub fn pick<T>(self, row: T, column: T) -> T {
        if self == Self::Rows { row } else { column }
    }
}

impl Epilogue {
    pub const NONE: Self = Self { bias: None, activation: None };

    /// The kernels' arguments `bias_kind` and `activation`, as `cl/epilogue.cl` numbers them.
    pub(crate) fn bias_kind(self) -> u32 {
        self.bias.map_or(0, |axis| 1 + axis as u32)
    }

    pub(crate) fn activation_number(self) -> u32 {
        self.activation.map_or(0, |activation| 1 + activation as u32)
    }

    /// The activation on the host, as a reference.
    pub fn activate(self, x: f64) -> f64 {
        match self.activation {
            None => x,
            Some(Activation::Relu) => x.max(0.0),
            Some(Activation::Gelu) => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Some(Activation::Silu) => x / (1.0 + (-x).exp()),
        }
    }
}
