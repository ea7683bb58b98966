//! Plain data that computes one problem: a program to build, and a schedule of launches.

use std::{borrow::Cow, collections::BTreeMap};

use gemmcrowd_core::{Problem, Transpose, Transposes, named_enum};
use serde::Serialize;

named_enum! {
    pub enum Build {
        Source = "source",
        /// Build the source, uncover the `//@` lines of its PTX, and build that for `sm_90a`.
        PtxSm90a = "ptx-sm90a",
    }
}

/// Many Configs can share one program: their other parameters only shape the launches.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub source: String,
    pub options: String,
    pub build: Build,
}

/// Where the column-major matrices of one call lie in their buffers, in elements, as [A, B, C].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub size: [u32; 3],
    pub offsets: [u32; 3],
    pub leading: [u32; 3],
}

impl Call {
    pub fn tightly_packed(problem: &Problem) -> Self {
        Self { size: problem.size(), offsets: [0; 3], leading: problem.shapes().map(|shape| shape.rows) }
    }

    /// The same product as about `count` calls, each for a slab of C along its longer side.
    pub(crate) fn slabs(self, trans: Transposes, count: u32) -> impl Iterator<Item = Self> {
        let side = usize::from(self.size[1] >= self.size[0]);
        let length = self.size[side];
        // A power of two keeps every slab as well aligned as the first.
        let width = if count > 1 { 1 << (length / count).max(1).ilog2() } else { length };
        // Rows of C are rows of op(A), and its columns are columns of op(B).
        let is_across_columns = [trans.a != Transpose::N, trans.b == Transpose::N][side];
        (0..length).step_by(width as usize).map(move |start| {
            let mut slab = self;
            slab.size[side] = width.min(length - start);
            slab.offsets[side] += start * if is_across_columns { self.leading[side] } else { 1 };
            slab.offsets[2] += start * if side == 1 { self.leading[2] } else { 1 };
            slab
        })
    }
}

named_enum! {
    /// The caller's three buffers, then scratch.
    pub enum BufferName {
        A = "a",
        B = "b",
        C = "c",
        PackedA = "packed_a",
        PackedB = "packed_b",
        PartialSums = "partial_sums",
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
    pub fn is_frugal(&self, problem: &Problem) -> bool {
        let copies = self.scratch.iter().filter(|(name, _)| **name != BufferName::PartialSums);
        copies.map(|(_, bytes)| bytes).sum::<u64>() <= problem.bytes()
    }
}
