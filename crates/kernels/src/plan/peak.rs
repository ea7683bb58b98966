//! The launches that measure a device's compute units, peak throughput, bandwidth and cache.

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
    /// What the cost model takes the device to have, for a probe that is inconclusive.
    pub assumed_units: u32,
    pub assumed_cache_bytes: f32,
    /// A work-group's size that any device takes.
    pub group: u64,
    vector: u32,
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
        Self {
            program: recipe.program,
            assumed_units: target.compute_units,
            assumed_cache_bytes: target.cache_bytes,
            group,
            vector,
            bytes_of_an_item: u64::from(4 * words * loads),
        }
    }

    /// A launch of `groups` work-groups of `group` items, and the operations that it does.
    pub fn arithmetic(&self, groups: u64, group: u64, iterations: u32) -> (Launch, f64) {
        let each_item = f64::from(2 * CHAINS * PASSES * self.vector) * f64::from(iterations);
        let args = [Argument::Scalar(Scalar::Alpha), Argument::Int(iterations)];
        (launch("arithmetic", groups, group, args), each_item * (groups * group) as f64)
    }

    /// A launch that reads nearly so many bytes, and how many exactly. It goes round and round the first
    /// `working_set` of them, rounded up to a power of two.
    pub fn memory(&self, bytes: u64, working_set: u64) -> (Launch, f64) {
        let each_group = self.group * self.bytes_of_an_item;
        let (groups, mask) = (bytes / each_group, working_set.div_ceil(each_group).next_power_of_two() - 1);
        let args = [Argument::Buffer(BufferName::A), Argument::Int(mask as u32)];
        (launch("memory", groups, self.group, args), (groups * each_group) as f64)
    }
}

fn launch(kernel: &'static str, groups: u64, group: u64, [first, second]: [Argument; 2]) -> Launch {
    let args = vec![Argument::Buffer(BufferName::C), first, second];
    Launch { kernel: kernel.into(), global: vec![groups * group], local: vec![group], args }
}
