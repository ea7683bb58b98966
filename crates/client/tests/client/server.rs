//! Servers that are sound, unsound, absent or behind.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock, TOKEN, receipt, usual},
    samples::{JOURNAL, assignment, campaign, problem, sorted_configs, three_configs},
    volunteer::{Ran, Volunteer},
};

pub(crate) fn with_journal() -> Volunteer {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/run.jsonl", JOURNAL);
    volunteer
}

pub(crate) fn upload(volunteer: &Volunteer, server: &Mock) -> Ran {
    volunteer.run(&format!("upload --yes --server {}", server.address))
}

/// Hands out one assignment, with `key` set to `value`.
fn assigning(key: &str, value: Value) -> Mock {
    let mut assignment = assignment(key, value);
    Mock::start(move |request| match request.route.as_str() {
        "POST assignments" => Answer::Json(assignment.take()),
        _ => Answer::AsUsual,
    })
}

fn outside_its_space() -> Value {
    let mut config = json!(three_configs()[0]);
    config["config"]["unroll"] = json!(1_000_000);
    config
}

#[test]
fn contribute_tunes_its_assignment_uploads_everything_and_links_to_the_page() {
    let (volunteer, server) = (Volunteer::new(), assigning("campaign", json!("autumn")));
    let line = format!("contribute --yes --name Ada --email ada@example.org --server {}", server.address);
    let ran = volunteer.run(&line).succeeds();
    assert!(ran.stdout.contains(&format!("{}/devices/some-cpu", server.address)), "{ran:#?}");
    // This site holds no prize draw, so it gets no email.
    assert_eq!(server.bodies("POST volunteers"), [json!({ "consent_version": 2, "name": "Ada" })]);
    let sent = &server.bodies("PUT batches")[0]["measurements"];
    assert_eq!((sent, &sent[0]["campaign"]), (&json!(volunteer.measurements()), &json!("autumn")));
}

#[test]
fn contribute_ends_by_the_clock_and_sends_all_that_it_measured() {
    let server = Mock::start(|request| match request.route.as_str() {
        "POST assignments" => Answer::Json(assignment("seed", json!(1))),
        _ => Answer::AsUsual,
    });
    // This server never runs out of work.
    let until = (Utc::now() + TimeDelta::seconds(5)).format("%FT%T");
    let volunteer = Volunteer::new();
    let mut command = volunteer.command(&format!("contribute --yes --until {until} --server {}", server.address));
    Ran::from(command.env("TZ", "UTC").output().unwrap()).succeeds();
    let sent = server.bodies("PUT batches").into_iter().map(|batch| batch["measurements"].as_array().unwrap().len());
    assert!(!volunteer.measurements().is_empty() && sent.sum::<usize>() == volunteer.measurements().len());
}

#[test]
fn no_work_comes_with_its_reason_and_having_finished_is_no_error() {
    for (reason, advice) in [
        ("finished", None),
        ("paused", Some("paused")),
        ("needs_kernel", Some("--kernel")),
        ("too_large", Some("too large")),
    ] {
        let server = Mock::start(move |request| match request.route.as_str() {
            "POST assignments" => Answer::NoWork(reason),
            _ => Answer::AsUsual,
        });
        for command in ["contribute", "fetch --out work.json"] {
            let ran = Volunteer::new().run(&format!("{command} --yes --server {}", server.address));
            match advice {
                Some(advice) => ran.fails(1, &["has no work", advice]),
                None => assert!(ran.succeeds().stdout.contains("has finished all")),
            }
        }
    }
}

