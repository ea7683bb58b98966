//! The facts about a device and a problem on which a family's choices depend.

pub(crate) mod local_memory;

use gemmcrowd_core::{DeviceKind, DeviceRecord, Probed, Problem, Stack, Vendor};
use local_memory::usable_local_memory;

/// The facts of a device on which the cost model's features depend.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hardware {
    pub units: u32,
    pub cache_bytes: f32,
    pub is_cpu: bool,
}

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

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Target {
    pub problem: Problem,
    pub class: Class,
    pub compute_units: u32,
    pub max_group: u32,
    /// The bytes that one work-group may declare.
    pub local_memory: u64,
    pub warp_size: u32,
    /// Bytes in a hardware vector.
    pub vector_bytes: u32,
    /// Only under NVIDIA's own driver, whose compiler takes PTX.
    pub compute_capability: Option<(u32, u32)>,
    /// llvmpipe silently stops a work-item's loops after 65,535 iterations in total.
    pub truncates_loops: bool,
    /// `cl_khr_fp16`. Unknown for a record that lists no extensions.
    pub has_half_arithmetic: Option<bool>,
    pub gigahertz: f32,
    /// A compute unit's multiply-adds in one cycle, in single precision.
    pub lanes: u32,
    /// Memory bandwidth for each compute unit.
    pub bytes_per_cycle: f32,
    /// The last-level cache.
    pub cache_bytes: f32,
    /// The host's time for one launch.
    pub enqueue_nanoseconds: f32,
    pub sub_groups: Option<SubGroups>,
    pub matrix_units: Option<MatrixUnits>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SubGroups {
    /// The sizes that a kernel can rely on, as a bit mask of powers of two.
    sizes: u32,
    /// The `-cl-std` option that makes the sub-group functions available.
    pub language: Option<&'static str>,
}

impl SubGroups {
    fn of(device: &DeviceRecord, warp_size: Option<u32>) -> Option<Self> {
        let major = device.opencl_version.split([' ', '.']).nth(1).and_then(|major| major.parse::<u32>().ok());
        let language = match major {
            _ if device.has_extension("cl_intel_subgroups") => None,
            _ if !device.has_extension("cl_khr_subgroups") => return None,
            // From version 3.0 on, a device need not have OpenCL C 2.0.
            Some(3..) => Some("-cl-std=CL3.0"),
            _ => Some("-cl-std=CL2.0"),
        };
        let listed =
            device.sub_group_sizes.iter().filter(|size| size.is_power_of_two()).fold(0, |all, size| all | size);
        let can_choose = listed != 0 && device.has_extension("cl_intel_required_subgroup_size");
        Some(Self { sizes: if can_choose { listed } else { warp_size? }, language })
    }

    pub(crate) fn has(&self, size: u32) -> bool {
        self.sizes & size != 0
    }

    pub(crate) fn smallest(&self) -> u32 {
        1 << self.sizes.trailing_zeros()
    }
}

/// Matrix units for half precision that this stack's compiler can use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatrixUnits {
    Nvidia,
    /// With the generation of RDNA.
    Amd(u32),
    Intel,
}

impl MatrixUnits {
    fn of(device: &DeviceRecord) -> Option<Self> {
        if device.has_extension("cl_intel_subgroup_matrix_multiply_accumulate") {
            return Some(Self::Intel);
        }
        match (device.stack(), device.architecture.as_deref()?) {
            // Turing's GTX 16 cards have no tensor cores, and differ from the others only in name.
            (Stack::Nvidia, "SM7.5") => {
                let has_them = |word: &str| word.starts_with("RTX") || ["T4", "T4G", "T10"].contains(&word);
                device.name.split(' ').any(has_them).then_some(Self::Nvidia)
            }
            (Stack::Nvidia, _) => (device.compute_capability()? >= (8, 0)).then_some(Self::Nvidia),
            // gfx117x has RDNA 4's instruction.
            (Stack::Rocm | Stack::Pal, chip) if chip.starts_with("gfx117") || chip.starts_with("gfx120") => {
                Some(Self::Amd(4))
            }
            (Stack::Rocm | Stack::Pal, chip) if chip.starts_with("gfx11") => Some(Self::Amd(3)),
            _ => None,
        }
    }
}

