//! The launches and scratch buffers that compute one call, as plain data.

use std::{borrow::Cow, collections::BTreeMap};

use gemmcrowd_core::{Operand, PerOperand, Problem, named_enum};
use serde::Serialize;

named_enum! {
    /// The caller's three buffers, then scratch, then the offsets of a batch that lists them, and the bias.
    pub enum BufferName {
        A = "a",
        B = "b",
        C = "c",
        PackedA = "packed_a",
        PackedB = "packed_b",
        PartialSums = "partial_sums",
        TensorMaps = "tensor_maps",
        List = "list",
        Bias = "bias",
    }
}

impl From<Operand> for BufferName {
    fn from(operand: Operand) -> Self {
        PerOperand { a: Self::A, b: Self::B, c: Self::C }[operand]
    }
}

named_enum! {
    pub enum Scalar {
        Alpha = "alpha",
        Beta = "beta",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Argument {
    Int(u32),
    Scalar(Scalar),
    Buffer(BufferName),
    /// So many bytes of local memory. Only a researcher's kernel takes that as an argument.
    Local(u32),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Launch {
    pub kernel: Cow<'static, str>,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub args: Vec<Argument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Schedule {
    /// Bytes by buffer.
    pub scratch: BTreeMap<BufferName, u64>,
    /// In order.
    pub launches: Vec<Launch>,
}

impl Schedule {
    /// Whether the copies of A and B stay within the size of the three matrices.
    pub fn keeps_copies_small(&self, problem: &Problem) -> bool {
        let copies = self.scratch.iter().filter(|(name, _)| [BufferName::PackedA, BufferName::PackedB].contains(name));
        copies.map(|(_, bytes)| bytes).sum::<u64>() <= problem.bytes()
    }
}
