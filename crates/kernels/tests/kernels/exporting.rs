//! Exports for the other tests to look at.

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_kernels::{Export, ExportedFile, Pedigree, Prefix, Rejection};

/// With the usual names, and nothing known about where it comes from.
pub(crate) fn plain<'a>(config: &'a Config, problem: &'a Problem, device: &'a DeviceRecord) -> Export<'a> {
    Export { config, problem, device, pedigree: Pedigree::default(), prefix: Prefix::default() }
}

pub(crate) fn export(
    config: &Config,
    problem: &Problem,
    device: &DeviceRecord,
) -> Result<Vec<ExportedFile>, Rejection> {
    plain(config, problem, device).files()
}

pub(crate) fn text_of(export: &Export, name: &str) -> String {
    let file = export.files().unwrap().into_iter().find(|file| file.name == name);
    file.unwrap_or_else(|| panic!("there is no {name}")).text
}
