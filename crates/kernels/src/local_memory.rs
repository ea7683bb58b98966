//! How much local memory a kernel may use. Nothing else in this crate reads a device's claim about that.

use gemmcrowd_core::DeviceRecord;

/// The most bytes that one work-group may declare.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LocalMemory {
    /// For kernels in plain OpenCL C.
    pub portable: u64,
    /// For kernels that only NVIDIA's own driver builds.
    pub with_ptx: u64,
}

pub(crate) fn usable_local_memory(device: &DeviceRecord) -> LocalMemory {
    // NVIDIA's driver reports 48 KiB, yet builds kernels with as much as the chip gives one block.
    let with_ptx = match device.compute_capability() {
        Some((9 | 10, _)) => 227 << 10,
        Some((8, 0 | 7)) => 163 << 10,
        _ => 99 << 10,
    };
    LocalMemory { portable: device.local_memory_bytes, with_ptx }
}
