//! Drivers that hang, crash and lie, played by a layer over PoCL.

use std::{path::PathBuf, process::Command, sync::LazyLock};

use gemmcrowd_core::{Clock, Measurement};

use crate::{
    samples::{campaign, sorted_configs, three_configs},
    volunteer::{Ran, Volunteer},
};

static LAYER: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("faulty_driver.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/client/faulty_driver.c");
    assert!(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success());
    library
});

pub(crate) fn faulty_tuning(volunteer: &Volunteer, fault: &str) -> Command {
    volunteer.write("three.json", campaign(320, 2));
    let mut command = volunteer.command("tune three.json --evals 100 --json");
    command.env("OPENCL_LAYERS", &*LAYER).env("FAULT", fault);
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
        ("abort in the compiler", "crashed"),
        ("garbage", "wrong_result"),
        ("spoilt context", "launch_failed"),
        ("crash at exit", "timed"),
    ] {
        let labels: Vec<_> = candidates_under(fault).iter().map(|candidate| candidate.outcome.label()).collect();
        assert_eq!(labels, ["timed", verdict, "timed"], "{fault}");
    }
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
