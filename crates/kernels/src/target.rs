//! The facts about a device and a problem that shape a family's choices.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Problem, Vendor};

use crate::local_memory::{LocalMemory, usable_local_memory};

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
    pub local_memory: LocalMemory,
    pub wave: u32,
    /// Bytes in a hardware vector.
    pub vector_bytes: u32,
    /// Only under NVIDIA's own driver, whose compiler takes PTX.
    pub compute_capability: Option<(u32, u32)>,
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
            Some(Vendor::Amd | Vendor::Qualcomm) => 64,
            Some(Vendor::Intel | Vendor::Arm) => 16,
            _ => 32,
        };
        // Intel counts execution units, of which at least eight share local memory and a work-group.
        let units_per_core = if class == Class::Compact && maker == Some(Vendor::Intel) { 8 } else { 1 };
        Self {
            problem: *problem,
            class,
            compute_units: device.compute_units.div_ceil(units_per_core).max(1),
            max_group: device.max_work_group_size,
            local_memory: usable_local_memory(device),
            wave: device.wave_width.unwrap_or(usual_wave).clamp(8, 64).next_power_of_two(),
            vector_bytes: device.vector_width.clamp(4, 16).next_power_of_two() * 4,
            compute_capability: device.compute_capability().filter(|_| !device.is_pocl()),
        }
    }

    /// 32-bit registers that one work-item can spend on sums.
    pub(crate) fn sum_registers(&self) -> u32 {
        match self.class {
            Class::Large | Class::Cpu => 128,
            Class::Compact | Class::Mobile => 64,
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
