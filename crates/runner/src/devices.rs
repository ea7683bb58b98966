//! The devices of this computer.

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use gemmcrowd_gemm::internal::{describe, query};
use ocl::{Device, Platform};
use serde::{Deserialize, Serialize};

use crate::{device_ids, peers::Clblast};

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

/// There must be at least one platform. A driver that cannot describe a device loses only that device.
pub fn devices() -> Vec<Found> {
    let (mut found, has_clblast) = (Vec::new(), Clblast::is_installed());
    for (platform_number, platform) in Platform::list().into_iter().enumerate() {
        for (device_number, device) in Device::list_all(platform).unwrap_or_default().into_iter().enumerate() {
            found.extend(describe(device).ok().map(|record| {
                let timeout = query(device, "cl_nv_device_attribute_query", KERNEL_EXEC_TIMEOUT_NV);
                Found {
                    // Only NVIDIA's driver tells, so any other GPU is taken to be.
                    is_watched: timeout
                        .map_or(record.kind == DeviceKind::Gpu, |flag| flag.iter().any(|&byte| byte != 0)),
                    has_clblast,
                    place: (platform_number, device_number),
                    record,
                    uuid: device_ids::uuid(device),
                    slot: device_ids::slot(device),
                }
            }));
        }
    }
    found
}

pub(crate) fn at((platform, device): (usize, usize)) -> Option<Device> {
    Device::list_all(Platform::list().get(platform)?).ok()?.get(device).copied()
}
