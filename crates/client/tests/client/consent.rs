//! Nothing leaves without consent, and a token goes only to its own site.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    mock::{Answer, Mock, TOKEN, usual},
    samples::JOURNAL,
    server::{upload, with_journal},
    volunteer::{Ran, Volunteer},
};

#[test]
fn a_site_that_was_refused_is_not_remembered_and_is_told_of_no_device() {
    let (volunteer, server) = (with_journal(), Mock::start(|_| Answer::AsUsual));
    volunteer.run(&format!("upload --server {}", server.address)).fails(2, &["pass --yes"]);
    assert_eq!(volunteer.run("status --json").json()["server"], Value::Null);
    // An earlier release remembered it all the same.
    volunteer.write("home/server", &server.address);
    let run = |line| Ran::from(volunteer.command(line).env("GEMMCROWD_SERVER", &server.address).output().unwrap());
    assert!(run("export --size 16 --out kernel").succeeds().stderr.contains("have not joined"));
    volunteer.run("tune --size 16 --evals 0").succeeds();
    assert_eq!(server.routes(), ["GET site"]);

    upload(&volunteer, &server).succeeds();
    volunteer.run("tune --size 16 --evals 0").succeeds();
    assert_eq!(server.routes().last().unwrap(), "GET hints");
}

#[test]
fn the_environments_token_goes_only_to_the_address_that_it_names() {
    let (volunteer, [own, other]) = (with_journal(), [(); 2].map(|()| Mock::start(|_| Answer::AsUsual)));
    let upload_with = |token: &str, server: &Mock| {
        let mut command = volunteer.command(&format!("upload --server {}", server.address));
        Ran::from(command.env("GEMMCROWD_TOKEN", token).output().unwrap())
    };
    upload_with(TOKEN, &other).fails(2, &["TOKEN@ADDRESS"]);
    let token = format!("{TOKEN}@{}/", own.address);
    upload_with(&token, &other).fails(2, &["pass --yes"]);
    upload_with(&token, &own).succeeds();
    assert_eq!((other.routes(), own.tokens()), (vec!["GET site".to_owned(); 2], vec![TOKEN.to_owned(); 2]));
}

#[test]
fn a_peak_is_sent_only_once_the_volunteer_has_agreed_to_more_and_yes_does_not_stand_for_that() {
    let mut version = json!(1);
    let site = Mock::start(move |request| match request.route.as_str() {
        "GET volunteers" | "PATCH volunteers" => {
            version = request.body.get("agrees_to").unwrap_or(&version).clone();
            let mut volunteer = usual(request);
            volunteer["consent_version"] = version.clone();
            Answer::Json(volunteer)
        }
        _ => Answer::AsUsual,
    });
    let volunteer = Volunteer::new();
    let mut header: Value = serde_json::from_str(JOURNAL.lines().next().unwrap()).unwrap();
    (header["run"]["format"], header["run"]["observes"]) = (json!(2), json!("peak"));
    let peak = json!({ "observation": {
        "id": Uuid::max(), "run": header["run"]["id"], "measured_at": "2026-01-01T00:00:00Z", "problem": header["run"]["problem"],
        "finding": { "kind": "peak", "gflops": 100.0, "gbs": 10.0 },
    }});
    volunteer.write("home/journal/peak.jsonl", format!("{header}\n{peak}\n{{\"end\":{{}}}}\n"));

    upload(&volunteer, &site).succeeds();
    assert!(
        upload(&volunteer, &site).succeeds().stderr.contains("--share-more") && site.bodies("PUT batches").is_empty()
    );
    volunteer.run("upload --share-more").succeeds();
    assert_eq!(site.bodies("PUT batches")[0]["observations"][0]["finding"]["kind"], "peak");
}
