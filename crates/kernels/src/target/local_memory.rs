//! How much local memory a kernel may use. Nothing else in this crate reads a device's claim about that.

use gemmcrowd_core::{DeviceRecord, Stack};

/// NVIDIA's compiler adds a few bytes of local memory to each kernel. This leaves room for them and their alignment.
const DRIVERS_SHARE: u64 = 256;

/// What the chip gives one work-group. NVIDIA's driver reports 48 KiB on all of them.
fn chip_limit(device: &DeviceRecord) -> Option<u64> {
    let kib = match device.compute_capability().filter(|_| device.stack() == Stack::Nvidia)? {
        (9 | 10, _) => 227,
        (8, 0 | 7) => 163,
        (8.., _) => 99,
        (7, 5) => 64,
        _ => return None,
    };
    Some(kib << 10)
}

/// The most bytes that one work-group may declare.
pub(crate) fn usable_local_memory(device: &DeviceRecord) -> u64 {
    device.usable_local_memory_bytes.unwrap_or_else(|| match (device.stack(), device.compute_capability()) {
        // Without a trial, only Hopper is known to grant more than its driver reports.
        (Stack::Nvidia, Some((9, 0))) => chip_limit(device).unwrap_or_default() - DRIVERS_SHARE,
        (Stack::Nvidia, _) => device.local_memory_bytes.saturating_sub(DRIVERS_SHARE),
        _ => device.local_memory_bytes,
    })
}

/// The sizes to try as a device's true limit, the largest first.
pub fn local_memory_to_try(device: &DeviceRecord) -> Vec<u64> {
    let reported = device.local_memory_bytes;
    let beyond = chip_limit(device).map(|bytes| bytes - DRIVERS_SHARE);
    beyond.into_iter().chain([reported, reported.saturating_sub(DRIVERS_SHARE), reported / 2]).collect()
}
