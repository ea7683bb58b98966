//! The devices that the tests run on.

use std::sync::LazyLock;

use gemmcrowd_core::{Config, DeviceRecord, Problem, Stack};
use gemmcrowd_kernels::defaults;
use gemmcrowd_runner::{Found, Runner, Setup, devices, platforms};

/// Listed once, as loaders and drivers do not all survive two threads that start them together.
static FOUND: LazyLock<Vec<Found>> =
    LazyLock::new(|| (0..platforms().unwrap().len()).flat_map(|platform| devices(platform, None).unwrap()).collect());

pub(crate) fn open(stack: Stack) -> (Runner, DeviceRecord) {
    open_with(stack, Setup::default())
}

pub(crate) fn open_with(stack: Stack, setup: Setup) -> (Runner, DeviceRecord) {
    let found = FOUND.iter().find(|found| found.record.stack() == stack);
    let Found { place, record, .. } = found.unwrap_or_else(|| panic!("this test needs a device under {stack}")).clone();
    (Runner::open(Setup { place, record: record.clone(), ..setup }).unwrap(), record)
}

/// The device of that record's stack, as if its driver had reported the record.
pub(crate) fn open_claiming(record: DeviceRecord) -> Runner {
    let place = FOUND.iter().find(|found| found.record.stack() == record.stack()).unwrap().place;
    Runner::open(Setup { place, record, ..Setup::default() }).unwrap()
}

pub(crate) fn pocl() -> (Runner, DeviceRecord) {
    open(Stack::Pocl)
}

/// The default is warmed up.
pub(crate) fn pocl_with_default(problem: &Problem) -> (Runner, Config) {
    let (mut runner, device) = pocl();
    let config = defaults(&device, problem).remove(0);
    runner.warm_up(&config, problem).unwrap();
    (runner, config)
}