/// The cost model's constants were fitted with the assumed figures, so those stand unless a probe differs by more than
/// this factor.
fn corrected(assumed: f32, measured: Option<f32>, tolerance: f32) -> f32 {
    measured.filter(|measured| !(1.0 / tolerance..=tolerance).contains(&(measured / assumed))).unwrap_or(assumed)
}

impl Target {
    pub(crate) fn new(device: &DeviceRecord, problem: &Problem) -> Self {
        /// Only chips with large register files reach this speed.
        const GFLOPS_OF_A_LARGE_GPU: u32 = 5000;
        let (maker, probed) = (device.maker(), device.probed.filter(|_| device.kind != DeviceKind::Cpu));
        let class = match (device.kind, maker) {
            (DeviceKind::Cpu, _) => Class::Cpu,
            (_, Some(Vendor::Nvidia | Vendor::Amd)) => Class::Large,
            (_, Some(Vendor::Arm | Vendor::Qualcomm | Vendor::Imagination)) => Class::Mobile,
            (_, None) if probed.is_some_and(|probed| probed.gflops >= GFLOPS_OF_A_LARGE_GPU) => Class::Large,
            _ => Class::Compact,
        };
        let usual_warp_size = match maker {
            Some(Vendor::Amd) if device.is_rdna() => 32,
            Some(Vendor::Amd | Vendor::Qualcomm) => 64,
            Some(Vendor::Intel | Vendor::Arm) => 16,
            _ => 32,
        };
        // For stacks that do not report compute units, assume a mid-range chip of the class.
        let usual_cores = match class {
            Class::Large => 40,
            Class::Compact => 12,
            Class::Mobile | Class::Cpu => 4,
        };
        let warp_size = device.wave_width.unwrap_or(usual_warp_size).clamp(8, 64).next_power_of_two();
        // A Mali's sub-groups have 4, 8 or 16 lanes. A wrong warp size only costs speed, but a wrong sub-group size
        // gives wrong results.
        let sub_group_size = match maker {
            Some(Vendor::Arm) => device.wave_width.filter(|size| size.is_power_of_two()),
            _ => Some(warp_size),
        };
        let compute_capability = device.compute_capability().filter(|_| device.stack() == Stack::Nvidia);
        let vector_bytes = device.vector_width.clamp(4, 16).next_power_of_two() * 4;
        // Some mobile drivers report a clock of a few MHz.
        let gigahertz = device.clock_mhz.clamp(500, 5000) as f32 / 1e3;
        let measured = |figure: fn(Probed) -> u32| probed.map(|probed| figure(probed) as f32);
        let units =
            corrected(device.cores().unwrap_or(usual_cores).max(1) as f32, measured(|it| it.compute_units), 1.25);
        let in_a_cycle = |rate: f32| rate / (gigahertz * units);
        let lanes = match class {
            Class::Cpu => vector_bytes / 2,
            Class::Mobile => 32,
            Class::Large if compute_capability.is_some_and(|capability| capability >= (8, 6)) => 128,
            Class::Compact | Class::Large => 64,
        };
        let bytes_per_cycle = if matches!(compute_capability, Some((6..=10, 0))) { 13.0 } else { 4.0 };
        let cache_bytes = units * if class == Class::Cpu { 2e6 } else { 200e3 };
        Self {
            gigahertz,
            lanes: corrected(lanes as f32, measured(|it| it.gflops / 2).map(in_a_cycle), 1.6).max(1.0) as u32,
            bytes_per_cycle: corrected(bytes_per_cycle, measured(|it| it.gbs).map(in_a_cycle), 1.6),
            cache_bytes: corrected(cache_bytes, measured(|it| it.cache_kib).map(|kib| 1024.0 * kib), 3.0),
            enqueue_nanoseconds: corrected(5500.0, measured(|it| it.launch_ns), 3.0),
            sub_groups: SubGroups::of(device, sub_group_size),
            matrix_units: MatrixUnits::of(device),
            problem: *problem,
            class,
            compute_units: units as u32,
            max_group: device.max_work_group_size,
            local_memory: usable_local_memory(device),
            warp_size,
            vector_bytes,
            compute_capability,
            truncates_loops: class == Class::Cpu && device.stack() == Stack::Rusticl,
            has_half_arithmetic: (!device.extensions.is_empty()).then(|| device.has_extension("cl_khr_fp16")),
        }
    }

