//! The files that `bench` and `export` write for other tools, what `import` makes of them, and tables of shapes.

use std::{env, fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock},
    samples::{JOURNAL, problem},
    volunteer::{Ran, Volunteer},
};

const SWEEP: &str = "bench --size 48,64x48x56 --against openblas --runs 3 --format";

fn cells(line: &str, separator: char) -> Vec<&str> {
    line.split(separator).map(str::trim).collect()
}

/// By the schema that ships in Kernel Tuner.
fn t4_faults(file: &Path) -> String {
    let tools = env::var_os("GEMMCROWD_TEST_TOOLS").expect("scripts/test sets GEMMCROWD_TEST_TOOLS");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/client/t4_faults.py");
    Ran::from(Command::new(Path::new(&tools).join("bin/python")).arg(script).arg(file).output().unwrap())
        .succeeds()
        .stdout
}

#[test]
fn a_sweep_as_a_clblast_table_names_its_precision_and_lays_out_each_problem() {
    let volunteer = Volunteer::new();
    let text = volunteer.run(&format!("{SWEEP} clblast --plot direct.svg")).succeeds().stdout;
    volunteer.write("table.txt", &text);
    volunteer.run("plot table.txt --out table.svg").succeeds();
    for (figure, peer) in [("direct.svg", "OpenBLAS"), ("table.svg", "CPU BLAS")] {
        let svg = fs::read_to_string(volunteer.path(figure)).unwrap();
        assert!(svg.contains(peer) && svg.contains("gemmcrowd"), "{svg}");
    }
    assert!(text.contains("-precision 32 (single)") && text.contains("-command gemmcrowd "), "{text}");
    let table: Vec<_> = text.lines().filter(|line| line.contains(';')).map(|line| cells(line, ';')).collect();
    assert_eq!(table[0][14..], ["ms_3", "GFLOPS_3", "GBs_3", "ms_5", "GFLOPS_5", "GBs_5"]);
    assert_eq!(table[2][..9], ["64", "48", "56", "102", "111", "111", "64", "56", "64"]);
    let [time_ms, gflops] = [17, 18].map(|column| table[2][column].parse::<f64>().unwrap());
    assert!((2e-6 * 64.0 * 48.0 * 56.0 / time_ms - gflops).abs() < 0.001 + gflops / 100.0, "{text}");
}

#[test]
fn a_cold_sweep_times_the_untuned_default_and_ends_with_each_peers_shares() {
    let ran =
        Volunteer::new().run("bench --size 48,64 --batch 3 --cold --against untuned,openblas,cublaslt --runs 1 --json");
    assert!(ran.stderr.contains("Leaving out cublaslt"), "{ran:#?}");
    for peer in ["untuned", "openblas"] {
        assert!(ran.stderr.contains(&format!("ours / {peer} over 2 problems: geometric mean")), "{ran:#?}");
    }
    let results = &ran.json()["results"];
    assert_eq!((&results[1]["library"], &results[1]["config"]), (&json!("untuned"), &results[0]["config"]));
}

#[test]
fn a_sweep_as_rocsparse_json_is_a_grid_by_series_and_as_csv_a_row_for_each_case() {
    let volunteer = Volunteer::new();
    let grid = volunteer.run(&format!("{SWEEP} rocsparse")).json();
    assert_eq!(grid["xargs"], json!(["48", "64x48x56"]));
    assert_eq!(grid["yargs"][1], "precision=s,trans=nn,library=openblas");
    assert_eq!(grid["results"][2]["cmdline"], "gemmcrowd bench --size 48 --precision s --trans nn --against openblas");
    let [median, low, high] =
        [0, 1, 2].map(|index| grid["results"][3]["timing"]["flops"][index].as_str().unwrap().parse::<f64>().unwrap());
    assert!(0.0 < low && low <= median && median <= high);

    let csv = volunteer.run(&format!("{SWEEP} csv")).succeeds().stdout;
    let starts: Vec<_> = csv.lines().map(|line| cells(line, ',')[..7].join(" ")).collect();
    assert_eq!(
        starts[..3],
        ["precision m n k trans batch library", "s 48 48 48 nn 1 gemmcrowd", "s 48 48 48 nn 1 openblas"]
    );
    assert_eq!((starts.len(), volunteer.journal_files().len()), (5, 0));
}

#[test]
fn exported_measurements_are_the_journals() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/old.jsonl", JOURNAL);
    let measurements = volunteer.measurements();
    let exported = |format: &str| {
        Ran::from(volunteer.exact_command(&format!("export --format {format} --out file")).output().unwrap())
            .succeeds();
        fs::read_to_string(volunteer.path("file")).unwrap()
    };

    exported("journal");
    assert_eq!(volunteer.run("upload file --dry-run").json(), volunteer.run("upload --dry-run").json());
    let ids: Vec<_> = exported("csv").lines().skip(1).map(|line| cells(line, ',')[0].to_owned()).collect();
    assert_eq!(ids, measurements.iter().map(|measurement| measurement.id.to_string()).collect::<Vec<_>>());

    let t4: Value = serde_json::from_str(&exported("t4")).unwrap();
    assert_eq!(t4_faults(&volunteer.path("file")), "");
    volunteer.write("wrong", t4.to_string().replace("\"correct\"", "\"fine\""));
    assert!(t4_faults(&volunteer.path("wrong")).contains("fine"));
    assert_eq!(t4["results"].as_array().unwrap().len(), measurements.len());
    for (result, measurement) in t4["results"].as_array().unwrap().iter().zip(&measurements) {
        let timed = measurement.outcome.timed();
        assert_eq!(result["invalidity"] == "correct", timed.is_some());
        assert_eq!(result["times"]["runtimes"], json!(timed.map_or(&[][..], |timed| &timed.samples_ms)));
    }
    // The journal is another machine's, and this names ours.
    volunteer.run("export --format csv --device cpu --out file").fails(1, &["no such measurement"]);
}

