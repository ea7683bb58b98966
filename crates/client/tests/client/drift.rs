//! A machine whose speed changes, by a clock that the test controls.

use gemmcrowd_core::{Measurement, Purpose};
use gemmcrowd_testbed::with_scripted_clock;
use itertools::Itertools;

use crate::{
    samples::{campaign, three_configs},
    volunteer::{Ran, Volunteer},
};

fn tune(volunteer: &Volunteer, script: &str) -> Ran {
    volunteer.write("three.json", campaign(320, 4));
    let mut command = volunteer.command("tune three.json --evals 100 --json");
    Ran::from(with_scripted_clock(&mut command, script).output().unwrap()).succeeds()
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
