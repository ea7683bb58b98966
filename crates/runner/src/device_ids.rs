//! What tells one card from another of its model.

use gemmcrowd_engine::cl::Device;

const UUID_KHR: u32 = 0x106A;
const PCI_BUS_INFO_KHR: u32 = 0x410F;
const TOPOLOGY_AMD: u32 = 0x4037;

pub(crate) fn uuid(device: Device) -> Option<Vec<u8>> {
    device.with_extension("cl_khr_device_uuid")?.bytes(UUID_KHR)
}

/// The same from a driver that may not list the extension, as when a layer filters the list.
pub(crate) fn uuid_even_if_unlisted(device: Device) -> Option<Vec<u8>> {
    device.bytes(UUID_KHR)
}

/// Its place on the PCI bus.
pub(crate) fn slot(device: Device) -> Option<Vec<u8>> {
    let ask = |extension, request| device.with_extension(extension)?.bytes(request);
    ask("cl_khr_pci_bus_info", PCI_BUS_INFO_KHR).or_else(|| ask("cl_amd_device_attribute_query", TOPOLOGY_AMD))
}
