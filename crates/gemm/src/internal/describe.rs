//! Asks the driver about a device. Queries are raw, because `ocl` lacks the vendors' own.

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use ocl::{
    Device,
    core::{self, DeviceInfo, DeviceInfoResult, PlatformInfo},
};

use super::driver_error;
use crate::Error;

const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const COMPUTE_CAPABILITY_MINOR_NV: u32 = 0x4001;
const WARP_SIZE_NV: u32 = 0x4003;
const BOARD_NAME_AMD: u32 = 0x4038;
const WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
const TYPE_CPU: u64 = 1 << 1;
const TYPE_GPU: u64 = 1 << 2;

/// The bytes of an answer, if the driver has `extension` (or it is empty) and gives one.
pub fn query(device: Device, extension: &str, request: u32) -> Option<Vec<u8>> {
    let is_known = extension.is_empty()
        || text(device, "", DeviceInfo::Extensions as u32)?.split(' ').any(|name| name == extension);
    is_known.then(|| core::get_device_info_raw(device, request).ok()).flatten()
}

fn text(device: Device, extension: &str, request: u32) -> Option<String> {
    let bytes = query(device, extension, request)?;
    let text = String::from_utf8_lossy(&bytes).split('\0').next()?.trim().to_owned();
    (!text.is_empty()).then_some(text)
}

fn number(device: Device, extension: &str, request: u32) -> Option<u64> {
    let bytes = query(device, extension, request)?;
    bytes[..]
        .try_into()
        .map(u64::from_ne_bytes)
        .or_else(|_| bytes[..].try_into().map(|bytes| u32::from_ne_bytes(bytes).into()))
        .ok()
}

pub fn describe(device: Device) -> Result<DeviceRecord, Error> {
    let standard_text = |info: DeviceInfo| text(device, "", info as u32).unwrap_or_default();
    let standard = |info: DeviceInfo| number(device, "", info as u32).unwrap_or(0);
    let nvidia = |request| number(device, "cl_nv_device_attribute_query", request);
    const AMD: &str = "cl_amd_device_attribute_query";

    let DeviceInfoResult::Platform(platform) =
        core::get_device_info(device, DeviceInfo::Platform).map_err(driver_error("clGetDeviceInfo"))?
    else {
        unreachable!("ocl answers a query in its own kind");
    };
    let kind = match standard(DeviceInfo::Type) {
        // Oclgrind claims every type, and is there to check what GPUs would run.
        bits if bits & TYPE_GPU != 0 => DeviceKind::Gpu,
        bits if bits & TYPE_CPU != 0 => DeviceKind::Cpu,
        _ => DeviceKind::Accelerator,
    };
    let reported_name = standard_text(DeviceInfo::Name);
    let language = standard_text(DeviceInfo::OpenclCVersion);
    // AMD's name for a GPU is its architecture, and the product has a query of its own.
    let board = text(device, AMD, BOARD_NAME_AMD).filter(|_| kind == DeviceKind::Gpu);
    let architecture = match (nvidia(COMPUTE_CAPABILITY_MAJOR_NV), nvidia(COMPUTE_CAPABILITY_MINOR_NV)) {
        (Some(major), Some(minor)) => Some(format!("SM{major}.{minor}")),
        _ if board.is_some() => Some(reported_name.clone()),
        _ => language.find("Adreno").map(|start| language[start..].to_owned()),
    };
    Ok(DeviceRecord {
        name: board.unwrap_or(reported_name),
        vendor: standard_text(DeviceInfo::Vendor),
        kind,
        architecture,
        platform: core::get_platform_info(platform, PlatformInfo::Name)
            .map_err(driver_error("clGetPlatformInfo"))?
            .to_string(),
        driver: standard_text(DeviceInfo::DriverVersion),
        opencl_version: standard_text(DeviceInfo::Version),
        compute_units: standard(DeviceInfo::MaxComputeUnits).max(1) as u32,
        clock_mhz: standard(DeviceInfo::MaxClockFrequency) as u32,
        memory_bytes: standard(DeviceInfo::GlobalMemSize),
        max_allocation_bytes: standard(DeviceInfo::MaxMemAllocSize),
        local_memory_bytes: standard(DeviceInfo::LocalMemSize),
        max_work_group_size: standard(DeviceInfo::MaxWorkGroupSize).max(1) as u32,
        wave_width: nvidia(WARP_SIZE_NV)
            .or_else(|| number(device, AMD, WAVEFRONT_WIDTH_AMD))
            .filter(|&width| width > 0)
            .map(|width| width as u32),
        vector_width: standard(DeviceInfo::NativeVectorWidthFloat) as u32,
        double_precision: standard_text(DeviceInfo::Extensions).contains("cl_khr_fp64"),
        unified_memory: standard(DeviceInfo::HostUnifiedMemory) != 0,
    })
}
