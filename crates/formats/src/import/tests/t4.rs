use gemmcrowd_core::{
    Problem,
    import::{Scope, Statistic},
};
use serde_json::{Value, json};

use super::*;
use crate::samples::{XGEMM, config, device, our_t4_file, t4_file};

fn of_xgemm() -> Value {
    t4_file(&format!("{XGEMM} PRECISION=32"))
}

fn with_size() -> Given {
    Given { size: Some([512, 256, 128]), ..flags() }
}

#[test]
fn flags_give_what_another_tuners_file_lacks() {
    let text = of_xgemm().to_string();
    assert!(refusal(&text, &Given::default()).ends_with("pass --device-name and --size"));
    let (import, warnings) = read(&text, &with_size());
    assert_eq!(problems(&import), ["SGEMM 512x256x128 nt"]);
    assert_eq!((&import.results[0].config, import.results[0].time_ms), (&config(XGEMM).parameters, 2.5));
    assert_eq!(import.statistic, Statistic::Mean);
    assert_eq!(warnings, ["configurations that failed are left out: 1 of 2"]);
}

#[test]
fn metadata_gives_what_it_can_and_shows_another_kernel() {
    let mut file = t4_file("tile=4");
    assert!(refusal(&file.to_string(), &with_size()).ends_with("pass --precision and --trans"));
    let given = Given { precision: Some(Precision::D), trans: Some(Transposes::NN), ..with_size() };
    assert!(read(&file.to_string(), &given).1[1].contains("does not name its kernel"));

    file["metadata"] = json!({ "device_name": "A100", "kernel_name": "matmul", "problem_size": [64, 32] });
    let (import, _) = read(&file.to_string(), &Given { size: None, ..given });
    assert_eq!((import.device.name.as_str(), import.results[0].library.as_str()), ("A100", "matmul"));
    assert_eq!(problems(&import), ["DGEMM 64x32x128 nn"]);
    assert!(skip_reason(&file.to_string().replace("matmul", "hotspot")).contains("\"hotspot\""));
}

#[test]
fn a_time_is_read_in_its_unit_or_else_from_the_samples() {
    let read_with = |measurements: Value, timeunit: Value| {
        let mut file = of_xgemm();
        file["results"][0]["measurements"] = measurements;
        file["metadata"] = json!({ "timeunit": timeunit });
        let (import, warnings) = read(&file.to_string(), &with_size());
        (import.results[0].time_ms, warnings.len() - 1)
    };
    let time = |value: Value, unit: &str| json!([{ "name": "time", "value": value, "unit": unit }]);
    assert_eq!(read_with(time(json!(2.5), "s"), Value::Null), (2500.0, 0));
    assert_eq!(read_with(time(json!("2.5"), ""), json!("miliseconds")), (2.5, 0));
    assert_eq!(read_with(time(json!(2500), "us"), json!("milliseconds")), (2.5, 0));
    assert_eq!(read_with(json!([]), json!("seconds")), (2500.0, 0));
    assert_eq!(read_with(Value::Null, Value::Null), (2.5, 1));
    let reason = refusal(&of_xgemm().to_string().replace("\"ms\"", "\"ticks\""), &with_size());
    assert!(reason.starts_with("results[0]: \"ticks\" is no unit"), "{reason}");
}

#[test]
fn a_wrong_result_is_left_out_and_a_rate_is_held_against_the_size() {
    let mut file = of_xgemm();
    let rate = json!({ "name": "GFLOP/s", "value": 1000, "unit": "" });
    file["results"][0]["measurements"].as_array_mut().unwrap().push(rate);
    assert!(read(&file.to_string(), &with_size()).1[1].ends_with("is --size right?"));
    file["results"][0]["correctness"] = json!(0);
    assert_eq!(skip_reason(&file.to_string()), "it holds no times");
}

#[test]
fn our_own_export_needs_no_flag_and_keeps_its_model_and_its_medians() {
    let device = device("Advanced Micro Devices, Inc.", "Radeon RX 6600", Some("gfx1032"));
    let problem = Problem::new(Precision::Z, [64, 32, 16], "cn".parse().unwrap());
    let (import, warnings) = read(&our_t4_file(&device, problem), &Given::default());
    assert_eq!(
        (import.device.model(), import.statistic, import.scope),
        (device.model(), Statistic::Median, Scope::Routine)
    );
    let results: Vec<_> = import.results.iter().map(|it| (it.problem, it.library.as_str(), it.time_ms)).collect();
    assert_eq!(results, [(problem, "gemmcrowd simple", 2.0), (problem, "clblast", 2.0)]);
    assert_eq!(import.results[1].config, config(XGEMM).parameters);
    assert_eq!(warnings, ["configurations that failed or were abandoned are left out: 1 of 3"]);
    assert!(refusal(&our_t4_file(&device, problem.with_batch(4)), &flags()).contains("batch"));
}

#[test]
fn an_unknown_verdict_is_refused_with_its_place() {
    let reason = refusal(&of_xgemm().to_string().replace("compile", "fine"), &with_size());
    assert!(reason.starts_with("results[1]: invalidity: \"fine\" is neither") && !reason.contains("line"), "{reason}");
}
