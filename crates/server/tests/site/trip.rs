//! The whole trip through both real binaries, on PoCL.

use serde_json::{Value, json};

use crate::{
    fixtures::{SLUG, final_of, gpu, square},
    harness::{Site, client, stdout, text},
};

#[test]
fn a_volunteer_tunes_a_second_reproduces_it_from_another_machine_and_both_can_leave() {
    let site = Site::start();
    let campaign = r#"
        name = "small"
        families = "simple"
        problems = [{ size = "96x80x72", trans = "nt" }]
        parameters.simple = { group_m = 1, group_n = 1, item_m = 1, item_n = 1, vector = 1, unroll = 2 }
    "#;
    site.admin(&["campaign", "add", &site.write("small.toml", campaign)]);
    let join = ["contribute", "--server", &site.address, "--campaign", "small", "--time", "6s", "--name", "First"];

    let refused = client(&site, "first", &join);
    assert!(refused.status.code() == Some(2) && text(&refused.stderr).contains("CC0"), "{refused:?}");
    assert_eq!(site.admin(&["volunteer", "list"]).lines().count(), 1, "nothing is sent without consent");

    let report = stdout(&client(&site, "first", &[&join[..], &["--yes"]].concat()));
    assert!(
        report.contains("the default") && report.contains("New to the site: this model, 1 first entry."),
        "{report}"
    );
    let page = &report[report.rfind("/machines/").unwrap()..].trim();
    assert!(site.page(page).contains("96x80x72"));
    assert!(report.contains(&format!("{}/contributors/", site.address)), "{report}");
    let entry = site.entry();
    assert_eq!(
        (&entry["problem"], &entry["evidence"]),
        (&json!({"precision": "s", "m": 96, "n": 80, "k": 72, "trans": "nt"}), &json!("single"))
    );
    assert!(site.page("/").contains(entry["device"]["name"].as_str().unwrap()));
    let uploaded = stdout(&client(&site, "first", &["upload"]));
    assert!(uploaded.contains("Nothing waits") && uploaded.trim().ends_with(page), "{uploaded}");
    assert!(stdout(&client(&site, "first", &["whoami"])).contains("Name:  First"));

    let result = format!("{}/results/{}", site.address, entry["result_id"].as_str().unwrap());
    let carried = site.folder.path().join("offline");
    for (home, effect) in [("first", "the result is your own"), ("offline", "adds your vote")] {
        let ran = client(&site, home, &["reproduce", &result]);
        assert!(stdout(&ran).contains("Published") && text(&ran.stderr).contains(effect), "{ran:?}");
    }
    assert!(
        stdout(&client(&site, "second", &["upload", carried.to_str().unwrap(), "--server", &site.address, "--yes"]))
            .contains("stored")
    );
    assert_eq!(site.entry()["evidence"], "reproduced");

    let tuned = stdout(&client(
        &site,
        "third",
        &[
            "tune",
            "--hints",
            "--server",
            &site.address,
            "--size",
            "96x80x72",
            "--trans",
            "nt",
            "--family",
            "simple",
            "--evals",
            "3",
            "--json",
        ],
    ));
    assert_eq!(serde_json::from_str::<Value>(&tuned).unwrap()["results"][0]["evaluations"], 3);
    assert_eq!(site.admin(&["volunteer", "list"]).lines().count(), 3, "tuning with hints registers nobody");

    let out = site.folder.path().join("kernel");
    let problem = ["--size", "96x80x72", "--trans", "nt", "--out", out.to_str().unwrap()];
    stdout(&client(&site, "fourth", &[&["export", "--server", &site.address][..], &problem].concat()));
    let plan: Value = serde_json::from_slice(&std::fs::read(out.join("plan.json")).unwrap()).unwrap();
    assert_eq!(plan["config"], site.entry()["config"], "the winner is fetched with no tuning");

    for home in ["first", "second"] {
        stdout(&client(&site, home, &["forget", "--results", "--yes"]));
    }
    assert_eq!(site.entries().len(), 0);
}

#[test]
fn a_contribution_times_another_models_winner_beside_its_own() {
    let (site, problem) = (Site::start(), square(48));
    site.volunteer().upload(&gpu(), &final_of(problem, 1.0, &[(1, 2.0)]));
    let campaign = "name = 'small'\nproblems = [{ size = 48 }]";
    site.admin(&["campaign", "add", &site.write("small.toml", campaign)]);
    let join = ["contribute", "--server", &site.address, "--campaign", "small", "--time", "2s", "--yes"];
    stdout(&client(&site, "home", &join));
    let transfer = site.json("/api/v1/transfers")["transfers"][0].take();
    assert!(transfer["winner_of"] == json!([SLUG]) && transfer["share"].is_number(), "{transfer}");
}
