//! CLBlast as a family, and the results of other tools.

use std::fs;

use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock},
    volunteer::Volunteer,
};

const TABLE: &str = "m;n;k;layout;transA;transB;ms_1;ms_4\n256;128;64;102;111;112;0.50;0.25\n";

/// CLBlast takes long to compile, so one run shows the whole trip.
#[test]
fn clblast_is_tuned_benched_as_shipped_and_as_tuned_exported_and_read_back_as_a_hint() {
    let volunteer = Volunteer::new();
    let tuned = volunteer.run("tune --family clblast --size 128 --evals 1 --seed 1 --json").json();
    let best = &tuned["results"][0]["best"];
    assert_eq!((&best["family"], &tuned["results"][0]["default"]["family"]), (&json!("clblast"), &json!("blocked")));

    let benched = volunteer.run("bench --size 128 --against clblast --runs 2 --json").json();
    let cases: Vec<_> =
        benched["results"].as_array().unwrap().iter().map(|case| (&case["library"], &case["family"])).collect();
    assert_eq!(json!(cases), json!([["gemmcrowd", "blocked"], ["clblast-tuned", "clblast"], ["clblast", null]]));

    let call = volunteer.run("export --size 128 --format clblast --out mine").succeeds().stdout;
    assert!(
        call.contains("CLBlastOverrideParameters")
            && call == fs::read_to_string(volunteer.path("mine/override.c")).unwrap()
    );
    volunteer.run("export --size 256 --format clblast --out other").fails(1, &["not tuned"]);
    volunteer.run("export --size 128 --family clblast --out other").fails(2, &["--format clblast"]);

    let other = Volunteer::new();
    let read = other.run(&format!("import {} --json", volunteer.path("mine").display())).json();
    let files = read["files"].as_array().unwrap();
    assert_eq!((&files[0]["measurements"][0]["config"], &files[1]["status"]), (&best["config"], &json!("skipped")));
    other.run("tune --family clblast --size 128 --evals 1").succeeds();
    let first = &other.candidates()[0];
    assert_eq!((json!(first.config.parameters), first.purpose.as_str()), (best["config"].clone(), "hint"));
}

#[test]
fn an_import_asks_for_what_its_file_lacks_adds_nothing_twice_and_is_sent_only_when_asked_for() {
    let volunteer = Volunteer::new();
    volunteer.write("ann's_laptop.txt", TABLE);
    volunteer.write("torn.txt", TABLE.replace("0.50", "fast"));
    let import = |rest: &str| volunteer.run(&format!("import ann's_laptop.txt {rest}"));
    let refusal = import("");
    assert!(refusal.stdout.contains("--device-name") && refusal.stdout.contains("--precision"), "{refusal:#?}");
    refusal.fails(1, &["refused"]);

    let flags = "--device-name Mali-G52 --precision s --json";
    assert_eq!(import(&format!("{flags} --dry-run")).json()["files"][0]["added"], 2);
    let mixed = import(&format!("torn.txt {flags}"));
    let files = serde_json::from_str::<Value>(&mixed.stdout).unwrap()["files"].clone();
    assert_eq!((mixed.status, &files[0]["added"], &files[1]["status"]), (Some(1), &json!(2), &json!("refused")));
    let cublas = &files[0]["measurements"][1];
    assert_eq!(cublas["problem"], json!({ "precision": "s", "m": 256, "n": 128, "k": 64, "trans": "nt" }));
    assert_eq!(
        (&cublas["library"], &cublas["time_ms"], &cublas["gflops"]),
        (&json!("cublas"), &json!(0.25), &json!(16.777216))
    );
    assert_eq!(import(flags).json()["files"][0]["added"], 0);

    let server = Mock::start(|_| Answer::AsUsual);
    volunteer.run(&format!("upload --yes --server {}", server.address)).succeeds();
    assert_eq!(server.bodies("PUT imports").len(), 0);
    for _ in 0..2 {
        volunteer.run("upload --include imports").succeeds();
    }
    let [sent] = server.bodies("PUT imports").try_into().unwrap();
    assert!(sent["results"].as_array().unwrap().len() == 2 && !sent.to_string().contains("ann"), "{sent}");
}
