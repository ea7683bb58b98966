//! The files that `bench` and `export` write for other tools.

use std::{env, fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    samples::JOURNAL,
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
    let starts: Vec<_> = csv.lines().map(|line| cells(line, ',')[..6].join(" ")).collect();
    assert_eq!(starts[..3], ["precision m n k trans library", "s 48 48 48 nn gemmcrowd", "s 48 48 48 nn openblas"]);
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
