//! Workers and clients that die, disks that fill, and volunteers who press Ctrl-C.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use gemmcrowd_testbed::wait_until;

use crate::{
    faults::faulty_tuning,
    mock::{Answer, Mock},
    samples::{assignment, problem, sorted_configs, three_configs},
    volunteer::{Ran, Volunteer},
};

/// A live process's parent.
fn parent(process: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    fields[1].parse().ok().filter(|_| fields[0] != "Z")
}

fn workers(client: &Child) -> Vec<u32> {
    let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    processes.filter(|&process| parent(process) == Some(client.id())).collect()
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

/// A client whose driver holds the second of three candidates in its launch, until [`release`].
fn start_tuning(volunteer: &Volunteer) -> Child {
    start_after(volunteer, "true", faulty_tuning(volunteer, "wait"))
}

/// The same for any command, from a shell that has run `prelude`.
fn start_after(volunteer: &Volunteer, prelude: &str, usual: Command) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{prelude}; exec \"$@\""), "sh"]).arg(usual.get_program()).args(usual.get_args());
    for (name, value) in usual.get_envs() {
        shell.env_remove(name).envs(value.map(|value| (name, value)));
    }
    shell.current_dir(volunteer.path("")).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let client = shell.spawn().unwrap();
    held_worker(volunteer, 0);
    client
}

/// The process that the driver has held, counting from 0.
fn held_worker(volunteer: &Volunteer, number: usize) -> u32 {
    let held = || fs::read_to_string(volunteer.path("waiting")).ok()?.lines().nth(number)?.parse().ok();
    wait_until("the driver holds a launch", || held().is_some());
    held().unwrap()
}

fn release(volunteer: &Volunteer, client: Child) -> Ran {
    volunteer.write("go", "");
    client.wait_with_output().unwrap().into()
}

fn assert_nothing_is_blamed(volunteer: &Volunteer) {
    assert_eq!(sorted_configs(&volunteer.candidates()), three_configs());
    assert!(volunteer.measurements().iter().all(|measurement| measurement.outcome.timed().is_some()));
}

#[test]
fn a_worker_that_is_ended_from_outside_is_no_candidates_fault() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    signal("KILL", held_worker(&volunteer, 0));
    signal("TERM", held_worker(&volunteer, 1));
    held_worker(&volunteer, 2);
    assert!(release(&volunteer, client).succeeds().stderr.contains("ended from outside (signal: 9"));
    assert_nothing_is_blamed(&volunteer);
}

#[test]
fn workers_that_are_ended_again_and_again_end_the_run_and_the_next_goes_on() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    (0..3).for_each(|number| signal("KILL", held_worker(&volunteer, number)));
    Ran::from(client.wait_with_output().unwrap()).fails(1, &["ended from outside", "memory"]);
    volunteer.run("tune three.json --evals 100").succeeds();
    assert_nothing_is_blamed(&volunteer);
}

#[test]
fn a_client_that_sleeps_past_a_deadline_blames_no_candidate() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    signal("STOP", client.id());
    // To the client this is what Windows makes of sleep: its clock has run on, and its worker has not.
    thread::sleep(Duration::from_secs(23));
    signal("CONT", client.id());
    thread::sleep(Duration::from_millis(200));
    release(&volunteer, client).succeeds();
    assert_nothing_is_blamed(&volunteer);
}

#[test]
fn ctrl_c_keeps_the_journal_blames_no_candidate_and_leaves_no_worker() {
    let volunteer = Volunteer::new();
    let client = start_tuning(&volunteer);
    let (workers, before) = (workers(&client), volunteer.measurements());
    assert!(!workers.is_empty() && !before.is_empty());
    signal("INT", client.id());
    Ran::from(client.wait_with_output().unwrap()).fails(1, &["interrupted", "in the journal"]);

    wait_until("the workers are gone", || workers.iter().all(|&worker| parent(worker).is_none()));
    assert_eq!((volunteer.measurements(), volunteer.lines("end").len()), (before, 1));
}

