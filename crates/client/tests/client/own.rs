//! Researchers' own kernels, with the examples that the manual points to.

use std::fs;

use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock},
    volunteer::Volunteer,
};

pub(crate) fn example(name: &str) -> String {
    fs::read_to_string(format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn with_example(name: &str, change: impl Fn(String) -> String) -> Volunteer {
    let volunteer = Volunteer::new();
    volunteer.write(&format!("mine/{name}.json"), example(&format!("{name}.json")));
    volunteer.write(&format!("mine/{name}.cl"), change(example(&format!("{name}.cl"))));
    volunteer
}

#[test]
fn a_gemmbench_kernel_has_its_local_size_tuned_and_is_sent_only_when_asked_for() {
    let volunteer = with_example("rows", |source| source);
    let tuned = volunteer.run("tune --kernel mine/rows.json --size 96 --evals 3 --json").json()["results"][0].clone();
    assert_eq!(tuned["problem"], json!({ "precision": "s", "m": 96, "n": 96, "k": 96, "trans": "tn" }));
    let (best, family) = (&tuned["best"], tuned["best"]["family"].as_str().unwrap());
    assert!(family.starts_with("own-") && tuned["evaluations"] == 3, "{tuned}");
    assert_eq!(
        [96 % best["config"]["local_x"].as_u64().unwrap(), 48 % best["config"]["local_y"].as_u64().unwrap()],
        [0, 0]
    );
    assert!(volunteer.candidates().iter().all(|measurement| measurement.outcome.time_ms().is_some()));
    assert!(!fs::read_to_string(volunteer.path("home/tuned.json")).unwrap().contains(family));

    let server = Mock::start(|_| Answer::AsUsual);
    let ran = volunteer.run(&format!("upload --yes --server {}", server.address)).succeeds();
    assert!(ran.stderr.contains("--include own"), "{ran:#?}");
    assert_eq!(server.bodies("PUT batches"), [] as [Value; 0]);
    volunteer.run("upload --include own").succeeds();
    let sent = server.bodies("PUT batches")[0].to_string();
    assert!(sent.contains(family) && !sent.contains("SGEMM_NT") && !sent.contains("rows."), "{sent}");
}

#[test]
fn macros_are_tuned_on_any_shape_and_a_kernel_that_is_wrong_on_ragged_ones_does_not_win() {
    let line = "tune --kernel mine/strips.json --size 64x32x40 --evals 2 --json";
    let best = with_example("strips", |source| source).run(line).json()["results"][0]["best"].clone();
    assert!(
        [1, 2, 4, 8].contains(&best["config"]["WIDTH"].as_u64().unwrap()) && best["kernels"][0]["kernel"] != "gemm"
    );

    let careless = with_example("strips", |source| source.replace("term < k;", "term < k / 8 * 8;"));
    let ran = careless.run(line);
    let tuned: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (&tuned["results"][0]["best"], &tuned["results"][0]["failure"]["kind"]),
        (&Value::Null, &json!("wrong_result"))
    );
    ran.fails(1, &["no candidate"]);
}

#[test]
fn a_kernel_takes_a_constant_and_a_local_buffer_and_is_told_when_their_number_is_wrong() {
    let volunteer = with_example("staged", |source| source);
    let line = "tune --kernel mine/staged.json --size 32 --evals 1";
    let tuned = volunteer.run(&format!("{line} --json")).json();
    assert!(tuned["results"][0]["best"]["family"].as_str().unwrap().starts_with("own-"), "{tuned}");

    for (arguments, given) in [(json!(["n", "a", 0, "b", "c"]), 5), (json!(["n", "a", 0, "b", "c", "local", 1]), 7)] {
        let mut descriptor: Value = serde_json::from_str(&example("staged.json")).unwrap();
        descriptor["arguments"] = arguments;
        descriptor["constraints"] = json!([]);
        descriptor["local"] = json!([8, 1]);
        volunteer.write("mine/staged.json", descriptor.to_string());
        let ran = volunteer.run(line);
        let words = format!("the kernel takes 6 arguments, and the descriptor gives {given}");
        assert!(ran.stdout.contains(&words) && !ran.stdout.contains("with :"), "{ran:#?}");
        assert_eq!(ran.stderr.contains("local_bytes"), given == 7, "{ran:#?}");
        ran.fails(1, &["no candidate"]);
    }
}

#[test]
fn a_build_error_shows_the_compilers_message_each_time_and_never_uploads_it() {
    let volunteer = with_example("rows", |source| source.replace("sums.x", "secret_name"));
    for evaluations in [2, 0] {
        let ran = volunteer.run(&format!("tune --kernel mine/rows.json --size 32 --evals {evaluations}"));
        assert!(ran.stdout.contains("undeclared identifier 'secret_name'") && ran.stdout.contains(":8:"), "{ran:#?}");
        ran.fails(1, &["no candidate"]);
    }
    let rehearsal = volunteer.run("upload --include own --dry-run").succeeds().stdout;
    assert!(rehearsal.contains("build_failed") && !rehearsal.contains("secret_name"));
}

#[test]
fn what_a_kernel_does_not_declare_is_refused_before_it_runs() {
    let volunteer = with_example("rows", |source| source);
    volunteer.run("tune --kernel mine/rows.json --size 64x32x64").fails(2, &["square"]);
    volunteer.run("tune --kernel mine/rows.json --trans nt").fails(2, &["SGEMM tn", "row-major"]);
    volunteer.run("tune --kernel mine/rows.json --size 33").fails(1, &["constraints"]);
    volunteer.run("tune --kernel mine/rows.cl").fails(1, &["pass the JSON file"]);
    volunteer.run("tune --family own-0123456789abcdef").fails(1, &["--kernel"]);
    fs::remove_file(volunteer.path("mine/rows.cl")).unwrap();
    volunteer.run("tune --kernel mine/rows.json").fails(1, &["its source", "rows.cl"]);
    assert_eq!(volunteer.journal_files().len(), 0);
}
