//! The facts about a device and a problem that shape a family's choices.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Problem, Stack, Vendor};

use crate::local_memory::usable_local_memory;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Cpu,
    /// Mali, Adreno and PowerVR: few registers, and local memory that is no faster than the cache.
    Mobile,
    /// Intel and Apple: local memory in hardware, but fewer registers for each work-item.
    Compact,
    /// NVIDIA and AMD: 255 registers for each work-item.
    Large,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Target {
    pub problem: Problem,
    pub class: Class,
    pub compute_units: u32,
    pub max_group: u32,
    /// The bytes that one work-group may declare.
    pub local_memory: u64,
    pub wave: u32,
    /// Bytes in a hardware vector.
    pub vector_bytes: u32,
    /// Only under NVIDIA's own driver, whose compiler takes PTX.
    pub compute_capability: Option<(u32, u32)>,
    /// Mesa's software device silently ends a work-item's loops once they have made 65,535 rounds together.
    pub cuts_loops: bool,
    /// `cl_khr_fp16`. The first release's records do not tell.
    pub has_half_arithmetic: Option<bool>,
}

impl Target {
    pub(crate) fn new(device: &DeviceRecord, problem: &Problem) -> Self {
        let maker = device.maker();
        let class = match (device.kind, maker) {
            (DeviceKind::Cpu, _) => Class::Cpu,
            (_, Some(Vendor::Nvidia | Vendor::Amd)) => Class::Large,
            (_, Some(Vendor::Arm | Vendor::Qualcomm | Vendor::Imagination)) => Class::Mobile,
            _ => Class::Compact,
        };
        let usual_wave = match maker {
            Some(Vendor::Amd) if device.is_rdna() => 32,
            Some(Vendor::Amd | Vendor::Qualcomm) => 64,
            Some(Vendor::Intel | Vendor::Arm) => 16,
            _ => 32,
        };
        // Where the stack does not count them, a middling chip of the class stands in.
        let usual_cores = match class {
            Class::Large => 40,
            Class::Compact => 12,
            Class::Mobile | Class::Cpu => 4,
        };
        Self {
            problem: *problem,
            class,
            compute_units: device.cores().unwrap_or(usual_cores).max(1),
            max_group: device.max_work_group_size,
            local_memory: usable_local_memory(device),
            wave: device.wave_width.unwrap_or(usual_wave).clamp(8, 64).next_power_of_two(),
            vector_bytes: device.vector_width.clamp(4, 16).next_power_of_two() * 4,
            compute_capability: device.compute_capability().filter(|_| device.stack() == Stack::Nvidia),
            cuts_loops: class == Class::Cpu && device.stack() == Stack::Rusticl,
            has_half_arithmetic: (!device.extensions.is_empty()).then(|| device.has_extension("cl_khr_fp16")),
        }
    }

    /// 32-bit registers that one work-item can spend on sums.
    pub(crate) fn sum_registers(&self) -> u32 {
        match self.class {
            Class::Large | Class::Cpu => 128,
            Class::Compact | Class::Mobile => 64,
        }
    }

    /// The same in a default, which must leave a SIMD room for two waves without having been tried.
    pub(crate) fn default_sum_registers(&self) -> u32 {
        match (self.compute_capability, self.class, self.wave) {
            (Some(_), ..) => self.sum_registers(),
            // GCN has 256 registers for all of a SIMD's waves.
            (None, Class::Large, 64) => 32,
            _ => self.sum_registers() / 2,
        }
    }

    /// Likewise for a group's local memory. AMD's compute units share 64 KiB among four SIMDs.
    pub(crate) fn default_local_memory(&self, group: u32) -> u64 {
        const EACH_WAVE: u64 = 8 << 10;
        if self.compute_capability.is_some() {
            self.local_memory
        } else {
            EACH_WAVE * u64::from(group.div_ceil(self.wave))
        }
    }

    /// 32-bit registers in `elements` sums.
    pub(crate) fn registers(&self, elements: u32) -> u32 {
        elements * self.problem.precision.accumulator_bytes() / 4
    }

    /// Elements in 16 bytes, the widest load of a GPU.
    pub(crate) fn widest_load(&self) -> u32 {
        16 / self.problem.precision.accumulator_bytes()
    }
}