#[test]
fn a_records_probe_is_sent_only_with_the_consent_that_covers_the_peak() {
    let probed = r#""device":{"probed":{"compute_units":8,"gflops":512,"gbs":64,"cache_kib":512,"launch_ns":4096},"#;
    for (consent_version, is_sent) in [(1, false), (2, true)] {
        let volunteer = Volunteer::new();
        volunteer.write("home/journal/run.jsonl", JOURNAL.replace(r#""device":{"#, probed));
        let server = Mock::start(move |request| {
            let mut answer = usual(request);
            if request.route == "GET volunteers" {
                answer["consent_version"] = json!(consent_version);
            }
            Answer::Json(answer)
        });
        upload(&volunteer, &server).succeeds();
        assert_eq!(server.bodies("PUT batches")[0]["device"]["probed"].is_object(), is_sent);
    }
}

#[test]
fn status_counts_the_runs_that_the_server_lacks_and_asks_it_nothing() {
    let (volunteer, server) = (with_journal(), Mock::start(|_| Answer::AsUsual));
    let counts = || ["runs", "unsent_runs"].map(|key| volunteer.run("status --json").json()[key].take());
    assert_eq!(counts(), [1, 1]);
    upload(&volunteer, &server).succeeds();
    let asked = server.routes();
    assert_eq!((counts(), server.routes()), ([json!(1), json!(0)], asked));
}

#[test]
fn an_unsound_assignment_gets_nothing_run_and_the_volunteer_is_told_why() {
    let mut hint = outside_its_space();
    hint["share"] = json!(1.0);
    let cases = [
        ("incumbent", outside_its_space(), "not 1000000"),
        ("claims", json!([outside_its_space()]), "not 1000000"),
        ("hints", json!([{ "same_model": true, "hints": [hint] }]), "not 1000000"),
        ("problem", problem(1 << 20), "1048576x1048576x1048576"),
        ("problem", problem(12_288), "12288x12288x12288"),
        ("method", json!({ "families": ["miner"] }), "no family \"miner\""),
        ("method", json!({ "repetitions": 1_000_000 }), "repetitions is 1000000"),
    ];
    for (key, value, reason) in cases {
        let (volunteer, server) = (Volunteer::new(), assigning(key, value));
        volunteer.run(&format!("contribute --yes --server {}", server.address)).fails(1, &["nothing was run", reason]);
        assert!(volunteer.journal_files().is_empty(), "{key}");
    }
}

#[test]
fn tune_leaves_out_an_incumbent_of_an_unknown_family_and_says_so() {
    let incumbent = json!({ "family": "miner", "revision": 1, "config": {} });
    let server = Mock::start(move |request| match request.route.as_str() {
        "GET hints" => Answer::Json(json!({ "incumbent": incumbent, "claims": [], "hints": [] })),
        _ => Answer::AsUsual,
    });
    let volunteer = Volunteer::new();
    volunteer.write("three.json", campaign(32, 3));
    let ran = volunteer.run(&format!("tune three.json --evals 3 --hints --server {}", server.address)).succeeds();
    assert!(ran.stderr.contains("no family \"miner\""), "{ran:#?}");
    assert!(volunteer.lines("about_to_run").iter().all(|config| config["family"] != "miner"));
    assert_eq!(sorted_configs(&volunteer.candidates()), three_configs());
    assert_eq!(server.routes(), ["GET site", "GET hints"]);
}

#[test]
fn nothing_about_a_volunteer_is_sent_without_consent_or_in_a_dry_run() {
    let (volunteer, server) = (with_journal(), Mock::start(|_| Answer::AsUsual));
    for command in ["upload", "contribute"] {
        volunteer.run(&format!("{command} --server {}", server.address)).fails(2, &["pass --yes"]);
        assert!(volunteer.run(&format!("{command} --yes --dry-run")).succeeds().stdout.contains("Rocket 9"));
    }
    assert_eq!(server.routes(), ["GET site", "GET site"]);
}

#[test]
fn the_join_page_will_do_as_the_address_and_is_remembered() {
    let (volunteer, server) = (with_journal(), Mock::start(|_| Answer::AsUsual));
    volunteer.run(&format!("upload --yes --server {}/join", server.address)).succeeds();
    assert!(volunteer.run("whoami").succeeds().stdout.contains(TOKEN));
}

#[test]
fn what_an_unreachable_server_missed_is_sent_by_the_next_upload() {
    let mut answers = [Answer::HangUp, Answer::Busy { seconds: 3_000 }].into_iter();
    let server = Mock::start(move |request| match request.route.as_str() {
        "PUT batches" => answers.next().unwrap_or(Answer::AsUsual),
        _ => Answer::AsUsual,
    });
    let volunteer = with_journal();
    let ran = upload(&volunteer, &server);
    assert!(ran.stderr.contains("cannot reach"), "{ran:#?}");
    ran.fails(1, &["waits in the journal", "try again later"]);
    assert!(upload(&volunteer, &server).succeeds().stdout.contains("2 stored"));
}

#[test]
fn contribute_tests_the_server_before_any_work() {
    let (volunteer, server) = (Volunteer::new(), Mock::start(|_| Answer::HangUp));
    volunteer.run(&format!("contribute --yes --server {}", server.address)).fails(1, &["cannot reach"]);
    assert!(volunteer.journal_files().is_empty());
}

#[test]
fn what_a_server_says_to_try_later_is_sent_again_until_it_is_stored() {
    let mut statuses = ["try_later", "stored"].into_iter();
    let server = Mock::start(move |request| match request.route.as_str() {
        "PUT batches" => Answer::Json(receipt(request, statuses.next().unwrap())),
        _ => Answer::AsUsual,
    });
    let volunteer = with_journal();
    for fate in ["2 kept for later", "2 stored", "Nothing waits"] {
        assert!(upload(&volunteer, &server).succeeds().stdout.contains(fate), "{fate}");
    }
    let [first, second] = &server.bodies("PUT batches")[..] else { panic!("{:?}", server.routes()) };
    assert_eq!(first, second);
}

#[test]
fn a_run_at_which_the_server_fails_holds_up_no_other() {
    let server = Mock::start(|request| match request.body["device"]["name"].as_str() {
        Some("Poison") => Answer::Problem(500),
        _ => Answer::AsUsual,
    });
    let volunteer = with_journal();
    volunteer.write("home/journal/earlier.jsonl", JOURNAL.replace("Rocket 9", "Poison"));
    let said = upload(&volunteer, &server).succeeds().stdout;
    assert!(said.contains("2 stored, 2 kept for later"), "{said}");
}

#[test]
fn a_revoked_token_can_be_dropped_and_costs_no_measurement() {
    let mut registrations = 0;
    let server = Mock::start(move |request| {
        registrations += u32::from(request.route == "POST volunteers");
        let needs_token = ["GET volunteers", "PUT batches"].contains(&request.route.as_str());
        if needs_token && registrations == 1 { Answer::Problem(401) } else { Answer::AsUsual }
    });
    let volunteer = with_journal();
    upload(&volunteer, &server).fails(1, &["revoked", "gemmcrowd forget"]);
    let whoami = format!("whoami --server {}", server.address);
    volunteer.run(&whoami).fails(1, &["revoked", "gemmcrowd forget"]);
    let from_environment =
        volunteer.command(&whoami).env("GEMMCROWD_TOKEN", format!("another@{}", server.address)).output().unwrap();
    Ran::from(from_environment).fails(1, &["correct GEMMCROWD_TOKEN"]);
    volunteer.run(&format!("forget --yes --server {}", server.address)).succeeds();
    assert!(upload(&volunteer, &server).succeeds().stdout.contains("2 stored"));
}

#[test]
fn forget_drops_only_the_token_that_it_revoked() {
    let revoked =
        Mock::start(|request| if request.route == "PUT volunteers" { Answer::Problem(410) } else { Answer::AsUsual });
    let (volunteer, server) = (with_journal(), revoked);
    upload(&volunteer, &server).succeeds();
    Ran::from(
        volunteer
            .command("forget --yes")
            .env("GEMMCROWD_TOKEN", format!("another@{}", server.address))
            .output()
            .unwrap(),
    )
    .succeeds();
    assert!(volunteer.run("whoami").succeeds().stdout.contains(TOKEN));
    volunteer.run("forget --yes").succeeds();
    volunteer.run("whoami").fails(1, &["you have not joined"]);
    assert_eq!(server.bodies("DELETE volunteers").len(), 2);
}

/// Publishes one result, and returns its address.
fn publishing(mut result: Value) -> (Mock, String) {
    let (id, interval) = (uuid::Uuid::nil(), json!({ "median": 123.0, "low": 120.0, "high": 125.0 }));
    let rest = json!({
        "id": id, "device": { "name": "Rocket 9", "slug": "rocket-9" }, "driver": "1.0", "stack": "pocl", "contributor": id,
        "problem": problem(32), "purpose": "final", "final_id": id, "measured_at": "2026-01-01T00:00:00Z",
        "on_battery": false, "drifted": false, "time_ms": interval, "gflops": interval, "gbs": interval, "gain": 1e6,
        "outcome": { "status": "timed", "samples_ms": [123.0], "clock": "wall", "error": 0.1 },
    });
    result.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    let server = Mock::start(move |_| Answer::Json(result.clone()));
    let address = format!("{}/results/{id}#samples", server.address);
    (server, address)
}

#[test]
fn reproduce_holds_a_final_for_a_sound_result_and_for_no_other() {
    let (volunteer, [config, ..]) = (Volunteer::new(), three_configs());
    let (_server, address) = publishing(outside_its_space());
    volunteer.run(&format!("reproduce {address}")).fails(1, &["nothing was run", "not 1000000"]);
    assert!(volunteer.journal_files().is_empty());

    let (server, address) = publishing(json!(config));
    let ran = volunteer.run(&format!("reproduce {address}")).succeeds();
    assert!(
        ran.stdout.contains("120 to 125") && ran.stdout.contains("differ by more than a factor of 1.5"),
        "{ran:#?}"
    );
    assert!(volunteer.measurements().iter().any(|timed| timed.config == config && timed.final_id.is_some()));
    assert!(ran.stderr.contains("confirms nothing about Rocket 9"), "{ran:#?}");
    assert_eq!(server.routes(), ["GET results", "GET devices"]);
}
