//! Small inputs that several modules' tests share.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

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
        ..DeviceRecord::default()
    }
}

pub(crate) const TABLE: &str = "* Options given/available:
    -precision 64 (double)

     m;   n;   k; layout; transA; transB; alpha;   ms_1; GFLOPS_1; GBs_1;  ms_3
    1K;  64; 512;    101;    111;    112;  2.00;  12.50;      5.4;   0.4;  1.25
";

/// A tuner's file of 512 by 256 by 128, with these `(settings, time)` results.
pub(crate) fn tuner_file(results: &[(&str, f64)]) -> String {
    let results = results.iter().map(|(settings, time)| {
        json!({ "kernel": "Xgemm", "time": time, "parameters": config(&format!("{settings} PRECISION=32")).parameters })
    });
    let file = json!({
        "kernel_family": "xgemm_1", "precision": "32", "arg_m": "512", "arg_n": "256", "arg_k": "128",
        "clblast_device_type": "GPU", "clblast_device_vendor": "AMD", "clblast_device_architecture": "Fiji",
        "clblast_device_name": "Radeon R9", "device": "gfx803", "device_vendor": "Advanced Micro Devices, Inc.",
        "device_compute_units": "12", "results": results.collect::<Vec<_>>(),
    });
    format!("{file:#}")
}

/// An interrupted cache on a grid of 512 by 256, with one time of 2.5 ms and one failure.
pub(crate) fn cache(kernel: &str, settings: &str) -> String {
    let parameters = config(settings).parameters;
    let trial = |time: Value| {
        let mut trial = json!(parameters);
        trial["time"] = time;
        trial
    };
    format!(
        "{{\"device_name\": \"NVIDIA T4\", \"kernel_name\": \"{kernel}\", \"problem_size\": [512, 256],\n\
         \"tune_params_keys\": {},\n\"cache\": {{\n\"a\": {},\n\"b\": {},",
        json!(parameters.keys().collect::<Vec<_>>()),
        trial(json!(2.5)),
        trial(json!("InvalidConfig"))
    )
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        if name.ends_with('/') {
            writer.add_directory(*name, SimpleFileOptions::default()).unwrap();
        } else {
            writer.start_file(*name, SimpleFileOptions::default()).unwrap();
            writer.write_all(bytes).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}
