//! The size of a CPU's micro-kernel: the accumulators that it keeps in vector registers.

use gemmcrowd_core::Precision;

use crate::{
    families::kernel::{Rule, require},
    target::Target,
};

/// `vectors` vectors of `vector` elements, by `item_n` columns.
#[derive(Clone, Copy)]
pub(crate) struct MicroKernel {
    pub vector: u32,
    pub vectors: u32,
    pub item_n: u32,
}

/// Two FMA units with a latency of four cycles need this many independent accumulators.
const LEAST_ACCUMULATORS: u32 = 8;
/// With only so many, every late load stalls the units. This many leave slack.
const AMPLE_ACCUMULATORS: u32 = 10;
/// The cost of a load, in multiply-adds. Most of it overlaps with them.
const LOAD: f32 = 0.45;

/// OpenCL has no query for this. AVX has 16 vector registers; AVX-512 and 64-bit Arm have 32.
pub(crate) fn vector_registers(target: &Target) -> u32 {
    if target.vector_bytes == 32 { 16 } else { 32 }
}

pub(crate) fn check_vector(vector: u32, precision: Precision) -> Rule {
    require(vector * precision.accumulator_bytes() <= 64, "a vector holds at most 64 bytes")
}

/// The reported width or twice that, as some runtimes report less than the hardware has.
pub(crate) fn is_likely_vector(vector: u32, target: &Target) -> bool {
    [1, 2].map(|factor| factor * target.native_vector()).contains(&vector)
}

impl MicroKernel {
    /// Those that nearly fill the vector registers, the best first.
    pub(crate) fn fullest(target: &Target) -> Vec<Self> {
        let tile = |vectors, item_n| Self { vector: target.native_vector(), vectors, item_n };
        match (vector_registers(target), target.problem.precision.is_complex()) {
            (16, false) => vec![tile(2, 6), tile(3, 4)],
            (16, true) => vec![tile(2, 5), tile(2, 4)],
            (_, false) => vec![tile(3, 8), tile(2, 12), tile(4, 6), tile(2, 6)],
            (_, true) => vec![tile(3, 6), tile(2, 8), tile(2, 4)],
        }
    }

    fn accumulators(&self, target: &Target) -> u32 {
        self.vectors * self.item_n * target.problem.precision.parts()
    }

    /// Whether the registers hold the accumulators, a column of A and an element of B.
    pub(crate) fn fits_registers(&self, target: &Target) -> bool {
        let registers = if self.vector > target.native_vector() { 32 } else { vector_registers(target) };
        self.vectors * (self.item_n + target.problem.precision.parts()) <= registers
    }

    pub(crate) fn is_sound(&self, target: &Target) -> bool {
        self.accumulators(target) >= LEAST_ACCUMULATORS && self.fits_registers(target)
    }

    pub(crate) fn compute_efficiency(&self, target: &Target) -> f32 {
        let in_flight = self.accumulators(target).min(AMPLE_ACCUMULATORS) as f32 / AMPLE_ACCUMULATORS as f32;
        let loads_per_multiply_add = (self.vectors + self.item_n) as f32 / self.accumulators(target) as f32;
        in_flight / (1.0 + LOAD * loads_per_multiply_add) * target.precision_rate()
    }
}