#[test]
fn ctrl_c_ends_a_contribution_normally_and_what_was_measured_is_sent() {
    let server = Mock::start(|request| match request.route.as_str() {
        "POST assignments" => Answer::Json(assignment("problem", problem(320))),
        _ => Answer::AsUsual,
    });
    let volunteer = Volunteer::new();
    let line = format!("contribute --device cpu --yes --server {}", server.address);
    let mut command = volunteer.exact_command(&line);
    gemmcrowd_testbed::with_fault(&mut command, "wait");
    let client = start_after(&volunteer, "true", command);
    signal("INT", client.id());
    let ran = Ran::from(client.wait_with_output().unwrap()).succeeds();
    assert!(ran.stdout.contains("Thank you") && !ran.stderr.contains("error"), "{ran:#?}");
    assert_eq!(server.bodies("PUT batches")[0]["measurements"], serde_json::json!(volunteer.measurements()));
}

#[test]
fn a_client_that_is_stopped_or_killed_leaves_no_worker_and_blames_no_candidate() {
    for name in ["TERM", "KILL"] {
        let volunteer = Volunteer::new();
        let mut client = start_tuning(&volunteer);
        let workers = workers(&client);
        signal(name, client.id());
        assert!(!client.wait().unwrap().success());
        wait_until("the workers are gone", || workers.iter().all(|&worker| parent(worker).is_none()));
        volunteer.run("tune three.json --evals 100").succeeds();
        assert_nothing_is_blamed(&volunteer);
    }
}

#[test]
fn a_killed_bench_leaves_no_trace() {
    let volunteer = Volunteer::new();
    let config = three_configs()[1].to_string();
    let mut command = volunteer.exact_command("bench --device cpu --size 320");
    gemmcrowd_testbed::with_fault(command.args(["--config", &config]), "wait");
    let mut bench = start_after(&volunteer, "true", command);
    bench.kill().and_then(|()| bench.wait()).unwrap();
    assert!(volunteer.journal_files().is_empty());
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let volunteer = Volunteer::new();
    let client = start_after(&volunteer, "trap '' HUP", faulty_tuning(&volunteer, "wait"));
    signal("HUP", client.id());
    release(&volunteer, client).succeeds();
    assert_nothing_is_blamed(&volunteer);
}

#[test]
fn a_full_disk_is_named_and_costs_the_measurement_in_flight() {
    let volunteer = Volunteer::new();
    let client = start_after(&volunteer, "trap '' XFSZ", faulty_tuning(&volunteer, "wait"));
    let room = fs::metadata(&volunteer.journal_files()[0]).unwrap().len() + 100;
    gemmcrowd_testbed::run(Command::new("prlimit").args([format!("--pid={}", client.id()), format!("--fsize={room}")]));
    release(&volunteer, client).fails(1, &["cannot write", "free some space"]);

    volunteer.run("tune three.json --evals 100").succeeds();
    assert_nothing_is_blamed(&volunteer);
}

#[test]
fn a_second_client_waits_for_the_device_until_the_first_is_gone() {
    let (first, second) = (Volunteer::new(), Volunteer::new());
    // Without the library that the layers preload, the two meet at the real lock.
    let mut holder = start_after(&first, "unset LD_PRELOAD", faulty_tuning(&first, "wait"));
    let mut waiter = second.exact_command("--device cpu tune --size 16 --evals 0").spawn().unwrap();
    let mut said = BufReader::new(waiter.stderr.take().unwrap()).lines();
    let (line, begun) = (said.next().unwrap().unwrap(), second.journal_files().len());
    let impatient = Ran::from(second.exact_command("--device cpu tune --size 16 --time 1s").output().unwrap());
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(line.starts_with("Waiting for another") && begun == 0, "{line}");
    impatient.fails(1, &["another gemmcrowd kept", "until the time was up"]);
    assert!(waiter.wait().unwrap().success() && !second.measurements().is_empty());
}
