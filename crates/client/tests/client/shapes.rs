//! Shapes as people have them, the selector, and what is said of a home.

use std::fs;

use serde_json::{Value, json};

use crate::{tuning::date_before_the_machine_started, volunteer::Volunteer};

#[test]
fn a_table_of_row_major_shapes_is_read_as_the_column_major_problems_that_it_stands_for() {
    let volunteer = Volunteer::new();
    volunteer.write("layers.csv", "My layers\n\nM;N;K;trans;batch;note\n10;20;30;nt;4;first\n1;2;3000000;tt;;second\n");
    let ran = volunteer.run("tune --shapes layers.csv --layout row --precision d --dry-run").succeeds();
    assert!(ran.stderr.contains("DGEMM 20x10x30 tn"), "{ran:#?}");
    assert!(ran.stderr.contains("Columns used: M, N, K, trans, batch. Ignored: note."), "{ran:#?}");
    let expected = json!([
        { "precision": "d", "m": 20, "n": 10, "k": 30, "trans": "tn", "batch": 4 },
        { "precision": "d", "m": 2, "n": 1, "k": 3_000_000, "trans": "tt" },
    ]);
    assert_eq!(ran.json()["problems"], expected);
}

#[test]
fn row_major_blocks_of_weights_are_b_and_lie_along_k() {
    let volunteer = Volunteer::new();
    let tune = |trans| volunteer.run(&format!("tune --layout row --precision q4 --size 1x96x64 {trans} --dry-run"));
    let expected = json!([{ "precision": "q4", "m": 96, "n": 1, "k": 64, "trans": "tn" }]);
    for trans in ["", "--trans nt"] {
        assert_eq!(tune(trans).succeeds().json()["problems"], expected);
    }
    tune("--trans tn").fails(2, &["A and B change places: the blocks of q4 lie along k"]);
}

#[test]
fn a_suite_fits_a_selector_that_bench_export_and_another_home_choose_by() {
    let (volunteer, stranger) = (Volunteer::new(), Volunteer::new());
    let report = volunteer.run("tune --suite library --time 1s --json").json();
    assert!(report["selectors"][0]["members"].as_u64().unwrap() > 0, "{report}");
    assert!(
        volunteer
            .run("status")
            .succeeds()
            .stdout
            .lines()
            .any(|line| line.starts_with("Selectors") && line.ends_with(": s"))
    );

    let plan = |volunteer: &Volunteer, table: &str| -> Value {
        let mut export = volunteer.command("export --size 700x3x300 --out kernel");
        assert!(export.env("GEMMCROWD_TABLE", table).status().unwrap().success());
        serde_json::from_slice(&fs::read(volunteer.path("kernel/plan.json")).unwrap()).unwrap()
    };
    volunteer.run("export --format table --out table.json").succeeds();
    let (own, theirs) = (plan(&volunteer, ""), plan(&stranger, volunteer.path("table.json").to_str().unwrap()));
    let benched = volunteer.run("bench --size 700x3x300 --runs 1 --json").json();
    assert_eq!([&own["config"], &theirs["config"]], [&benched["results"][0]["config"]; 2]);
    volunteer.run("export --format table --precision d --out table.json").fails(2, &["serves every problem"]);
    a_second_survey_spares_a_fatal_kernel_and_mends_the_file(&volunteer);
}

/// The scripted clock gives every launch about the same time, so a default that packs A and B first is a poor one.
#[test]
fn a_programs_calls_share_one_budget_and_then_take_less_time() {
    let volunteer = Volunteer::new();
    volunteer.write("calls.tsv", "m\tn\tk\tcalls\n600\t600\t600\t1\n8\t8\t8\t2\n500\t500\t500\t900   \n8\t8\t8\t3\n");
    let mut command = volunteer.command("tune --shapes calls.tsv --total 20s --json");
    let output = gemmcrowd_testbed::with_scripted_clock(&mut command, "steady").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let (searched, program) = (report["results"].as_array().unwrap(), &report["program"]);
    assert!(searched.iter().all(|result| result["problem"]["m"] == 500), "{report}");
    assert_eq!(program["problems"], 3);
    let [before_ms, after_ms] = ["before_ms", "after_ms"].map(|name| program[name].as_f64().unwrap());
    assert!(after_ms > 906.0 * 4.0 && after_ms < before_ms, "{program}");
    // Under PoCL, tuning itself keeps at most the journal's index there.
    let cached = fs::read_dir(volunteer.path("home/cache")).unwrap().count();
    assert!(cached >= 2, "{cached} files cannot be a program and its check");
}

