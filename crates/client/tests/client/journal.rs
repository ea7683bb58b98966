//! Reading journals that are old, torn, damaged or joined.

use serde_json::{Deserializer, Value, json};

use crate::{
    samples::JOURNAL,
    volunteer::{Ran, Volunteer},
};

fn rehearse(journal: &str) -> Ran {
    let volunteer = Volunteer::new();
    volunteer.write("run.jsonl", journal);
    volunteer.run("upload run.jsonl --dry-run")
}

/// Each batch's device, and how many measurements it holds.
fn batches(ran: &Ran) -> Vec<(String, usize)> {
    let summary = |batch: Value| {
        (batch["device"]["name"].as_str().unwrap().to_owned(), batch["measurements"].as_array().unwrap().len())
    };
    Deserializer::from_str(&ran.stdout).into_iter().map(|batch| summary(batch.unwrap())).collect()
}

fn torn() -> &'static str {
    &JOURNAL[..JOURNAL.find("timed_out").unwrap()]
}

#[test]
fn a_journal_of_format_1_opens_also_after_a_trip_through_windows() {
    let batch = rehearse(JOURNAL).json();
    let [timed, failed] = &batch["measurements"].as_array().unwrap()[..] else { panic!("{batch}") };
    assert_eq!((&timed["outcome"]["samples_ms"], &timed["drifted"]), (&json!([0.5, 0.25, 0.75]), &json!(true)));
    assert_eq!((&failed["outcome"]["kind"], &failed["drifted"]), (&json!("timed_out"), &json!(false)));
    assert_eq!(rehearse(&format!("\u{feff}{}\r\n", JOURNAL.replace('\n', "\r\n"))).json(), batch);
}

#[test]
fn a_newer_format_is_refused() {
    rehearse(&JOURNAL.replace(r#""format":1"#, r#""format":2"#)).fails(1, &["format 2", "upgrade gemmcrowd"]);
}

#[test]
fn a_torn_last_line_is_all_that_is_lost() {
    for journal in [torn().to_owned(), format!("{}\0\0\0\0", torn())] {
        let ran = rehearse(&journal).succeeds();
        assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 1)]);
        assert!(!ran.stderr.contains("Skipping"), "{ran:#?}");
    }
}

#[test]
fn a_damaged_line_is_skipped_with_a_warning_even_if_it_is_the_last() {
    let damaged = JOURNAL.replace("timed_out", "tired_out");
    for journal in [&damaged, damaged.trim_end().rsplit_once('\n').unwrap().0] {
        let ran = rehearse(journal).succeeds();
        assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 1)]);
        assert!(ran.stderr.contains("Skipping line 6 of run.jsonl"), "{ran:#?}");
    }
}

#[test]
fn a_damaged_header_is_refused_with_its_cause() {
    rehearse(&JOURNAL.replace(r#""driver":"1.0","#, "")).fails(1, &["line 1 of run.jsonl", "missing field `driver`"]);
}

#[test]
fn journals_that_were_joined_after_a_torn_line_keep_their_own_devices() {
    let ran = rehearse(&format!("{}{}", torn(), JOURNAL.replace("Rocket 9", "Rocket 10"))).succeeds();
    assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 1), ("Rocket 10".to_owned(), 2)]);
}
