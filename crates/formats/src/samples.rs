//! Small inputs that several modules' tests share.

use gemmcrowd_core::{Config, DeviceKind, DeviceRecord};

pub(crate) const XGEMM: &str = "GEMMK=0 KREG=1 KWG=32 KWI=2 MDIMA=8 MDIMC=8 MWG=32 NDIMB=8 NDIMC=8 NWG=64 SA=1 SB=0 \
    STRM=0 STRN=0 VWM=2 VWN=4";
pub(crate) const DIRECT: &str = "KWID=2 MDIMAD=8 MDIMCD=8 NDIMBD=8 NDIMCD=8 PADA=1 PADB=0 VWMD=2 VWND=1 WGD=32";

pub(crate) fn config(settings: &str) -> Config {
    let pairs = settings.split(' ').map(|pair| pair.split_once('=').unwrap());
    let parameters = pairs.map(|(name, value)| (name.into(), value.parse().unwrap())).collect();
    Config { family: "clblast".into(), revision: 1, parameters }
}

pub(crate) fn device(vendor: &str, name: &str, architecture: Option<&str>) -> DeviceRecord {
    DeviceRecord {
        name: name.into(),
        vendor: vendor.into(),
        kind: DeviceKind::Gpu,
        architecture: architecture.map(Into::into),
        platform: "Test".into(),
        driver: "1".into(),
        opencl_version: "OpenCL 3.0 Test".into(),
        compute_units: 12,
        clock_mhz: 900,
        memory_bytes: 1 << 30,
        max_allocation_bytes: 1 << 28,
        local_memory_bytes: 1 << 15,
        max_work_group_size: 256,
        wave_width: None,
        vector_width: 1,
        double_precision: true,
        unified_memory: false,
    }
}
