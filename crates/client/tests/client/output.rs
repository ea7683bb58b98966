//! The JSON that scripts are written against.

use gemmcrowd_core::Config;
use serde_json::{Value, json};

use crate::{
    samples::{campaign, problem, three_configs},
    volunteer::Volunteer,
};

#[track_caller]
fn assert_timing(case: &Value, size: f64) {
    let number = |key: &str, part: &str| case[key][part].as_f64().unwrap();
    for key in ["time_ms", "gflops", "gbs"] {
        assert!([0.0, number(key, "low"), number(key, "median"), number(key, "high")].is_sorted(), "{case}");
    }
    for (key, amount) in [("gflops", 2.0 * size.powi(3)), ("gbs", 3.0 * 4.0 * size.powi(2))] {
        assert!((number(key, "median") * number("time_ms", "median") * 1e6 / amount - 1.0).abs() < 1e-6, "{case}");
    }
}

fn config(case: &Value) -> Config {
    serde_json::from_value(case.clone()).unwrap()
}

#[test]
fn devices_lists_the_cpu_with_what_it_can_run() {
    let listed = Volunteer::new().run("devices --json").json();
    let devices = listed["devices"].as_array().unwrap();
    assert_eq!(devices.iter().filter(|device| device["default"] == true).count(), 1);
    let cpu = devices.iter().find(|device| device["type"] == "cpu").unwrap();
    assert!(cpu["index"].is_u64() && cpu["name"].is_string() && cpu["id"].as_str().unwrap().contains(':'));
    assert!(cpu["precisions"].as_array().unwrap().contains(&json!("s")));
    assert!(cpu["families"].as_array().unwrap().contains(&json!("packed")));
}

#[test]
fn tune_reports_its_best_and_the_default_and_bench_times_one_of_them() {
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 3));
    let tuned = volunteer.run("tune three.json --evals 1 --json").json();
    let [result] = &tuned["results"].as_array().unwrap()[..] else { panic!("{tuned}") };
    assert!(tuned["device"]["name"].is_string());
    assert_eq!((&result["problem"], &result["evaluations"]), (&problem(32), &json!(1)));
    assert!(three_configs().contains(&config(&result["best"])));
    assert_ne!(result["default"]["family"], "simple");
    assert_timing(&result["best"], 32.0);
    assert_timing(&result["default"], 32.0);
    assert!(volunteer.path("home").join(gemmcrowd_engine::TunedTable::FILE).exists());

    let report = volunteer.run("bench --size 32 --runs 3 --format json").json();
    let [case] = &report["results"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(report["date"].is_string() && report["command"].as_str().unwrap().starts_with("gemmcrowd bench"));
    assert_eq!((&report["version"], &report["device"]), (&json!(env!("CARGO_PKG_VERSION")), &tuned["device"]));
    assert_eq!((&case["problem"], &case["library"]), (&problem(32), &json!("gemmcrowd")));
    assert!([config(&result["best"]), config(&result["default"])].contains(&config(case)));
    assert_eq!(case["samples_ms"].as_array().unwrap().len(), 3);
    assert_timing(case, 32.0);
}

#[test]
fn simulate_reports_what_it_tried_and_chose_and_repeats_from_its_seed() {
    let volunteer = Volunteer::new();
    let cache = r#"{"device_name": "Rocket 9", "kernel_name": "gemm", "tune_params_keys": ["TILE"], "cache": {
        "8": {"TILE": 8, "time": 4.0}, "16": {"TILE": 16, "time": 1.0},
        "32": {"TILE": 32, "time": 2.0}, "64": {"TILE": 64, "time": "RuntimeFailedConfig"}}}"#;
    volunteer.write("cache.json", cache);
    let simulate = || volunteer.run("simulate cache.json --evals 2,4 --repeats 3 --seed 5 --json").json();
    let report = simulate();
    assert_eq!(report, simulate());
    assert_eq!((&report["budgets"][1]["evals"], &report["budgets"][1]["mean"]), (&json!(4), &json!(1.0)));
    assert_eq!(report["runs"].as_array().unwrap().len(), 3);
    for run in report["runs"].as_array().unwrap() {
        let tried = run["tried"].as_array().unwrap();
        assert!(["8", "16", "32", "64"].iter().all(|key| tried.contains(&json!(key))));
        assert!(tried[..2].contains(&run["chosen"]["2"]));
        assert_eq!(run["chosen"]["4"], "16");
    }
}

#[test]
fn completions_name_the_commands_for_each_shell() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Volunteer::new().run(&format!("completions {shell}")).succeeds().stdout;
        assert!(script.contains("contribute") && script.contains("gentle"), "{shell}");
    }
}
