//! A worker that dies, and a volunteer who presses Ctrl-C.

use std::{
    fs,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use gemmcrowd_core::limits;

use crate::{
    samples::{campaign, sorted_configs, three_configs},
    volunteer::{Ran, Volunteer},
};

/// Only so that a broken client cannot hang the suite.
const PATIENCE: Duration = Duration::from_secs(900);

fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(10));
    }
}

/// A live process's parent and time of birth.
fn origin(process: u32) -> Option<(u32, u64)> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    (fields[0] != "Z").then_some((fields[1].parse().ok()?, fields[19].parse().ok()?))
}

/// Oldest first, and the oldest is the one that measures.
fn workers(client: &Child) -> Vec<u32> {
    let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let mut workers: Vec<_> =
        processes.filter(|&process| origin(process).is_some_and(|(parent, _)| parent == client.id())).collect();
    workers.sort_by_cached_key(|&worker| (origin(worker), worker));
    workers
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

/// A client that has just launched the first of three candidates, which have many repetitions.
fn start_tuning(volunteer: &Volunteer) -> Child {
    volunteer.write("three.json", campaign(128, limits::SAMPLES as u32));
    let mut client = volunteer.command("tune three.json --evals 100 --json").spawn().unwrap();
    wait_until(|| {
        assert_eq!(client.try_wait().unwrap(), None);
        volunteer.lines("about_to_run").iter().any(|config| config["family"] == "simple")
    });
    client
}

#[test]
fn a_killed_worker_costs_one_candidate() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    signal("KILL", workers(&client)[0]);
    let tuned = Ran::from(client.wait_with_output().unwrap()).json();

    assert_eq!(tuned["results"][0]["best"]["family"], "simple");
    assert_eq!(sorted_configs(&volunteer.candidates()), three_configs());
    let mut labels: Vec<_> = volunteer.measurements().iter().map(|measurement| measurement.outcome.label()).collect();
    labels.retain(|&label| label != "timed");
    assert_eq!(labels, ["crashed"]);
}

#[test]
fn ctrl_c_keeps_the_journal_blames_no_candidate_and_leaves_no_worker() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    let (workers, before) = (workers(&client), volunteer.measurements());
    assert!(!workers.is_empty() && !before.is_empty());
    signal("INT", client.id());
    Ran::from(client.wait_with_output().unwrap()).fails(1, &["interrupted", "in the journal"]);

    wait_until(|| workers.iter().all(|&worker| origin(worker).is_none()));
    let after = volunteer.measurements();
    assert!(after.starts_with(&before) && after.iter().all(|measurement| measurement.outcome.timed().is_some()));
    assert_eq!(volunteer.lines("end").len(), 1);
}
