//! Workers and clients that die, disks that fill, and volunteers who press Ctrl-C.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use gemmcrowd_core::limits;
use serde_json::json;

use crate::{
    faults::faulty_tuning,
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
    start_tuning_after(volunteer, "true")
}

/// The same, from a shell that has run `prelude`.
fn start_tuning_after(volunteer: &Volunteer, prelude: &str) -> Child {
    volunteer.write("three.json", campaign(128, limits::SAMPLES as u32));
    let (usual, mut shell) = (volunteer.command("tune three.json --evals 100 --json"), Command::new("sh"));
    shell.args(["-c", &format!("{prelude}; exec \"$@\""), "sh"]).arg(usual.get_program()).args(usual.get_args());
    for (name, value) in usual.get_envs() {
        shell.env_remove(name).envs(value.map(|value| (name, value)));
    }
    shell.current_dir(volunteer.path("")).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut client = shell.spawn().unwrap();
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

    assert!(workers.iter().all(|worker| !fs::exists(format!("/proc/{worker}")).unwrap()), "not even as a zombie");
    let after = volunteer.measurements();
    assert!(after.starts_with(&before) && after.iter().all(|measurement| measurement.outcome.timed().is_some()));
    assert_eq!(volunteer.lines("end").len(), 1);
}

#[test]
fn a_client_that_is_stopped_or_killed_while_its_driver_hangs_leaves_no_worker_and_the_next_run_goes_on() {
    for (name, tried) in [("TERM", 3), ("KILL", 2)] {
        let volunteer = Volunteer::new();
        let mut client = faulty_tuning(&volunteer, "hang").spawn().unwrap();
        wait_until(|| {
            volunteer.lines("about_to_run").last().is_some_and(|config| *config == json!(three_configs()[1]))
        });
        let (workers, before) = (workers(&client), volunteer.measurements());
        signal(name, client.id());
        assert!(!client.wait().unwrap().success());
        wait_until(|| workers.iter().all(|&worker| origin(worker).is_none()));

        // After a kill, the candidate may have taken the machine down.
        let again = volunteer.run("tune three.json --evals 100").succeeds();
        assert_eq!((volunteer.candidates().len(), again.stderr.contains("Skipping simple")), (tried, name == "KILL"));
        assert!(volunteer.measurements().starts_with(&before));
    }
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let volunteer = Volunteer::new();
    let client = start_tuning_after(&volunteer, "trap '' HUP");
    signal("HUP", client.id());
    Ran::from(client.wait_with_output().unwrap()).succeeds();
    assert_eq!(sorted_configs(&volunteer.candidates()), three_configs());
}

#[test]
fn a_full_disk_is_named_and_costs_the_measurement_in_flight() {
    let volunteer = Volunteer::new();
    let client = start_tuning_after(&volunteer, "trap '' XFSZ");
    // The next measurement's samples alone are longer than this.
    let room = fs::metadata(&volunteer.journal_files()[0]).unwrap().len() + 500;
    assert!(
        Command::new("prlimit")
            .args([format!("--pid={}", client.id()), format!("--fsize={room}")])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(client.wait_with_output().unwrap()).fails(1, &["cannot write", "free some space"]);

    let before = volunteer.measurements();
    volunteer.run("tune three.json --evals 100").succeeds();
    assert!(volunteer.candidates().len() >= 2 && volunteer.measurements().starts_with(&before));
}

#[test]
fn a_second_client_waits_for_the_device_until_the_first_is_gone() {
    let (first, second) = (Volunteer::new(), Volunteer::new());
    let mut holder = faulty_tuning(&first, "hang").spawn().unwrap();
    wait_until(|| !first.journal_files().is_empty());
    signal("STOP", holder.id());
    let mut waiter = second.command("tune --size 16 --evals 0").spawn().unwrap();
    let mut said = BufReader::new(waiter.stderr.take().unwrap()).lines();
    let (line, begun) = (said.next().unwrap().unwrap(), second.journal_files().len());
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(line.starts_with("Waiting for another") && begun == 0, "{line}");
    assert!(waiter.wait().unwrap().success() && !second.measurements().is_empty());
}
