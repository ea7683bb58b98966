//! Batches and observations stay out of the way of the first release, and of a volunteer who has not agreed to them.

use std::fs;

use gemmcrowd_core::Kinds;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    mock::{Answer, Mock},
    samples::JOURNAL,
    volunteer::Volunteer,
};

/// A site of this release, on which the volunteer has agreed to the first consent only.
fn current_site() -> Mock {
    let mut version = json!(1);
    Mock::start(move |request| match request.route.as_str() {
        "GET site" => Answer::Json(
            json!({ "version": "0.1.0", "prize_draw": false, "kinds": Kinds::all(), "consent_version": 2 }),
        ),
        "GET volunteers" | "PATCH volunteers" => {
            version = request.body.get("agrees_to").unwrap_or(&version).clone();
            Answer::Json(
                json!({ "id": Uuid::nil(), "name": null, "has_email": false, "trusted": false, "banned": false,
                                 "registered_at": "2026-01-01T00:00:00Z", "consent_version": version }),
            )
        }
        _ => Answer::AsUsual,
    })
}

fn sent(mock: &Mock) -> String {
    Value::from(mock.bodies("PUT batches")).to_string()
}

#[test]
fn a_batch_lies_in_files_that_the_first_release_does_not_read_and_waits_for_a_site_that_knows_it() {
    let volunteer = Volunteer::new();
    let tuned = volunteer.run("tune --size 24x16x8 --batch 1,5 --evals 0 --json").json();
    let batches = [0, 1].map(|position| tuned["results"][position]["problem"].get("batch").cloned());
    assert_eq!(batches, [None, Some(json!(5))]);
    let table = |name: &str| fs::read_to_string(volunteer.path("home").join(name)).unwrap();
    assert!(table("tuned.json").contains("batch"));
    assert!(volunteer.measurements().iter().all(|measurement| measurement.problem.is_plain()));

    let first_release = Mock::start(|_| Answer::AsUsual);
    let ran = volunteer.run(&format!("upload --yes --server {}", first_release.address)).succeeds();
    assert!(sent(&first_release).contains("\"m\":24") && !sent(&first_release).contains("batch"));
    assert!(
        ran.stdout.contains("stay here") && first_release.bodies("POST volunteers")[0]["consent_version"] == 1,
        "{ran:#?}"
    );
    let export = format!("export --size 24x16x8 --batch 5 --out kernel --server {}", first_release.address);
    volunteer.run(&export).fails(1, &["earlier release"]);

    let current = current_site();
    volunteer.run(&format!("upload --yes --server {}", current.address)).succeeds();
    assert!(sent(&current).contains("\"batch\":5"));
}

#[test]
fn a_peak_is_sent_only_once_the_volunteer_has_agreed_to_more_and_yes_does_not_stand_for_that() {
    let (volunteer, site) = (Volunteer::new(), current_site());
    let mut header: Value = serde_json::from_str(JOURNAL.lines().next().unwrap()).unwrap();
    (header["run"]["format"], header["run"]["observes"]) = (json!(2), json!("peak"));
    let peak = json!({ "observation": {
        "id": Uuid::max(), "run": header["run"]["id"], "measured_at": "2026-01-01T00:00:00Z", "problem": header["run"]["problem"],
        "finding": { "kind": "peak", "gflops": 100.0, "gbs": 10.0 },
    }});
    volunteer.write("home/journal/2/peak.jsonl", format!("{header}\n{peak}\n{{\"end\":{{}}}}\n"));
    let upload = format!("upload --yes --server {}", site.address);
    volunteer.run(&upload).succeeds();
    assert!(volunteer.run(&upload).succeeds().stderr.contains("--share-more") && !sent(&site).contains("peak"));
    volunteer.run(&format!("{upload} --share-more")).succeeds();
    assert!(sent(&site).contains("peak"));
}
