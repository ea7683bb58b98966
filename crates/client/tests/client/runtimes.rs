//! Runtimes besides PoCL, and libraries in unusual places.

use std::{os::unix::fs::symlink, path::PathBuf, process::Command};

use gemmcrowd_testbed::{Runtime, run};
use serde_json::Value;

use crate::volunteer::{Ran, Volunteer};

fn run_on(runtime: Runtime, volunteer: &Volunteer, line: &str) -> Ran {
    runtime.select(&mut volunteer.exact_command(line)).output().unwrap().into()
}

fn check_and_search(runtime: Runtime, stack: &str) -> Value {
    let volunteer = Volunteer::new();
    let report = run_on(runtime, &volunteer, "check --json").json();
    assert!(report["checks"].as_array().unwrap().iter().all(|check| check["failure"].is_null()), "{report:#}");
    assert_eq!(report["device"]["stack"], stack);
    assert!(!report.to_string().contains(volunteer.path("").to_str().unwrap()));

    run_on(runtime, &volunteer, "tune --size 70x45x83 --evals 3 --seed 1").succeeds();
    assert!(volunteer.candidates().iter().all(|candidate| candidate.outcome.time_ms().is_some()));
    assert_eq!(volunteer.candidates().len(), 3);
    run_on(runtime, &volunteer, "bench --size 70x45x83 --config tiled --runs 1").succeeds();
    report
}

#[test]
fn intels_runtime_passes_the_check_and_is_tuned() {
    assert_eq!(check_and_search(Runtime::Intel, "intel-cpu")["clock"], "events");
}

#[test]
fn rusticl_passes_the_check_and_is_tuned() {
    check_and_search(Runtime::Rusticl, "rusticl");
}

#[test]
fn rusticl_without_a_device_is_answered_with_the_variable_to_set() {
    let volunteer = Volunteer::new();
    let mut command = volunteer.exact_command("devices");
    Runtime::Rusticl.select(&mut command).env_remove("RUSTICL_ENABLE");
    Ran::from(command.output().unwrap()).fails(1, &["no device", "RUSTICL_ENABLE=radeonsi"]);
}

/// A library of that name, from one line of C.
fn build_library(volunteer: &Volunteer, name: &str, source: &str) {
    volunteer.write("library.c", source);
    volunteer.write(name, "");
    run(Command::new("cc").args(["-shared", "-fPIC", "library.c", "-o", name]).current_dir(volunteer.path("")));
}

fn system_library(name: &str) -> PathBuf {
    run(Command::new("cc").arg(format!("-print-file-name={name}"))).trim().into()
}

#[test]
fn a_loader_without_a_platform_gives_way_to_one_with_some() {
    let volunteer = Volunteer::new();
    build_library(&volunteer, "lib/libOpenCL.so.1", "int clGetPlatformIDs() { return -1001; }");
    let mut command = volunteer.exact_command("devices --json");
    let ran = Ran::from(command.env("LD_LIBRARY_PATH", volunteer.path("lib")).output().unwrap());
    assert!(!ran.json()["devices"].as_array().unwrap().is_empty());
}

#[test]
fn homebrews_libraries_are_found_off_the_search_path() {
    let volunteer = Volunteer::new();
    // An empty file ends the search on the usual path.
    ["libopenblas.so.0", "libopenblas.so"].iter().for_each(|name| volunteer.write(&format!("lib/{name}"), ""));
    volunteer.write("brew/opt/openblas/lib/README", "");
    symlink(system_library("libopenblas.so"), volunteer.path("brew/opt/openblas/lib/libopenblas.dylib")).unwrap();
    let libraries = |prefix: &str| {
        let mut command = volunteer.command("bench --size 32 --against openblas --runs 1 --json");
        command.env("LD_LIBRARY_PATH", volunteer.path("lib")).env("HOMEBREW_PREFIX", volunteer.path(prefix));
        Ran::from(command.output().unwrap()).json()["results"].as_array().unwrap().len()
    };
    assert_eq!([libraries("nowhere"), libraries("brew")], [1, 2]);
}

#[test]
fn clblast_is_refused_at_once_where_it_lacks_halves_or_ignores_its_parameters() {
    let volunteer = Volunteer::new();
    volunteer.run("tune --family clblast --precision h --size 32").fails(1, &["cl_khr_fp16"]);

    // Only CLBlast's builds for macOS have the case for Apple's CPUs, so a stand-in plays one.
    let deaf = "int CLBlastOverrideParameters() { return 0; } int CLBlastSGemmTempBufferSize() { return 0; }";
    build_library(&volunteer, "lib/libclblast.so.1", deaf);
    let mut command = volunteer.command("tune --family clblast --size 32");
    let ran = Ran::from(command.env("LD_LIBRARY_PATH", volunteer.path("lib")).output().unwrap());
    ran.fails(1, &["ignores the parameters"]);
    assert!(volunteer.journal_files().is_empty());
}
