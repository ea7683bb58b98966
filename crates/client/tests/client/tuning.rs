//! Campaign files, and going on from the journal.

use std::{fs, path::Path, time::UNIX_EPOCH};

use serde_json::json;

use crate::{
    samples::{campaign, sorted_configs, three_configs},
    volunteer::Volunteer,
};

#[test]
fn an_exhaustive_campaign_times_each_of_its_points_as_often_as_it_says() {
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 7));
    let tuned = volunteer.run("tune three.json --evals 100 --json").json();
    let candidates = volunteer.candidates();
    assert_eq!(tuned["results"][0]["evaluations"], 3);
    assert_eq!(sorted_configs(&candidates), three_configs());
    assert!(candidates.iter().all(|candidate| candidate.outcome.timed().unwrap().samples_ms.len() == 7));
    assert!(volunteer.measurements().iter().all(|measurement| measurement.validate().is_ok()));
}

#[test]
fn a_dry_run_shows_how_a_campaign_was_read_and_runs_nothing() {
    let volunteer = Volunteer::new();
    let toml = "name = 'two'\nseed = 7\n[[problems]]\nprecision = 'd'\nsize = '1Kx8x2'\ntrans = ['nt', 'tn']";
    volunteer.write("two.toml", toml);
    let read = volunteer.run("tune two.toml --family simple --dry-run").json();
    let problem = |trans| json!({ "precision": "d", "m": 1024, "n": 8, "k": 2, "trans": trans });
    assert_eq!(read["problems"], json!([problem("nt"), problem("tn")]));
    assert_eq!((&read["method"]["families"], &read["seed"]), (&json!(["simple"]), &json!(7)));
    assert!(volunteer.journal_files().is_empty());
}

#[test]
fn a_repeated_tune_goes_on_from_the_journal_and_repeats_no_candidate() {
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 3));
    for evaluations in [2, 1, 0] {
        let tuned = volunteer.run("tune three.json --evals 2 --seed 1 --json").json();
        assert_eq!(tuned["results"][0]["evaluations"], evaluations);
    }
    assert_eq!(sorted_configs(&volunteer.candidates()), three_configs());
}

pub(crate) fn date_before_the_machine_started(file: &Path) {
    fs::File::options().append(true).open(file).unwrap().set_modified(UNIX_EPOCH).unwrap();
}

#[test]
fn the_candidate_that_ran_when_the_machine_went_down_is_skipped() {
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 3));
    volunteer.run("tune three.json --evals 1").succeeds();
    let first = volunteer.candidates().remove(0).config;
    let mut rest = three_configs().to_vec();
    let fatal = rest.remove(usize::from(rest[0] == first));
    let file = &volunteer.journal_files()[0];
    let ending = format!("{}\n{{\"measurement\":{{\"id", json!({ "about_to_run": fatal }));
    fs::write(file, fs::read_to_string(file).unwrap().replace("{\"end\":{}}\n", &ending)).unwrap();
    date_before_the_machine_started(file);

    let ran = volunteer.run("tune three.json --evals 100").succeeds();
    assert!(ran.stderr.contains(&format!("Skipping {fatal}")), "{ran:#?}");
    assert_eq!(sorted_configs(&volunteer.candidates()), rest);
    assert_eq!(volunteer.lines("about_to_run").iter().filter(|line| **line == json!(fatal)).count(), 1);
}

#[test]
fn a_finalist_that_takes_the_machine_down_twice_is_left_out() {
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 3));
    let winner =
        |volunteer: &Volunteer| volunteer.run("tune three.json --evals 3 --json").json()["results"][0]["best"].clone();
    let (culprit, header) = (winner(&volunteer), volunteer.lines("run").remove(0));
    let broken_off =
        format!("{}\n{}\n", serde_json::json!({ "run": header }), serde_json::json!({ "about_to_run": culprit }));
    volunteer.write("home/journal/9-first.jsonl", &broken_off);
    date_before_the_machine_started(&volunteer.path("home/journal/9-first.jsonl"));
    assert!(!volunteer.run("tune three.json --evals 0").succeeds().stderr.contains("Skipping"));
    volunteer.write("home/journal/9-second.jsonl", &broken_off);
    date_before_the_machine_started(&volunteer.path("home/journal/9-second.jsonl"));
    assert_ne!(winner(&volunteer)["config"], culprit["config"]);
}

#[test]
fn a_time_that_is_too_short_still_tries_one_candidate_of_the_family_that_was_asked_for() {
    let tuned = Volunteer::new().run("tune --size 96 --family simple --time 1ms --json").json()["results"][0].take();
    assert!(tuned["evaluations"] == 1 && tuned["best"]["family"] == "simple", "{tuned}");
}
