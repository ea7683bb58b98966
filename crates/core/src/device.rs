//! What a driver says about a device.

mod chips;
mod model;
mod names;
mod probed;
mod stack;
mod vendor;

pub use model::{ModelKey, Reported};
pub use probed::Probed;
use serde::{Deserialize, Serialize};
pub use stack::Stack;
pub use vendor::Vendor;

use crate::{Invalid, Precision, Problem, invalid, limits, named_enum};

named_enum! {
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum DeviceKind {
        #[default]
        Gpu = "gpu",
        Cpu = "cpu",
        Accelerator = "accelerator",
    }
}

/// What a driver reported, and what trials on the device found. It holds nothing that tells two cards of one model apart.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DeviceRecord {
    pub name: String,
    pub vendor: String,
    #[serde(rename = "type")]
    pub kind: DeviceKind,
    /// `SM9.0`, `gfx1030` or `Adreno(TM) 740`, where the driver tells.
    #[serde(default)]
    pub architecture: Option<String>,
    pub platform: String,
    pub driver: String,
    pub opencl_version: String,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub memory_bytes: u64,
    pub max_allocation_bytes: u64,
    pub local_memory_bytes: u64,
    pub max_work_group_size: u32,
    /// Work-items that the hardware issues together, where the driver tells.
    #[serde(default)]
    pub wave_width: Option<u32>,
    /// Floats in a hardware vector.
    pub vector_width: u32,
    pub double_precision: bool,
    /// Shares its memory with the host, as integrated GPUs do.
    pub unified_memory: bool,
    // Stored records are known by a hash of their JSON, so the fields from here on are left out where they are unset.
    /// Such as `nvidia`, `rocm` or `pocl`. Where it is left out, the platform and the driver tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// Those that a kernel can ask for, where the driver lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sub_group_sizes: Vec<u32>,
    /// Intel's number for the chip's design, such as `12.55.8`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip_version: Option<String>,
    /// The most that a kernel was found to get. It can be more or less than the driver reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usable_local_memory_bytes: Option<u64>,
    /// Single precision does not round to the nearest, which embedded profiles allow.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rounds_toward_zero: bool,
    /// From this computer's probe, or from a crowd table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probed: Option<Probed>,
}

impl DeviceRecord {
    pub fn maker(&self) -> Option<Vendor> {
        Vendor::of(&self.vendor, &self.name)
    }

    /// What tells its chip from others of the same name, where the driver has a query for that.
    pub fn chip(&self) -> Option<String> {
        self.architecture.clone().or_else(|| self.ip_version.as_deref().and_then(chips::intel_design))
    }

    pub fn model(&self) -> ModelKey {
        ModelKey::new(Reported {
            vendor: &self.vendor,
            name: &self.name,
            kind: Some(self.kind),
            architecture: self.chip().as_deref(),
            compute_units: Some(self.compute_units),
        })
    }

    /// The part of a machine's id that comes from the name. It never changes, whatever becomes of the rules for models.
    pub fn machine_name(&self) -> String {
        let adreno = self.architecture.as_deref().filter(|_| self.maker() == Some(Vendor::Qualcomm));
        let name = adreno.and_then(chips::adreno).unwrap_or_else(|| names::without_additions(&self.name));
        name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
    }

    pub fn stack(&self) -> Stack {
        self.stack.as_deref().and_then(|name| name.parse().ok()).unwrap_or_else(|| Stack::of(self))
    }

