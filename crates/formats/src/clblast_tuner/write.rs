//! Our results as a file of CLBlast's tuner, for a private build and its clients' `-tuner_files`.

use std::collections::BTreeSet;

use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Invalid, Precision, Problem, Vendor, invalid};
use serde_json::json;

use crate::clblast::{DIRECT_ENTRY_POINT, Kernel, PRECISION, Parameters, device_name, precision_code};

/// Its script makes a vendor's defaults from the parameters that all of that vendor's devices have tried, and ranks by time.
pub const NOT_FOR_UPSTREAM: &str = "Use this JSON in your own build only, and do not send it to CLBlast's database. \
Its parameters need not lie on the grid of CLBlast's tuner, and its times are not that tuner's, so it can spoil the \
defaults of other devices and outrank real results. To contribute there, run CLBlast's own tuners.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TunerFile {
    /// As CLBlast's tuner would name it, such as `clblast_xgemm_1_32.json`.
    pub name: String,
    pub text: String,
}

/// The one of CLBlast's tuners whose file ours stands in for.
struct Tuner {
    family: &'static str,
    kernel_name: &'static str,
    /// Its m, n and k.
    size: u32,
}

impl Tuner {
    fn of(kernel: Kernel) -> Self {
        match kernel {
            Kernel::Tiled => Self { family: "xgemm_1", kernel_name: "Xgemm", size: 1024 },
            Kernel::RegisterTiled => Self { family: "xgemm_11", kernel_name: "Xgemm", size: 1024 },
            Kernel::Direct => Self { family: "xgemm_direct_1", kernel_name: DIRECT_ENTRY_POINT, size: 256 },
        }
    }
}

/// `results` are whole-routine times of one device and problem, the winner first.
///
/// A file holds one kernel, the winner's. CLBlast's scripts take the shortest time for the best, so a result that
/// beat the winner by luck is left out too.
pub fn write(device: &DeviceRecord, problem: &Problem, results: &[(Config, f64)]) -> Result<TunerFile, Invalid> {
    let (winner, best_ms) = results.first().ok_or_else(|| invalid!("there is no result to write"))?;
    let kernel = Kernel::of(&winner.parameters)
        .ok_or_else(|| invalid!("CLBlast has no kernel with the parameters of {winner}: tune --family clblast"))?;
    problem.validate()?;
    results.iter().try_for_each(|(_, time_ms)| problem.check_time(*time_ms))?;

    let Tuner { family, kernel_name, size } = Tuner::of(kernel);
    let scale = problem.with_size([size; 3]).operations() / problem.operations();
    let scaling =
        if problem.size() == [size; 3] { String::new() } else { format!(", scaled to the same rate at {size}") };
    let (code, _) = precision_code(problem.precision)?;
    let with_precision = |config: &Config| {
        let mut parameters: Parameters = config.parameters.clone();
        parameters.insert(PRECISION.into(), code);
        parameters
    };
    let scalar = match problem.precision {
        Precision::H => "2.000000",
        Precision::C | Precision::Z => "2.00+0.50i",
        _ => "2.00",
    };
    // The clients read by lines, and need `kernel_family` before `best_parameters`.
    let run = [
        ("kernel_family", family.into()),
        ("precision", code.to_string()),
        ("best_kernel", kernel_name.into()),
        ("best_time", (best_ms * scale).to_string()),
        ("best_parameters", Config { parameters: with_precision(winner), ..winner.clone() }.settings()),
        ("arg_m", size.to_string()),
        ("arg_n", size.to_string()),
        ("arg_k", size.to_string()),
        ("arg_alpha", scalar.into()),
        ("arg_beta", scalar.into()),
        ("gemmcrowd_timed", format!("the whole routine of {problem}{scaling}")),
        ("gemmcrowd_warning", NOT_FOR_UPSTREAM.into()),
    ];
    let header: String =
        run.into_iter().chain(describe(device)).map(|(key, value)| format!("  \"{key}\": \"{value}\",\n")).collect();

    let mut written = BTreeSet::new();
    let mut rows = Vec::new();
    for (config, time_ms) in results {
        let belongs = Kernel::of(&config.parameters) == Some(kernel) && time_ms >= best_ms;
        if belongs && written.insert(&config.parameters) {
            let row = json!({ "kernel": kernel_name, "time": time_ms * scale, "parameters": with_precision(config) });
            rows.push(row.to_string());
        }
    }
    Ok(TunerFile {
        name: format!("clblast_{family}_{code}.json"),
        text: format!("{{\n{header}  \"results\": [\n    {}\n  ]\n}}\n", rows.join(",\n    ")),
    })
}

/// The device as CLBlast looks it up.
fn describe(device: &DeviceRecord) -> [(&'static str, String); 8] {
    let kind = match device.kind {
        DeviceKind::Gpu => "GPU",
        DeviceKind::Cpu => "CPU",
        DeviceKind::Accelerator => "Accelerator",
    };
    let vendor = match device.vendor.trim() {
        "Intel(R) Corporation" | "GenuineIntel" => "Intel",
        "Advanced Micro Devices, Inc." => "AMD",
        "NVIDIA Corporation" => "NVIDIA",
        other => other,
    };
    [
        ("clblast_device_type", kind.into()),
        ("clblast_device_vendor", vendor.into()),
        ("clblast_device_architecture", architecture(device)),
        ("clblast_device_name", device_name(&device.name)),
        ("device", device.name.clone()),
        ("device_vendor", device.vendor.clone()),
        ("device_core_clock", device.clock_mhz.to_string()),
        ("device_compute_units", device.compute_units.to_string()),
    ]
    .map(|(key, text)| (key, safe_in_cpp(&text)))
}

fn architecture(device: &DeviceRecord) -> String {
    match (device.maker(), device.architecture.as_deref()) {
        (Some(Vendor::Amd), Some("gfx803")) => "Fiji".into(),
        (Some(Vendor::Amd), Some("gfx900")) => "Vega".into(),
        (Some(Vendor::Qualcomm), Some(chip)) if chip.starts_with("Adreno") => {
            let mut words = device.opencl_version.split_whitespace();
            let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
            format!("OpenCL C {} {chip}", version.unwrap_or_default())
        }
        (Some(Vendor::Nvidia | Vendor::Amd | Vendor::Qualcomm), Some(chip)) => chip.into(),
        _ => String::new(),
    }
}

/// `database.py` copies these texts unescaped into C++, where `??/` is a backslash too.
fn safe_in_cpp(text: &str) -> String {
    let is_plain = |c: char| (c.is_ascii_graphic() || c == ' ') && !['"', '\\', '?'].contains(&c);
    text.replace(|c| !is_plain(c), " ").trim().into()
}