/// It goes on in the same home, where the programs are built.
fn a_second_survey_spares_a_fatal_kernel_and_mends_the_file(volunteer: &Volunteer) {
    let surveys = || {
        let is_survey =
            |file: &std::path::PathBuf| fs::read_to_string(file).unwrap().contains(r#""observes":"survey""#);
        volunteer.journal_files().into_iter().filter(is_survey).collect::<Vec<_>>()
    };
    let survey = surveys().remove(0);
    let lines: Vec<Value> =
        fs::read_to_string(&survey).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let fatal = &lines[1]["observation"]["finding"]["kernel"];
    let mut broken_off = lines[0].clone();
    let run = broken_off["run"].as_object_mut().unwrap();
    run.remove("observes");
    run["id"] = json!(uuid::Uuid::from_u128(1));
    run["problem"] = json!({ "precision": "s", "m": 8, "n": 8, "k": 8, "trans": "nn" });
    volunteer.write("home/journal/down.jsonl", format!("{broken_off}\n{}\n", json!({ "about_to_run": fatal })));
    date_before_the_machine_started(&volunteer.path("home/journal/down.jsonl"));

    let name = lines[0]["run"]["device"]["name"].as_str().unwrap();
    let of_another_model = fs::read_to_string(&survey).unwrap().replace(name, "Rocket 9");
    surveys().iter().for_each(|file| fs::remove_file(file).unwrap());
    volunteer.write("home/journal/other.jsonl", of_another_model);
    volunteer.write("home/selectors.json", "{");

    volunteer.run("tune --suite library --time 1s").succeeds();
    let table: Value = serde_json::from_slice(&fs::read(volunteer.path("home/selectors.json")).unwrap()).unwrap();
    assert_eq!(table["models"].as_array().unwrap().len(), 2, "{table}");
    fs::remove_file(volunteer.path("home/journal/other.jsonl")).unwrap();
    let surveyed = surveys().remove(0);
    let kernel_of = |line| serde_json::from_str::<Value>(line).unwrap()["observation"]["finding"]["kernel"].clone();
    assert!(fs::read_to_string(surveyed).unwrap().lines().map(kernel_of).all(|kernel| kernel != *fatal));
}

#[test]
fn an_export_for_a_device_that_is_not_here_names_it_and_says_that_it_is_unchecked() {
    let volunteer = Volunteer::new();
    let mut listing = volunteer.run("devices --json").json();
    let mut device = listing["devices"][0].clone();
    (device["name"], device["type"], device["default"]) = (json!("Far Away 9"), json!("gpu"), json!(true));
    listing["devices"] = json!([device]);
    volunteer.write("node.json", listing.to_string());
    volunteer.run("export --for node.json --prefix far --out kernel").succeeds();
    let plan: Value = serde_json::from_slice(&fs::read(volunteer.path("kernel/plan.json")).unwrap()).unwrap();
    assert!(
        plan["pedigree"]["device"].as_str().unwrap().ends_with("Far Away 9") && plan["pedigree"]["checked"] == false
    );
    assert!(fs::read_to_string(volunteer.path("kernel/gemm.h")).unwrap().contains("far_init"));
}

#[test]
fn a_contribution_times_the_installed_libraries_probes_the_peak_and_stamps_its_log() {
    let volunteer = Volunteer::new();
    let mut work: Value = serde_json::from_str(include_str!("format-1/work.json")).unwrap();
    // At this size, the one kernel that the work allows is far behind the default.
    work["assignments"][0]["problem"] = crate::samples::problem(192);
    volunteer.write("work.json", work.to_string());
    // CLBlast takes long to compile on a CPU, so an empty file hides it.
    ["libclblast.so.1", "libclblast.so"].iter().for_each(|name| volunteer.write(&format!("lib/{name}"), ""));
    let mut command = volunteer.exact_command("--device cpu contribute --from work.json");
    // It is only for a lock of its own.
    gemmcrowd_testbed::with_fault(&mut command, "none");
    let output = command.env("LD_LIBRARY_PATH", volunteer.path("lib")).output().unwrap();
    let ran = crate::volunteer::Ran::from(output).succeeds();
    assert!(ran.stdout.starts_with("20") && ran.stdout.contains("OpenBLAS"), "{ran:#?}");
    let observed: String = volunteer.lines("observation").iter().map(|line| format!("{line}\n")).collect();
    assert!(observed.contains(r#""kind":"peak""#), "{observed}");
    let names_the_loser = |line: &str| line.contains(r#""kind":"library""#) && line.contains(r#""family":"simple""#);
    assert!(!observed.lines().any(names_the_loser), "{observed}");
}
