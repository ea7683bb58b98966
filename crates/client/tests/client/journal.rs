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
    let ran = rehearse(&JOURNAL.replace(r#""format":1"#, r#""format":3"#));
    assert!(ran.stderr.contains("format 3") && ran.stderr.contains("upgrade gemmcrowd"), "{ran:#?}");
    ran.fails(1, &["no journal that can be read"]);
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
fn a_damaged_file_costs_only_itself_and_is_named_once() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/good.jsonl", JOURNAL);
    volunteer.write("home/journal/bad.jsonl", JOURNAL.replace(r#""driver":"1.0","#, ""));
    volunteer.write("home/journal/._good.jsonl", b"\0\x05\x16\x07Mac OS X");
    volunteer.write("home/journal/imports/cut.json", r#"{"format": 1, "import": {"#);
    let ran = volunteer.run("upload --include imports --dry-run").succeeds();
    assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 2)]);
    let counts = ["missing field `driver`", "cut.json", "._good"].map(|part| ran.stderr.matches(part).count());
    assert_eq!(counts, [1, 1, 0], "{ran:#?}");
}

#[test]
fn importing_a_file_again_mends_its_damaged_copy() {
    let volunteer = Volunteer::new();
    volunteer.write("table.txt", "m;n;k;precision;ms_1\n64;64;64;32;1.5\n");
    let import = || {
        Ran::from(volunteer.exact_command("import table.txt --device-name Card --precision s").output().unwrap())
            .succeeds()
    };
    import();
    let copy = std::fs::read_dir(volunteer.path("home/journal/imports")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(copy, "{").unwrap();
    import();
    assert_eq!(volunteer.run("upload --include imports --dry-run").json()["results"][0]["time_ms"], 1.5);
}

#[test]
fn measurements_after_a_header_that_is_damaged_past_knowing_go_to_no_other_device() {
    let id = serde_json::from_str::<Value>(JOURNAL.lines().next().unwrap()).unwrap()["run"]["id"].take();
    let second = JOURNAL.replace(id.as_str().unwrap(), &uuid::Uuid::max().to_string());
    let ran = rehearse(&format!("{JOURNAL}{}", &second[3..])).succeeds();
    assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 2)]);
    assert!(ran.stderr.contains("Skipping the run"), "{ran:#?}");
}

#[test]
fn journals_that_were_joined_after_a_torn_line_keep_their_own_devices() {
    let ran = rehearse(&format!("{}{}", torn(), JOURNAL.replace("Rocket 9", "Rocket 10"))).succeeds();
    assert_eq!(batches(&ran), [("Rocket 9".to_owned(), 1), ("Rocket 10".to_owned(), 2)]);
}

#[test]
fn the_index_follows_files_that_change_or_go_and_may_be_damaged() {
    let volunteer = Volunteer::new();
    let id = serde_json::from_str::<Value>(JOURNAL.lines().next().unwrap()).unwrap()["run"]["id"].take();
    let run = |number: u128| JOURNAL.replace(id.as_str().unwrap(), &uuid::Uuid::from_u128(number).to_string());
    (0..100).for_each(|number| volunteer.write(&format!("home/journal/{number}.jsonl"), run(number)));
    let runs = || volunteer.run("status --json").json()["runs"].take();
    let index = "home/cache/journal-index-1";
    assert!(runs() == 100 && volunteer.path(index).exists());

    volunteer.write("home/journal/7.jsonl", run(7) + &run(100) + &run(101));
    std::fs::remove_file(volunteer.path("home/journal/8.jsonl")).unwrap();
    assert_eq!(runs(), 101);
    volunteer.write(index, "{");
    assert_eq!(runs(), 101);
}
