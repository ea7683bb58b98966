//! What `--device` means, among this computer's devices or those that another has listed.

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use gemmcrowd_runner::Found;
use itertools::Itertools;

use crate::usage::Usage;

/// A line of `gemmcrowd devices`.
pub(crate) struct Offered<'a> {
    pub index: usize,
    /// `platform:device`
    pub id: String,
    pub record: &'a DeviceRecord,
}

pub(crate) fn offered(found: &[Found]) -> Vec<Offered<'_>> {
    let lines = found.iter().enumerate();
    lines
        .map(|(index, Found { place, record, .. })| Offered { index, id: format!("{}:{}", place.0, place.1), record })
        .collect()
}

pub(crate) fn means_all(wanted: &str) -> bool {
    wanted.trim().eq_ignore_ascii_case("all")
}

/// Whether that is part of the driver's name for it, or of its model's title.
pub(crate) fn is_named(record: &DeviceRecord, wanted: &str) -> bool {
    let wanted = wanted.trim().to_lowercase();
    // "3090" is a name, but a mistyped index must not match the digits in one.
    let is_name = wanted.len() > 2 || wanted.parse::<u8>().is_err();
    is_name && [&record.name, &record.model().title()].iter().any(|name| name.to_lowercase().contains(&wanted))
}

/// The index of a discrete GPU, else of any GPU, else the first. One whose driver is too old comes last.
pub(crate) fn preferred<'a>(among: impl IntoIterator<Item = &'a Offered<'a>>) -> Option<usize> {
    let rank = |Offered { record, .. }: &&Offered| {
        let is_gpu = record.kind == DeviceKind::Gpu;
        (record.check_version().is_err(), !is_gpu, is_gpu && record.unified_memory)
    };
    among.into_iter().min_by_key(rank).map(|offered| offered.index)
}

/// The index of the device that is wanted, or without a wish of the preferred one.
pub(crate) fn choose(all: &[Offered], wanted: Option<&str>) -> Result<usize, Usage> {
    let wanted = wanted.unwrap_or_default().trim().to_lowercase();
    if means_all(&wanted) {
        return Err(Usage::of(
            "--device all goes with contribute, tune, bench, check and probe: choose one device here",
        ));
    }
    let by_number = |offered: &&Offered| offered.index.to_string() == wanted || offered.id == wanted;
    let by_name = |offered: &&Offered| match wanted.parse::<DeviceKind>() {
        Ok(kind) => offered.record.kind == kind,
        Err(_) => is_named(offered.record, &wanted),
    };
    preferred(all.iter().filter(by_number))
        .or_else(|| preferred(all.iter().filter(by_name)))
        .ok_or_else(|| Usage(format!("no device matches {wanted:?}: choose one of {}", as_flags(all))))
}

pub(super) fn as_flags<'a>(all: impl IntoIterator<Item = &'a Offered<'a>>) -> String {
    all.into_iter().map(|offered| format!("--device {} ({})", offered.index, offered.record.model().title())).join(", ")
}
