//! The devices that the tests run on.

use std::sync::LazyLock;

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_kernels::defaults;
use gemmcrowd_runner::{Found, Runner, Setup, devices};

pub(crate) const POCL: &str = "Portable Computing Language";

/// Listed once, as loaders and drivers do not all survive two threads that start them together.
static FOUND: LazyLock<Vec<Found>> = LazyLock::new(devices);

pub(crate) fn open(platform: &str) -> (Runner, DeviceRecord) {
    open_with(platform, Setup::default())
}

pub(crate) fn open_with(platform: &str, setup: Setup) -> (Runner, DeviceRecord) {
    let found = FOUND.iter().find(|found| found.record.platform == platform);
    let found = found.unwrap_or_else(|| panic!("this test needs the OpenCL platform {platform}"));
    (Runner::open(Setup { place: found.place, ..setup }).unwrap(), found.record.clone())
}

pub(crate) fn pocl() -> (Runner, DeviceRecord) {
    open(POCL)
}

pub(crate) fn pocl_with_default(problem: &Problem) -> (Runner, Config) {
    let (runner, device) = pocl();
    (runner, defaults(&device, problem).remove(0))
}
