//! The devices of this computer.

use std::path::Path;

use gemmcrowd_core::{DeviceKind, DeviceRecord, Failure};
use gemmcrowd_engine::{
    Cache,
    cl::{Device, Platform, Queue},
    describe, with_usable_local_memory,
};
use serde::{Deserialize, Serialize};

use crate::{device_ids, failures::failure, peers::Clblast};

const KERNEL_EXEC_TIMEOUT_NV: u32 = 0x4005;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The platform's number, and the device's number in it.
    pub place: (usize, usize),
    pub record: DeviceRecord,
    /// The card's own id or its slot, which tell identical cards apart even where a job scheduler calls
    /// each of them device 0. They must never leave this computer unhashed.
    pub uuid: Option<Vec<u8>>,
    pub slot: Option<Vec<u8>>,
    /// The system may reset it during a long launch, as it does with a GPU that drives a display.
    pub is_watched: bool,
    pub has_clblast: bool,
}

/// The names of the platforms, in the loader's order.
pub fn platforms() -> Result<Vec<String>, Failure> {
    let name = |platform: Platform| platform.name().unwrap_or_else(|_| "A nameless driver".to_owned());
    Ok(Platform::all().map_err(failure)?.into_iter().map(name).collect())
}

/// One platform's devices. A driver that cannot describe a device loses only that device.
pub fn devices(platform: usize, home: Option<&Path>) -> Result<Vec<Found>, Failure> {
    let found = |(number, device): (usize, Device)| {
        let record = describe(device).ok()?;
        let timeout =
            device.with_extension("cl_nv_device_attribute_query").and_then(|it| it.number(KERNEL_EXEC_TIMEOUT_NV));
        let cache = Cache::new(home, &record);
        Some(Found {
            // Only NVIDIA's driver tells, so any other GPU is taken to be.
            is_watched: timeout.map_or(record.kind == DeviceKind::Gpu, |flag| flag != 0),
            has_clblast: Clblast::is_installed(),
            place: (platform, number),
            record: with_usable_local_memory(record, &cache, || Queue::open(device)),
            uuid: device_ids::uuid(device),
            slot: device_ids::slot(device),
        })
    };
    Ok(of_platform(platform)?.into_iter().enumerate().filter_map(found).collect())
}

pub(crate) fn of_platform(number: usize) -> Result<Vec<Device>, Failure> {
    let platform = Platform::all().map_err(failure)?.into_iter().nth(number);
    platform.map_or(Ok(Vec::new()), |platform| platform.devices().map_err(failure))
}