#[test]
fn an_imported_sweep_keeps_its_medians_away_from_programs_that_do_not_know_them() {
    let volunteer = Volunteer::new();
    volunteer.write("table.txt", volunteer.run("bench --size 48 --runs 3 --format clblast").succeeds().stdout);
    let import = || volunteer.run("import table.txt --json").json()["files"][0].clone();
    let file = import();
    assert_eq!((&file["warnings"], &file["measurements"][0]["statistic"]), (&json!([]), &json!("median")));
    assert!(file["measurements"][0]["device"]["compute_units"].as_u64().unwrap() > 0, "{file}");
    assert_eq!([&file["added"], &import()["added"]], [1, 0]);
    let server = Mock::start(|_| Answer::AsUsual);
    volunteer.run(&format!("upload --include imports --yes --server {}", server.address)).succeeds();
    assert_eq!(server.bodies("PUT imports")[0]["statistic"], "median");
}

#[test]
fn our_t4_export_is_imported_without_flags() {
    let volunteer = Volunteer::new();
    volunteer.write("home/journal/old.jsonl", JOURNAL);
    Ran::from(volunteer.exact_command("export --format t4 --out t4.json").output().unwrap()).succeeds();
    let read = volunteer.run("import t4.json --json").json();
    let times: Vec<_> =
        read["files"][0]["measurements"].as_array().unwrap().iter().map(|row| &row["time_ms"]).collect();
    let mut timed = volunteer.measurements();
    timed.retain(|measurement| measurement.outcome.timed().is_some());
    assert_eq!(json!(times), json!(timed.iter().map(|it| it.outcome.time_ms()).collect::<Vec<_>>()));
    volunteer.run("import t4.json --size 64 --k 32").fails(2, &["--size", "--k"]);
}

#[test]
fn a_table_of_shapes_names_problems_and_the_flags_fill_its_gaps() {
    let volunteer = Volunteer::new();
    volunteer.write("shapes.csv", "\u{feff}layer,M,N,K,trans,batch\r\nfirst,64,8,32,tn,4\r\nsecond,16,16,16,,\r\n");
    let plan = volunteer.run("tune --shapes shapes.csv --precision d --trans nt --dry-run --json").json();
    let expected = json!([
        { "precision": "d", "m": 64, "n": 8, "k": 32, "trans": "tn", "batch": 4 },
        { "precision": "d", "m": 16, "n": 16, "k": 16, "trans": "nt" },
    ]);
    assert_eq!(plan["problems"], expected, "{plan}");
    volunteer.write("shapes.csv", "m,n,k\n64,many,32\n");
    volunteer.run("tune --shapes shapes.csv --dry-run").fails(1, &["shapes.csv", "line 2", "many"]);
}

#[test]
fn the_crowds_parameters_for_clblast_are_exported_for_a_slug_with_a_warning_against_sending_them_upstream() {
    let run: Value = serde_json::from_str(JOURNAL.lines().next().unwrap()).unwrap();
    for record in [run["run"]["device"].clone(), Value::Null] {
        let (has_record, interval) = (!record.is_null(), json!({ "median": 2.0, "low": 2.0, "high": 2.0 }));
        let best = json!({
            "match": "exact", "problem": problem(256), "family": "clblast", "revision": 1, "record": record,
            "config": { "KWID": 2, "MDIMAD": 8, "MDIMCD": 8, "NDIMBD": 8, "NDIMCD": 8, "PADA": 1, "PADB": 1,
                        "VWMD": 4, "VWND": 4, "WGD": 32 },
            "source": { "device": { "name": "Rocket 9", "slug": "rocket-9" }, "problem": problem(256),
                        "time_ms": interval, "gflops": interval, "gbs": interval, "stack": "other", "is_default": false, "evidence": "single",
                        "result_id": "00000000-0000-0000-0000-000000000000" },
        });
        let server = Mock::start(move |request| match request.route.as_str() {
            "GET best" => Answer::Json(best.clone()),
            _ => Answer::AsUsual,
        });
        let volunteer = Volunteer::new();
        let line =
            format!("export --format clblast --size 256 --device rocket-9 --out tuned --server {}", server.address);
        let ran = volunteer.run(&line).succeeds();
        assert!(ran.stdout.contains("\"XgemmDirect\"") && volunteer.path("tuned/override.c").exists(), "{ran:#?}");
        assert_eq!(volunteer.path("tuned/clblast_xgemm_direct_1_32.json").exists(), has_record);
        assert!(ran.stderr.contains(if has_record { "do not send it" } else { "only the call" }), "{ran:#?}");
    }
}
