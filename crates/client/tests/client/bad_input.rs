//! Each mistake gets one sentence that says what to do.

use std::fs;

use crate::{
    samples::{JOURNAL, campaign},
    volunteer::{Ran, Volunteer},
};

#[test]
fn an_unknown_device_is_answered_with_the_known_ones() {
    Volunteer::new().run("tune --device abacus").fails(2, &["no device matches \"abacus\"", "--device 0"]);
}

#[test]
fn a_size_that_does_not_fit_stops_the_command_before_any_size_runs() {
    let volunteer = Volunteer::new();
    volunteer.run("tune --size 32,1M").fails(1, &["1048576x1048576x1048576", "choose a smaller size"]);
    assert!(volunteer.journal_files().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_platform_the_client_says_how_to_get_one() {
    let volunteer = Volunteer::new();
    fs::create_dir(volunteer.path("vendors")).unwrap();
    let mut command = volunteer.command("devices");
    command.env("OCL_ICD_VENDORS", volunteer.path("vendors")).env_remove("OCL_ICD_FILENAMES");
    Ran::from(command.output().unwrap()).fails(1, &["OpenCL has no device here: "]);
}

#[test]
fn a_file_that_is_not_what_the_command_reads_is_named() {
    let volunteer = Volunteer::new();
    volunteer.write("notes.txt", "Buy milk\nand eggs\n");
    volunteer.run("upload notes.txt --dry-run").fails(1, &["no journal that can be read at notes.txt"]);
    volunteer.run("upload absent.jsonl --dry-run").fails(1, &["no journal that can be read at absent.jsonl"]);
    volunteer.run("simulate notes.txt").fails(1, &["notes.txt", "not a Kernel Tuner cache"]);
    volunteer.run("reproduce notes.txt").fails(2, &["should end in /results/"]);
}

#[test]
fn an_unknown_family_or_parameter_is_answered_with_the_known_ones() {
    let volunteer = Volunteer::new();
    volunteer.run("tune --family tilde").fails(2, &["no family \"tilde\"", "tiled"]);
    volunteer.write("typo.json", campaign(32, 3).replace("unroll", "unrol"));
    volunteer.run("tune typo.json").fails(1, &["typo.json", "no parameter \"unrol\"", "unroll"]);
}

#[test]
fn clean_deletes_nothing_until_it_is_told_yes() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/run.jsonl", JOURNAL);
    volunteer.run("clean").fails(2, &["pass --yes"]);
    for command in ["clean", "upload", "forget"] {
        volunteer.run(&format!("{command} --device cpu --yes")).fails(2, &["leave out --device"]);
    }
    assert_eq!(volunteer.measurements().len(), 2);
    volunteer.run("clean --yes").succeeds();
    assert!(volunteer.journal_files().is_empty());
}
