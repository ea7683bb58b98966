//! What a driver says about a device.

mod model;

pub use model::ModelKey;
use serde::{Deserialize, Serialize};

use crate::{Invalid, Precision, Problem, invalid, limits, named_enum};

named_enum! {
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum DeviceKind {
        Gpu = "gpu",
        Cpu = "cpu",
        Accelerator = "accelerator",
    }
}

named_enum! {
    /// The makers whose hardware the kernels know something about.
    pub enum Vendor {
        Nvidia = "NVIDIA",
        Amd = "AMD",
        Intel = "Intel",
        Apple = "Apple",
        Arm = "ARM",
        Qualcomm = "Qualcomm",
        Imagination = "Imagination",
    }
}

impl Vendor {
    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["nvidia", "geforce"],
            Self::Amd => &["amd", "authenticamd", "advanced", "ati", "radeon"],
            Self::Intel => &["intel", "genuineintel"],
            Self::Apple => &["apple"],
            Self::Arm => &["arm", "mali"],
            Self::Qualcomm => &["qualcomm", "adreno"],
            Self::Imagination => &["imagination", "powervr"],
        }
    }

    fn named_in(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        text.split(|c: char| !c.is_alphanumeric())
            .find_map(|word| Self::ALL.iter().copied().find(|vendor| vendor.spellings().contains(&word)))
    }

    /// The maker of the chip. The name comes first, as layered drivers give their own vendor.
    pub fn of(vendor: &str, name: &str) -> Option<Self> {
        Self::named_in(name).or_else(|| Self::named_in(vendor))
    }
}

/// What a driver reported, never changed. It holds nothing that tells two cards of one model apart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
}

impl DeviceRecord {
    pub fn maker(&self) -> Option<Vendor> {
        Vendor::of(&self.vendor, &self.name)
    }

    pub fn model(&self) -> ModelKey {
        ModelKey::new(&self.vendor, &self.name, self.architecture.as_deref(), Some(self.compute_units))
    }

    /// NVIDIA's compute capability, such as (9, 0).
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        let (major, minor) = self.architecture.as_deref()?.strip_prefix("SM")?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    }

    pub fn is_pocl(&self) -> bool {
        self.platform.contains("Portable Computing Language")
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
                "{} has no double precision, so it cannot run {problem}: choose h, s or c",
                self.model().title()
            ));
        }
        let largest = problem.shapes().iter().map(|shape| shape.elements()).max().unwrap_or(0);
        let needs = [
            (2 * problem.bytes(), self.memory_bytes, "in all"),
            (largest * u64::from(problem.precision.bytes()), self.max_allocation_bytes, "in one buffer"),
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
        ];
        texts.into_iter().try_for_each(|(field, text)| limits::check_text(field, text))?;
        if self.name.trim().is_empty() {
            return Err(invalid!("device.name is empty"));
        }
        let counts = [
            ("device.compute_units", self.compute_units),
            ("device.max_work_group_size", self.max_work_group_size),
            ("device.wave_width", self.wave_width.unwrap_or(1)),
        ];
        match counts.into_iter().find(|(_, count)| !(1..=limits::DIMENSION).contains(count)) {
            Some((field, count)) => Err(invalid!("{field} is {count}, outside 1 to {}", limits::DIMENSION)),
            None => Ok(()),
        }
    }
}
