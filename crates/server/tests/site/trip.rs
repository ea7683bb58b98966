//! The whole trip through both real binaries, on PoCL.

use std::{
    path::Path,
    process::{Command, Output},
};

use gemmcrowd_testbed::with_scripted_clock;
use serde_json::{Value, json};

use crate::harness::{Site, stdout, text};

fn client(site: &Site, home: &str, arguments: &[&str]) -> Output {
    let binary = Path::new(env!("CARGO_BIN_EXE_gemmcrowd-server")).with_file_name("gemmcrowd");
    let mut command = Command::new(binary);
    command
        .env("GEMMCROWD_HOME", site.folder.path().join(home))
        .env_remove("GEMMCROWD_SERVER")
        .env_remove("GEMMCROWD_TOKEN");
    if !["upload", "forget"].contains(&arguments[0]) {
        command.args(["--device", "cpu"]);
    }
    // The other tests keep the machine busy, and a final that drifts does not rank.
    with_scripted_clock(&mut command, "steady");
    command.args(arguments).output().expect("the client is built, as `cargo test --workspace` does")
}

#[test]
fn a_volunteer_tunes_a_second_reproduces_it_from_another_machine_and_both_can_leave() {
    let site = Site::start();
    let campaign = r#"
        name = "small"
        families = "packed"
        problems = [{ size = "96x80x72", trans = "nt" }]
        parameters.packed = { vectors = 2, item_n = 6, unroll = 4 }
    "#;
    site.admin(&["campaign", "add", &site.write("small.toml", campaign)]);
    let join = ["contribute", "--server", &site.address, "--campaign", "small", "--time", "6s", "--name", "First"];

    let refused = client(&site, "first", &join);
    assert!(refused.status.code() == Some(2) && text(&refused.stderr).contains("CC0"), "{refused:?}");
    assert_eq!(site.admin(&["volunteer", "list"]).lines().count(), 1, "nothing is sent without consent");

    let report = stdout(&client(&site, "first", &[&join[..], &["--yes"]].concat()));
    assert!(report.contains("the default") && report.contains(&format!("{}/devices/", site.address)), "{report}");
    let entry = site.entry();
    assert_eq!(
        (&entry["problem"], &entry["evidence"]),
        (&json!({"precision": "s", "m": 96, "n": 80, "k": 72, "trans": "nt"}), &json!("single"))
    );
    assert!(site.page("/").contains(entry["device"]["name"].as_str().unwrap()));
    assert!(stdout(&client(&site, "first", &["upload"])).contains("Nothing waits"));
    assert!(stdout(&client(&site, "first", &["whoami"])).contains("Name:  First"));

    let result = format!("{}/results/{}", site.address, entry["result_id"].as_str().unwrap());
    let carried = site.folder.path().join("offline");
    assert!(stdout(&client(&site, "offline", &["reproduce", &result])).contains("Published"));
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
            "--server",
            &site.address,
            "--size",
            "96x80x72",
            "--trans",
            "nt",
            "--family",
            "packed",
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
