//! Drivers that hang, crash and lie, played by a layer over PoCL.

use std::process::Command;

use gemmcrowd_core::{Clock, Measurement, Outcome};
use gemmcrowd_testbed::{Runtime, with_fault};
use serde_json::json;

use crate::{
    mock::{Answer, Mock},
    samples::{campaign, sorted_configs, three_configs},
    volunteer::{Ran, Volunteer},
};

fn run_under(volunteer: &Volunteer, fault: &str, line: &str) -> Ran {
    with_fault(&mut volunteer.command(line), fault).output().unwrap().into()
}

pub(crate) fn faulty_tuning(volunteer: &Volunteer, fault: &str) -> Command {
    volunteer.write("three.json", campaign(320, 2));
    let mut command = volunteer.command("tune three.json --evals 100 --json");
    with_fault(&mut command, fault);
    command
}

/// The three candidates, from a run that found a winner.
fn candidates_under(fault: &str) -> Vec<Measurement> {
    let volunteer = Volunteer::new();
    let tuned = Ran::from(faulty_tuning(&volunteer, fault).output().unwrap()).json();
    assert_eq!(tuned["results"][0]["best"]["family"], "simple", "{fault}");
    let mut candidates = volunteer.candidates();
    candidates.sort_by(|one, other| one.config.cmp(&other.config));
    assert_eq!(sorted_configs(&candidates), three_configs(), "{fault}");
    candidates
}

#[test]
fn a_candidate_that_hangs_crashes_or_computes_garbage_costs_that_candidate_alone() {
    for (fault, verdict) in [
        ("hang", "timed_out"),
        ("crash", "crashed"),
        ("a status of its own", "launch_failed"),
        ("compiles when a kernel is made", "build_failed"),
        ("compiles at the first launch", "timed"),
        ("too many registers", "does_not_fit"),
        ("garbage", "wrong_result"),
        ("spoilt context", "launch_failed"),
        ("crash at exit", "timed"),
    ] {
        let labels: Vec<_> = candidates_under(fault).iter().map(|candidate| candidate.outcome.label()).collect();
        assert_eq!(labels, ["timed", verdict, "timed"], "{fault}");
    }
}

#[test]
fn a_crash_is_reported_with_its_signal_and_the_drivers_reason() {
    let Outcome::Failed(failure) = candidates_under("abort in the compiler").remove(1).outcome else { panic!() };
    let lines: Vec<_> = failure.detail.lines().collect();
    assert!(
        lines[0].contains("SIGABRT") && lines[1] == "LLVM ERROR: out of registers" && lines.len() < 15,
        "{failure}"
    );
}

#[test]
fn a_driver_that_fails_before_any_kernel_is_not_said_to_lack_memory() {
    let ran = run_under(&Volunteer::new(), "crash at the first buffer", "tune --size 32 --evals 0");
    ran.fails(1, &["failed before any kernel ran", "gemmcrowd check", "SIGABRT"]);
}

