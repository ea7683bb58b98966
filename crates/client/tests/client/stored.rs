//! What other releases and other machines have stored.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock},
    samples::JOURNAL,
    server::{upload, with_journal},
    volunteer::Volunteer,
};

const TUNE: &str = "tune --size 64x32x16 --trans nt --evals 0";

fn entries(volunteer: &Volunteer) -> Vec<Value> {
    let table: Value = serde_json::from_slice(&fs::read(volunteer.path("home/tuned.json")).unwrap()).unwrap();
    table["entries"].as_array().unwrap().clone()
}

#[test]
fn work_and_an_import_of_format_1_open() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/imports/one.json", include_str!("format-1/import.json"));
    assert_eq!(volunteer.run("upload --include imports --dry-run").json()["results"][0]["time_ms"], 1.5);
    volunteer.write("work.json", include_str!("format-1/work.json"));
    volunteer.run("contribute --from work.json").succeeds();
    assert_eq!(volunteer.candidates()[0].campaign.as_deref(), Some("first"));
}

#[test]
fn work_and_a_journal_of_format_2_open() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/2/sample.jsonl", include_str!("format-2/journal.jsonl"));
    let sent = volunteer.run("upload --dry-run").succeeds().stdout;
    for part in ["\"batch\"", "survey", "transfer", "library", "peak", "energy"] {
        assert!(sent.contains(part), "{part} is missing from {sent}");
    }
    volunteer.write("work.json", include_str!("format-2/work.json"));
    volunteer.run("contribute --from work.json").succeeds();
    assert!(fs::read_to_string(volunteer.path("home/tuned.json")).unwrap().contains("\"batch\": 3"));
}

#[test]
fn a_home_of_the_second_release_opens_whole_and_its_winners_move_into_one_file() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/run.jsonl", JOURNAL);
    volunteer.write("home/journal/2/sample.jsonl", include_str!("format-2/journal.jsonl"));
    volunteer.write("home/journal/2/imports/one.json", include_str!("format-2/import.json"));
    volunteer.write("home/tuned.json", r#"{"format": 1, "entries": []}"#);
    volunteer.write("home/tuned-2.json", include_str!("format-2/tuned-2.json"));
    let status = volunteer.run("status --json").json();
    assert_eq!([&status["runs"], &status["imports"], &status["tuned"][0]["problems"]], [7, 1, 1]);

    volunteer.run(TUNE).succeeds();
    assert_eq!((entries(&volunteer).len(), &entries(&volunteer)[0]["problem"]["batch"]), (2, &json!(3)));
    assert!(!volunteer.path("home/tuned-2.json").exists());
}

#[test]
fn what_an_earlier_release_sent_or_erased_is_not_sent_again_under_any_address() {
    let (volunteer, server) = (with_journal(), Mock::start(|_| Answer::AsUsual));
    let run = &volunteer.lines("run")[0]["id"];
    volunteer
        .write("home/servers/left/sent", format!("witness results/x\n{} 4294967295\nerased\n", run.as_str().unwrap()));
    assert!(upload(&volunteer, &server).succeeds().stdout.contains("Nothing waits"));
}

#[test]
fn tuning_keeps_the_entries_of_other_machines_and_of_later_releases() {
    let volunteer = Volunteer::new();
    volunteer.run(TUNE).succeeds();
    let mut kept = [(); 2].map(|()| entries(&volunteer)[0].clone());
    (kept[0]["device"], kept[1]["problem"]["precision"]) = (json!("Far away"), json!("later"));
    let all = [&kept[..], &entries(&volunteer)].concat();
    volunteer.write("home/tuned.json", json!({ "format": 1, "entries": all }).to_string());
    volunteer.run(TUNE).succeeds();
    assert_eq!((&entries(&volunteer)[..2], entries(&volunteer).len()), (&kept[..], 3));
    assert_eq!(fs::metadata(volunteer.path("home/tuned.json")).unwrap().permissions().mode() & 0o777, 0o644);

    volunteer.write("home/tuned.json", r#"{"format": 3, "entries": ["later"]}"#);
    assert!(volunteer.run(TUNE).succeeds().stderr.contains("newer release"));
    assert_eq!(entries(&volunteer), ["later"]);
}

#[test]
fn a_changed_default_does_not_hand_the_table_to_an_earlier_runner_up() {
    let lines: Vec<Value> = JOURNAL.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let finalist = |final_id: u128, purpose: &str, unroll: u32, time_ms: f64| {
        let mut line = lines[2].clone();
        let measurement = &mut line["measurement"];
        (measurement["final_id"], measurement["purpose"]) = (json!(uuid::Uuid::from_u128(final_id)), json!(purpose));
        (measurement["config"]["unroll"], measurement["outcome"]["samples_ms"]) = (json!(unroll), json!([time_ms]));
        line
    };
    let volunteer = Volunteer::new();
    for (run, [default, other]) in [(1, [(1, 8.0), (2, 2.0)]), (2, [(4, 1.5), (8, 1.0)])] {
        let [default, other] =
            [finalist(run, "control", default.0, default.1), finalist(run, "final", other.0, other.1)];
        volunteer.write(&format!("home/journal/{run}.jsonl"), format!("{}\n{default}\n{other}\n", lines[0]));
    }
    volunteer.run(TUNE).succeeds();
    let entry = entries(&volunteer).into_iter().find(|entry| entry["device"] == "Rocket 9").unwrap();
    assert_eq!(entry["config"]["unroll"], 8);
}
