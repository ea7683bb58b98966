//! Small inputs that several modules' tests share.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Problem};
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

/// A section of CLBlast's database, with one result at 1024 cubed.
pub(crate) fn section(family: &str, device_name: &str, settings: &str, time_ms: f64) -> Value {
    let parameters = config(settings).parameters;
    let values: Vec<_> = parameters.values().rev().map(u32::to_string).collect();
    json!({
        "kernel_family": family, "precision": "32", "arg_m": "1024", "arg_n": "1024", "arg_k": "1024",
        "clblast_device_type": "GPU", "clblast_device_vendor": "AMD", "clblast_device_name": device_name,
        "parameter_names": parameters.keys().rev().collect::<Vec<_>>(), "results": [[values.join(","), time_ms]],
    })
}

pub(crate) fn database(sections: &[Value]) -> String {
    format!("{:#}", json!({ "sections": sections }))
}

/// Another tuner's T4 results, with one time of 2.5 ms and one failure.
pub(crate) fn t4_file(settings: &str) -> Value {
    let configuration = config(settings).parameters;
    json!({ "schema_version": "1.0.0", "results": [
        { "configuration": configuration, "invalidity": "correct", "correctness": 1, "times": { "runtimes": [2.0, 3.0] },
          "measurements": [{ "name": "time", "value": 2.5, "unit": "ms" }] },
        { "configuration": configuration, "invalidity": "compile", "correctness": 1, "times": {},
          "measurements": [{ "name": "time", "value": "CompilationFailedConfig", "unit": "ms" }] },
    ] })
}

/// As `export` writes it: a kernel of ours and one of CLBlast's with a median of 2 ms, and one that was abandoned.
pub(crate) fn our_t4_file(device: &DeviceRecord, problem: Problem) -> String {
    let timed =
        json!({ "status": "timed", "samples_ms": [1.0, 2.0, 9.0], "clock": "wall", "error": 0.1, "kernels": [] });
    let measurement = |family: &str, settings: &str, outcome: &Value| {
        let measurement = json!({
            "id": "00000000-0000-0000-0000-000000000000", "measured_at": "2026-01-01T00:00:00Z", "problem": problem,
            "family": family, "revision": 1, "config": config(settings).parameters,
            "run": "00000000-0000-0000-0000-000000000000", "purpose": "search", "outcome": outcome,
        });
        serde_json::from_value(measurement).unwrap()
    };
    let measurements = [
        measurement("simple", "unroll=4", &timed),
        measurement("clblast", XGEMM, &timed),
        measurement("simple", "unroll=1", &json!({ "status": "abandoned", "estimate_ms": 50.0 })),
    ];
    crate::t4::write(device, &problem, &measurements).to_string()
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
