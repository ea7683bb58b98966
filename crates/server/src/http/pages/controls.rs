//! The drop-down lists with which tables are filtered.

use gemmcrowd_core::{DeviceKind, Evidence, Precision, Purpose, Vendor};
use gemmcrowd_kernels::Family;

use crate::datasets::statuses;

pub(super) struct Filter {
    pub label: &'static str,
    pub name: &'static str,
    /// Values and their labels.
    pub choices: Vec<(String, String)>,
}

impl Filter {
    fn new(
        label: &'static str,
        name: &'static str,
        values: impl Iterator<Item = &'static str>,
        show: fn(&str) -> String,
    ) -> Self {
        Self { label, name, choices: values.map(|value| (value.to_owned(), show(value))).collect() }
    }

    pub(super) fn vendor() -> Self {
        Self::new("Vendor", "vendor", Vendor::ALL.iter().map(|vendor| vendor.as_str()), str::to_owned)
    }

    pub(super) fn kind() -> Self {
        Self::new("Type", "type", DeviceKind::ALL.iter().map(|kind| kind.as_str()), str::to_uppercase)
    }

    pub(super) fn family() -> Self {
        Self::new("Family", "family", Family::names().into_iter(), str::to_owned)
    }

    pub(super) fn evidence() -> Self {
        Self::new(
            "Least evidence",
            "evidence",
            Evidence::ALL[1..].iter().map(|evidence| evidence.as_str()),
            str::to_owned,
        )
    }

    pub(super) fn precision() -> Self {
        Self::new("Precision", "precision", Precision::ALL.map(Precision::as_str).into_iter(), |letter| {
            format!("{}GEMM", letter.to_uppercase())
        })
    }

    pub(super) fn purpose() -> Self {
        Self::new("Tried as", "purpose", Purpose::ALL.iter().map(|purpose| purpose.as_str()), str::to_owned)
    }

    pub(super) fn status() -> Self {
        Self::new("Outcome", "status", statuses(), |status| status.replace('_', " "))
    }
}