    /// Peak throughput in this precision, without matrix units, as a fraction of that in single precision.
    pub(crate) fn precision_rate(&self) -> f32 {
        if !self.problem.precision.is_double() {
            1.0
        } else if self.class == Class::Cpu || matches!(self.compute_capability, Some((6..=10, 0))) {
            // CPUs and NVIDIA's data-centre chips run double precision at half speed.
            0.5
        } else {
            1.0 / 32.0
        }
    }

    /// The instructions that turn a quantized weight, or on a CPU a vector of them, into floats.
    pub(crate) fn decoding_instructions(&self) -> f32 {
        match (self.problem.precision.has_quantized_weights(), self.class) {
            (false, _) => 0.0,
            (true, Class::Cpu) => 4.0,
            (true, _) => 5.3,
        }
    }

    pub(crate) fn hardware(&self) -> Hardware {
        Hardware { units: self.compute_units, cache_bytes: self.cache_bytes, is_cpu: self.class == Class::Cpu }
    }

    /// Work-groups that fit on one compute unit at once, by registers, work-items and local memory.
    pub(crate) fn occupancy(&self, group: u32, registers: u32, local_bytes: u32) -> u32 {
        const UNIT_REGISTERS: u32 = 1 << 16;
        const UNIT_ITEMS: u32 = 2048;
        const MOST: u32 = 16;
        if self.class == Class::Cpu {
            return 1;
        }
        let by_memory = (self.local_memory.max(64 << 10) / u64::from(local_bytes + 1024)) as u32;
        (UNIT_REGISTERS / (registers.min(255) * group)).min(UNIT_ITEMS / group).min(by_memory).clamp(1, MOST)
    }

    /// 32-bit registers that one work-item can spend on accumulators.
    pub(crate) fn accumulator_registers(&self) -> u32 {
        match self.class {
            Class::Large | Class::Cpu => 128,
            Class::Compact | Class::Mobile => 64,
        }
    }

    /// The same for a default, which is unmeasured and so must leave room for two warps on each SIMD.
    pub(crate) fn default_accumulator_registers(&self) -> u32 {
        match (self.compute_capability, self.class, self.warp_size) {
            (Some(_), ..) => self.accumulator_registers(),
            // On GCN, all warps of a SIMD share 256 registers.
            (None, Class::Large, 64) => 32,
            _ => self.accumulator_registers() / 2,
        }
    }

    /// Likewise for a group's local memory. AMD's compute units share 64 KiB among four SIMDs.
    pub(crate) fn default_local_memory(&self, group: u32) -> u64 {
        const EACH_WARP: u64 = 8 << 10;
        if self.compute_capability.is_some() {
            self.local_memory
        } else {
            EACH_WARP * u64::from(group.div_ceil(self.warp_size))
        }
    }

    /// 32-bit registers for so many accumulators.
    pub(crate) fn registers(&self, elements: u32) -> u32 {
        elements * self.problem.precision.accumulator_bytes() / 4
    }

    /// Accumulator elements in one of a CPU's vector registers.
    pub(crate) fn native_vector(&self) -> u32 {
        self.vector_bytes / self.problem.precision.accumulator_bytes()
    }

    /// Elements in 16 bytes, the widest load of a GPU.
    pub(crate) fn widest_load(&self) -> u32 {
        16 / self.problem.precision.accumulator_bytes()
    }
}
