//! The launches that measure a device's peak throughput and bandwidth.

use gemmcrowd_core::{DeviceRecord, Precision, Problem};

use crate::{
    plan::{
        program::Program,
        recipe::Recipe,
        schedule::{Argument, BufferName, Launch, Scalar},
    },
    target::{Class, Target},
};

/// As in `cl/peak.cl`.
const CHAINS: u32 = 12;
const PASSES: u32 = 16;

/// Its launches need an alpha of 0.5, read buffer A, and take buffer C without writing it.
pub struct PeakProbe {
    pub program: Program,
    vector: u32,
    group: u64,
    groups: u64,
    bytes_of_an_item: u64,
}

impl PeakProbe {
    /// For single or double precision.
    pub fn new(device: &DeviceRecord, precision: Precision) -> Self {
        let target = Target::new(device, &Problem { precision, ..Problem::COMMON });
        let (vector, group, words, loads) = match target.class {
            Class::Cpu => (target.native_vector(), 1, 16, 4096),
            // Some GPUs reach their peak only with packed pairs of floats.
            _ => (2, 1 << target.max_group.min(256).ilog2(), 4, 8),
        };
        let mut recipe = Recipe::new(&target.problem, vector);
        recipe.include(include_str!("../../cl/peak.cl"));
        recipe.define([("PASSES", PASSES), ("WORDS", words), ("LOADS", loads)]);
        let groups = 64 * u64::from(target.compute_units);
        Self { program: recipe.program, vector, group, groups, bytes_of_an_item: u64::from(4 * words * loads) }
    }

    fn launch(&self, kernel: &'static str, groups: u64, args: &[Argument]) -> Launch {
        let args = [&[Argument::Buffer(BufferName::C)], args].concat();
        Launch { kernel: kernel.into(), global: vec![groups * self.group], local: vec![self.group], args }
    }

    /// A launch, and the operations that it does.
    pub fn arithmetic(&self, iterations: u32) -> (Launch, f64) {
        let each_item = f64::from(2 * CHAINS * PASSES * self.vector) * f64::from(iterations);
        let launch =
            self.launch("arithmetic", self.groups, &[Argument::Scalar(Scalar::Alpha), Argument::Int(iterations)]);
        (launch, each_item * (self.groups * self.group) as f64)
    }

    /// A launch that reads nearly so many bytes, and how many exactly.
    pub fn memory(&self, bytes: u64) -> (Launch, f64) {
        let each_group = self.group * self.bytes_of_an_item;
        let groups = bytes / each_group;
        (self.launch("memory", groups, &[Argument::Buffer(BufferName::A)]), (groups * each_group) as f64)
    }
}
