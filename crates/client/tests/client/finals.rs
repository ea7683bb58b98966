//! Finals on a machine whose speed changes, or in which kernels tie or crash, by a clock that the test controls.

use std::fs;

use gemmcrowd_core::{Config, Measurement, Purpose};
use gemmcrowd_testbed::with_scripted_clock;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    samples::{campaign, three_configs},
    volunteer::{Ran, Volunteer},
};

fn try_tuning(volunteer: &Volunteer, script: &str) -> Ran {
    volunteer.write("three.json", campaign(320, 4));
    let mut command = volunteer.command("tune three.json --evals 100 --json");
    with_scripted_clock(&mut command, script).output().unwrap().into()
}

fn tune(volunteer: &Volunteer, script: &str) -> Ran {
    try_tuning(volunteer, script).succeeds()
}

fn stored_winners(volunteer: &Volunteer) -> Vec<Config> {
    let mut table: Value = serde_json::from_slice(&fs::read(volunteer.path("home/tuned.json")).unwrap()).unwrap();
    serde_json::from_value(table["entries"].take()).unwrap()
}

/// For each final in turn, whether it drifted.
fn finals(measurements: &[Measurement]) -> Vec<bool> {
    let in_finals = measurements.iter().filter_map(|it| Some((it.final_id?, it.drifted)));
    in_finals.dedup().map(|(_, drifted)| drifted).collect()
}

#[test]
fn a_steady_machine_holds_one_final_and_flags_nothing() {
    let volunteer = Volunteer::new();
    tune(&volunteer, "steady");
    assert_eq!((finals(&volunteer.measurements()), volunteer.lines("drifted").len()), (vec![false], 0));
}

#[test]
fn a_control_that_has_moved_flags_what_was_measured_since_the_last_one() {
    let volunteer = Volunteer::new();
    tune(&volunteer, "slows in a search");
    let uploaded = volunteer.run("upload --dry-run").json()["measurements"].clone();
    let uploaded: Vec<Measurement> = serde_json::from_value(uploaded).unwrap();
    let at = uploaded.iter().position(|it| it.config == three_configs()[1]).unwrap();
    assert!(uploaded[at].drifted && uploaded[at + 1].purpose == Purpose::Control);
    assert!(uploaded[at + 1..].iter().all(|later| !later.drifted));
}

#[test]
fn a_final_in_which_the_speed_changes_is_held_again() {
    let volunteer = Volunteer::new();
    let ran = tune(&volunteer, "slows in a final");
    assert!(ran.stderr.contains("held again"), "{ran:#?}");
    assert_eq!(finals(&volunteer.measurements()), [true, false]);
    assert_eq!(ran.json()["results"][0]["drifted"], false);
}

#[test]
fn a_final_in_which_the_default_crashes_ranks_nothing() {
    let volunteer = Volunteer::new();
    try_tuning(&volunteer, "default crashes").fails(1, &["ranks nothing"]);
    assert_eq!(stored_winners(&volunteer), []);
}

#[test]
fn a_stored_winner_that_later_crashes_goes() {
    let (volunteer, [_, victim, _]) = (Volunteer::new(), three_configs());
    tune(&volunteer, "victim wins");
    assert_eq!(stored_winners(&volunteer), std::slice::from_ref(&victim));
    tune(&volunteer, "victim crashes");
    let winners = stored_winners(&volunteer);
    assert!(!winners.is_empty() && !winners.contains(&victim), "{winners:?}");
}

#[test]
fn what_programs_run_so_far_is_in_the_final_so_that_a_short_search_cannot_slow_them() {
    let (volunteer, [_, victim, _]) = (Volunteer::new(), three_configs());
    tune(&volunteer, "victim wins");
    let mut command = volunteer.command("tune --size 330 --evals 0");
    Ran::from(with_scripted_clock(&mut command, "victim wins").output().unwrap()).succeeds();
    assert_eq!(stored_winners(&volunteer), [victim.clone(), victim]);
}

#[test]
fn equal_kernels_tie_and_the_first_wins() {
    let volunteer = Volunteer::new();
    let tuned = tune(&volunteer, "equal").json()["results"][0].take();
    assert_eq!(
        (&tuned["best"]["config"], tuned["ties"].as_array().unwrap().len()),
        (&json!(three_configs()[0].parameters), 2)
    );
    let said =
        Ran::from(with_scripted_clock(&mut volunteer.command("tune three.json --evals 0"), "equal").output().unwrap());
    let said = said.succeeds().stdout;
    assert!(said.contains("ties with 2 others") && said.lines().count() == 2, "{said}");
}
