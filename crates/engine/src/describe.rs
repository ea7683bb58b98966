//! Asks the driver about a device.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Stack, limits};
use ocl::ffi;

use super::cl::Device;
use crate::Error;

const MAX_NUM_SUB_GROUPS: u32 = 0x105c;
const PREFERRED_WORK_GROUP_SIZE_MULTIPLE: u32 = 0x1067;
const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const COMPUTE_CAPABILITY_MINOR_NV: u32 = 0x4001;
const WARP_SIZE_NV: u32 = 0x4003;
const BOARD_NAME_AMD: u32 = 0x4038;
const WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
const SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
const IP_VERSION_INTEL: u32 = 0x4250;

/// What the driver reports. The usable local memory is left out, as finding it takes a trial launch.
pub fn describe(device: Device) -> Result<DeviceRecord, Error> {
    let text = |request| device.text(request).unwrap_or_default();
    let number = |request| device.number(request).unwrap_or(0);
    let nvidia = |request| device.with_extension("cl_nv_device_attribute_query")?.number(request);
    let amd = device.with_extension("cl_amd_device_attribute_query");

    let kind = match number(ffi::CL_DEVICE_TYPE) {
        // Oclgrind reports every type. It counts as a GPU, as we use it to check GPU kernels.
        bits if bits & ffi::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        bits if bits & ffi::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        _ => DeviceKind::Accelerator,
    };
    let reported_name = text(ffi::CL_DEVICE_NAME);
    let language = text(ffi::CL_DEVICE_OPENCL_C_VERSION);
    // AMD reports a GPU's architecture as its name. The product's name has a separate query.
    let board = amd.and_then(|device| device.text(BOARD_NAME_AMD)).filter(|_| kind == DeviceKind::Gpu);
    let architecture = match (nvidia(COMPUTE_CAPABILITY_MAJOR_NV), nvidia(COMPUTE_CAPABILITY_MINOR_NV)) {
        (Some(major), Some(minor)) => Some(format!("SM{major}.{minor}")),
        _ if board.is_some() => Some(reported_name.clone()),
        _ => language.find("Adreno").map(|start| language[start..].to_owned()),
    };
    let roundings = number(ffi::CL_DEVICE_SINGLE_FP_CONFIG);
    let record = DeviceRecord {
        name: board.unwrap_or(reported_name),
        vendor: text(ffi::CL_DEVICE_VENDOR),
        kind,
        architecture,
        platform: device.platform()?.name()?,
        driver: text(ffi::CL_DRIVER_VERSION),
        opencl_version: text(ffi::CL_DEVICE_VERSION),
        compute_units: number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS).max(1) as u32,
        clock_mhz: number(ffi::CL_DEVICE_MAX_CLOCK_FREQUENCY) as u32,
        memory_bytes: number(ffi::CL_DEVICE_GLOBAL_MEM_SIZE),
        max_allocation_bytes: number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        local_memory_bytes: number(ffi::CL_DEVICE_LOCAL_MEM_SIZE),
        max_work_group_size: number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE).max(1) as u32,
        wave_width: nvidia(WARP_SIZE_NV)
            .or_else(|| amd?.number(WAVEFRONT_WIDTH_AMD))
            .or_else(|| warp_size_of_mali(device))
            .filter(|&width| width > 0)
            .map(|width| width as u32),
        vector_width: number(ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) as u32,
        double_precision: device.with_extension("cl_khr_fp64").is_some(),
        unified_memory: number(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
        stack: None,
        extensions: extensions(device),
        sub_group_sizes: sub_group_sizes(device).unwrap_or_default(),
        ip_version: ip_version(device).filter(|_| kind == DeviceKind::Gpu),
        usable_local_memory_bytes: None,
        rounds_toward_zero: roundings & ffi::CL_FP_ROUND_TO_NEAREST == 0 && roundings & ffi::CL_FP_ROUND_TO_ZERO != 0,
        probed: None,
    };
    Ok(DeviceRecord { stack: Some(Stack::of(&record).to_string()), ..record })
}

fn extensions(device: Device) -> Vec<String> {
    let all = device.text(ffi::CL_DEVICE_EXTENSIONS).unwrap_or_default();
    let names = all.split_whitespace().filter(|name| name.len() <= limits::EXTENSION_BYTES);
    names.take(limits::EXTENSIONS).map(str::to_owned).collect()
}

/// Arm's driver has no query of its own. The first of these needs OpenCL 3.0, and the second 2.1.
fn warp_size_of_mali(device: Device) -> Option<u64> {
    device.text(ffi::CL_DEVICE_NAME).filter(|name| name.contains("Mali"))?;
    let by_count =
        || device.number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.checked_div(device.number(MAX_NUM_SUB_GROUPS)?);
    device.number(PREFERRED_WORK_GROUP_SIZE_MULTIPLE).or_else(by_count).filter(|size| size.is_power_of_two())
}

fn sub_group_sizes(device: Device) -> Option<Vec<u32>> {
    let bytes = device.with_extension("cl_intel_required_subgroup_size")?.bytes(SUB_GROUP_SIZES_INTEL)?;
    Some(bytes.as_chunks().0.iter().map(|size| usize::from_ne_bytes(*size) as u32).collect())
}

fn ip_version(device: Device) -> Option<String> {
    let version = device.with_extension("cl_intel_device_attribute_query")?.number(IP_VERSION_INTEL)?;
    // From the top: 10 bits of architecture, 8 of release, 8 reserved and 6 of revision. Early drivers put only the
    // generation, into the reserved bits.
    let (architecture, release, revision) = (version >> 22, version >> 14 & 0xff, version & 0x3f);
    (architecture > 0).then(|| format!("{architecture}.{release}.{revision}"))
}
