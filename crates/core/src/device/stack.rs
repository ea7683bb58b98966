//! The software that drives a device.

use super::{DeviceKind, DeviceRecord};
use crate::named_enum;

named_enum! {
    /// Each has a compiler of its own, so what is fastest under one says little about another.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Stack {
        Nvidia = "nvidia",
        Rocm = "rocm",
        /// AMD's driver for Windows.
        Pal = "pal",
        /// Intel's for its GPUs.
        Neo = "neo",
        IntelCpu = "intel-cpu",
        Rusticl = "rusticl",
        Clover = "clover",
        Clvk = "clvk",
        OpenclOn12 = "openclon12",
        Pocl = "pocl",
        Apple = "apple",
        Mali = "mali",
        Adreno = "adreno",
        Powervr = "powervr",
        Other = "other",
    }
}

/// A part of the platform's name, in lower case. Layers come first, as they may also name what lies below them.
const PLATFORMS: &[(&str, Stack)] = &[
    ("rusticl", Stack::Rusticl),
    ("clover", Stack::Clover),
    ("clvk", Stack::Clvk),
    ("openclon12", Stack::OpenclOn12),
    ("portable computing language", Stack::Pocl),
    ("nvidia", Stack::Nvidia),
    ("amd accelerated", Stack::Rocm),
    ("intel(r)", Stack::Neo),
    ("apple", Stack::Apple),
    ("arm platform", Stack::Mali),
    ("qualcomm", Stack::Adreno),
    ("powervr", Stack::Powervr),
];

impl Stack {
    /// From what the driver says about itself.
    pub fn of(device: &DeviceRecord) -> Self {
        let platform = device.platform.to_lowercase();
        match PLATFORMS.iter().find(|(part, _)| platform.contains(part)) {
            Some((_, Self::Rocm)) if device.driver.contains("PAL") => Self::Pal,
            Some((_, Self::Neo)) if device.kind != DeviceKind::Gpu => Self::IntelCpu,
            Some((_, stack)) => *stack,
            None if device.compute_capability().is_some() => Self::Nvidia,
            None => Self::Other,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Rocm => "ROCm",
            Self::Pal => "AMD PAL",
            Self::Neo => "Intel NEO",
            Self::IntelCpu => "Intel CPU runtime",
            Self::Rusticl => "rusticl",
            Self::Clover => "Clover",
            Self::Clvk => "clvk",
            Self::OpenclOn12 => "OpenCLOn12",
            Self::Pocl => "PoCL",
            Self::Apple => "Apple",
            Self::Mali => "Mali",
            Self::Adreno => "Adreno",
            Self::Powervr => "PowerVR",
            Self::Other => "Other",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_without_a_stack_or_with_one_from_a_later_release_is_known_by_its_platform() {
        for (platform, driver, kind, stack) in [
            ("AMD Accelerated Parallel Processing", "3581.0 (HSA1.1,LC)", DeviceKind::Gpu, Stack::Rocm),
            ("AMD Accelerated Parallel Processing", "3617.0 (PAL,LC)", DeviceKind::Gpu, Stack::Pal),
            ("Intel(R) OpenCL Graphics", "24.35", DeviceKind::Gpu, Stack::Neo),
            ("Intel(R) OpenCL", "2026.22", DeviceKind::Cpu, Stack::IntelCpu),
            ("Somebody's", "1", DeviceKind::Gpu, Stack::Other),
        ] {
            let record = DeviceRecord { platform: platform.into(), driver: driver.into(), kind, ..Default::default() };
            assert_eq!(record.stack(), stack);
            assert_eq!(DeviceRecord { stack: Some("later".into()), ..record }.stack(), stack);
        }
    }
}
