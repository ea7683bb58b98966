//! What tells one card from another of its model.

use gemmcrowd_gemm::internal::query;
use ocl::Device;

const UUID_KHR: u32 = 0x106A;
const PCI_BUS_INFO_KHR: u32 = 0x410F;
const TOPOLOGY_AMD: u32 = 0x4037;

pub(crate) fn uuid(device: Device) -> Option<Vec<u8>> {
    query(device, "cl_khr_device_uuid", UUID_KHR)
}

/// Its place on the PCI bus.
pub(crate) fn slot(device: Device) -> Option<Vec<u8>> {
    query(device, "cl_khr_pci_bus_info", PCI_BUS_INFO_KHR)
        .or_else(|| query(device, "cl_amd_device_attribute_query", TOPOLOGY_AMD))
}