    /// The stack and its version, for people.
    pub fn driver_title(&self) -> String {
        let stack = if self.stack() == Stack::Other { &self.platform } else { self.stack().title() };
        format!("{stack} {}", self.driver)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// The parts of the chip that each run whole work-groups, unless the stack does not count them.
    pub fn cores(&self) -> Option<u32> {
        let (units, stack) = (self.compute_units, self.stack());
        match self.maker() {
            _ if self.kind == DeviceKind::Cpu || matches!(stack, Stack::Nvidia | Stack::Mali | Stack::Adreno) => {
                Some(units)
            }
            _ if units == 1 => None,
            // Intel counts execution units, of which at least eight share local memory and a work-group.
            Some(Vendor::Intel) if stack != Stack::Rusticl => Some(units.div_ceil(8)),
            // On RDNA two compute units share a work-group, and only AMD's own stacks count those pairs.
            Some(Vendor::Amd) if self.architecture.is_none() && self.is_rdna() => Some(units.div_ceil(2)),
            _ => Some(units),
        }
    }

    pub fn is_rdna(&self) -> bool {
        self.model().architecture.as_deref().is_some_and(chips::is_rdna)
    }

    /// NVIDIA's compute capability, such as (9, 0).
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        let (major, minor) = self.architecture.as_deref()?.strip_prefix("SM")?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    }

    /// The kernels and their host code need OpenCL 1.2.
    pub fn check_version(&self) -> Result<(), Invalid> {
        match self.opencl_version.split(' ').nth(1) {
            Some(version @ ("1.0" | "1.1")) => Err(invalid!(
                "the driver of {} offers OpenCL {version}, and 1.2 is needed: install a newer one, such as Mesa's Rusticl",
                self.model().title()
            )),
            _ => Ok(()),
        }
    }

    pub fn supports(&self, precision: Precision) -> bool {
        self.double_precision || !precision.is_double()
    }

    /// Whether the device has the precision, and room for the matrices and as much scratch again.
    pub fn can_run(&self, problem: &Problem) -> Result<(), Invalid> {
        self.check_version()?;
        if !self.supports(problem.precision) {
            return Err(invalid!(
                "{} has no double precision, so it cannot run {problem}: choose another precision than d and z",
                self.model().title()
            ));
        }
        let largest = problem.matrix_bytes().into_iter().max().unwrap_or(0);
        let needs = [
            (problem.bytes().saturating_mul(2), self.memory_bytes, "in all"),
            (largest, self.max_allocation_bytes, "in one buffer"),
        ];
        match needs.into_iter().find(|(needed, available, _)| needed >= available) {
            Some((needed, available, extent)) => Err(invalid!(
                "{problem} needs {} MiB {extent} and {} allows {} MiB: choose a smaller size",
                needed >> 20,
                self.model().title(),
                available >> 20
            )),
            None => Ok(()),
        }
    }

    /// Checks a record that came from outside.
    pub fn validate(&self) -> Result<(), Invalid> {
        let texts = [
            ("device.name", self.name.as_str()),
            ("device.vendor", &self.vendor),
            ("device.architecture", self.architecture.as_deref().unwrap_or_default()),
            ("device.platform", &self.platform),
            ("device.driver", &self.driver),
            ("device.opencl_version", &self.opencl_version),
            ("device.stack", self.stack.as_deref().unwrap_or_default()),
            ("device.ip_version", self.ip_version.as_deref().unwrap_or_default()),
        ];
        if self.extensions.len().max(self.sub_group_sizes.len()) > limits::EXTENSIONS {
            return Err(invalid!("device lists more than {} extensions or sub-group sizes", limits::EXTENSIONS));
        }
        if self.extensions.iter().any(|name| name.len() > limits::EXTENSION_BYTES || name.contains('\0')) {
            return Err(invalid!("device.extensions holds something that is no extension's name"));
        }
        texts.into_iter().try_for_each(|(field, text)| limits::check_text(field, text))?;
        self.probed.as_ref().map(Probed::validate).transpose()?;
        if self.name.trim().is_empty() {
            return Err(invalid!("device.name is empty"));
        }
        let counts = [
            ("device.compute_units", self.compute_units),
            ("device.max_work_group_size", self.max_work_group_size),
            ("device.wave_width", self.wave_width.unwrap_or(1)),
        ];
        match counts.into_iter().find(|(_, count)| !(1..=limits::DEVICE_COUNT).contains(count)) {
            Some((field, count)) => Err(invalid!("{field} is {count}, outside 1 to {}", limits::DEVICE_COUNT)),
            None => Ok(()),
        }
    }
}