#[test]
fn a_driver_that_cannot_list_its_devices_costs_that_driver_alone() {
    let volunteer = Volunteer::new();
    for runtime in [Runtime::Pocl, Runtime::Rusticl] {
        volunteer.write(&format!("vendors/{runtime:?}.icd"), runtime.library().to_str().unwrap());
    }
    for fault in ["first driver crashes", "first driver has a status of its own"] {
        let mut command = volunteer.exact_command("devices --json");
        command.env("OCL_ICD_VENDORS", volunteer.path("vendors")).env("RUSTICL_ENABLE", "llvmpipe");
        let ran = Ran::from(with_fault(&mut command, fault).output().unwrap());
        assert!(ran.stderr.contains("is left out"), "{ran:#?}");
        assert_eq!(ran.json()["devices"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn bench_falls_back_as_tune_does_and_check_reports_the_default_that_failed() {
    let volunteer = Volunteer::new();
    let benched = run_under(&volunteer, "refuses the families for CPUs", "bench --size 96 --runs 1 --json");
    assert!(benched.stderr.contains("Passing over "), "{benched:#?}");
    assert_eq!(benched.json()["results"][0]["family"], "simple");

    let checked = run_under(&volunteer, "no compiler", "check");
    assert!(checked.stdout.contains("build_failed*") && checked.stdout.contains("gave no reason"), "{checked:#?}");
    checked.fails(1, &["a default kernel fails"]);
}

#[test]
fn local_memory_is_tried_and_not_taken_on_trust_and_the_rounding_is_asked() {
    let volunteer = Volunteer::new();
    let device = |fault| run_under(&volunteer, fault, "devices --json").json()["devices"][0].clone();
    assert!(device("full at first")["usable_local_memory_bytes"].is_null());
    let gpu = device("a few bytes of local memory");
    assert_eq!([&gpu["local_memory_bytes"], &gpu["usable_local_memory_bytes"]], [49_152, 48_896]);
    assert_eq!(device("rounds toward zero")["rounds_toward_zero"], true);
}

#[test]
fn a_gpu_that_cannot_count_its_units_tells_the_server_what_it_has_measured() {
    let (volunteer, server) = (Volunteer::new(), Mock::start(|_| Answer::AsUsual));
    let mut tune = volunteer.exact_command("tune --device gpu --size 512 --evals 0 --json");
    with_fault(&mut tune, "one compute unit");
    let tuned = Ran::from(tune.output().unwrap()).json();
    assert!(tuned["results"][0]["default"]["config"]["tile_m"].as_u64() >= Some(32), "{tuned}");

    let entry = json!({
        "device": tuned["device"]["name"], "architecture": null, "compute_units": 1, "driver": tuned["device"]["driver"],
        "problem": tuned["results"][0]["problem"], "family": "tiled", "revision": 1, "config": {}, "gflops": 9000.0,
    });
    volunteer.write("home/tuned.json", json!({ "format": 1, "entries": [entry] }).to_string());
    let line = format!("fetch --device gpu --yes --count 1 --out work.json --server {}", server.address);
    run_under(&volunteer, "one compute unit", &line).succeeds();
    assert_eq!(server.bodies("POST assignments")[0]["speeds"], json!({ "s": 9000.0 }));
}

#[test]
fn a_device_with_room_for_one_process_is_tuned_without_builders() {
    let volunteer = Volunteer::new();
    Ran::from(faulty_tuning(&volunteer, "one context").output().unwrap()).succeeds();
    let labels: Vec<_> = volunteer.candidates().iter().map(|candidate| candidate.outcome.label()).collect();
    assert!(labels == ["timed"; 3] && volunteer.path("context.refused").exists(), "{labels:?}");
}

#[test]
fn a_driver_that_is_too_old_is_named_before_anything_runs() {
    let volunteer = Volunteer::new();
    Ran::from(faulty_tuning(&volunteer, "version 1.1").output().unwrap()).fails(1, &["OpenCL 1.1", "1.2 is needed"]);
    assert!(volunteer.journal_files().is_empty());
}

#[test]
fn a_timer_that_lies_gives_way_to_the_wall_clock() {
    for fault in ["timer at zero", "timer 42 times short"] {
        let clocks: Vec<_> =
            candidates_under(fault).iter().map(|candidate| candidate.outcome.timed().unwrap().clock).collect();
        assert_eq!(clocks, [Clock::Wall; 3], "{fault}");
    }
}

#[test]
fn a_driver_that_is_present_but_not_registered_is_named_with_its_remedy() {
    let volunteer = Volunteer::new();
    volunteer.write("lib/libamdocl64.so", "");
    let devices = |vendors: Option<&str>| {
        let mut command = volunteer.exact_command("devices");
        command
            .env("LD_LIBRARY_PATH", volunteer.path("lib"))
            .envs(vendors.map(|name| ("OCL_ICD_VENDORS", volunteer.path(name))));
        Ran::from(command.output().unwrap())
    };
    assert!(devices(None).succeeds().stderr.contains("lib/libamdocl64.so into /etc/OpenCL/vendors/amd.icd"));
    devices(Some("lib")).fails(1, &["no device", "driver is here", ".icd"]);
}

#[test]
fn every_device_is_worked_through_gently_and_nothing_is_drawn_without_a_terminal() {
    let volunteer = Volunteer::new();
    let mut command = volunteer.command("tune --device all --gentle --size 16 --evals 0");
    // PoCL shows the CPU once for each of its own drivers.
    let ran = Ran::from(command.env("POCL_DEVICES", "pthread basic").output().unwrap()).succeeds();
    let names: Vec<_> = volunteer.lines("run").iter().map(|run| run["device"]["name"].to_string()).collect();
    assert!(names.len() == 2 && names[0] != names[1] && ran.stdout.matches("SGEMM 16x16x16").count() == 2, "{ran:#?}");
    assert!(!ran.stderr.contains(['\r', '\x1b']));
    volunteer.run("export --device all --out kernel").fails(2, &["choose one device"]);
}
