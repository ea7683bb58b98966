//! Figures from small files. No device is needed.

use std::fs;

use serde_json::{Value, json};

use crate::volunteer::Volunteer;

fn time(ms: f64) -> Value {
    json!({ "median": ms, "low": 0.9 * ms, "high": 1.1 * ms })
}

fn case(library: &str, precision: &str, size: u32, trans: &str, panel: Option<&str>) -> Value {
    let problem = json!({ "precision": precision, "m": size, "n": size, "k": size, "trans": trans });
    json!({ "problem": problem, "library": library, "panel": panel, "time_ms": time(2.0) })
}

fn report(results: &[Value]) -> String {
    json!({ "device": { "name": "Test <GPU>" }, "results": results }).to_string()
}

fn figure(volunteer: &Volunteer, arguments: &str, out: &str) -> String {
    let ran = volunteer.run(&format!("plot {arguments} --out {out}"));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    String::from_utf8_lossy(&fs::read(volunteer.path(out)).unwrap()).replace('\n', "")
}

#[track_caller]
fn assert_shows(svg: &str, texts: &[&str]) {
    for text in texts {
        assert!(svg.contains(&format!(">{text}<")), "no {text} in {svg}");
    }
}

#[test]
fn half_shares_a_panel_with_single_and_other_precisions_have_their_own() {
    let volunteer = Volunteer::new();
    let cases =
        ["h", "s", "z"].map(|precision| [512, 1024, 2048].map(|size| case("clblast", precision, size, "nn", None)));
    volunteer.write("a.json", report(cases.as_flattened()));
    let svg = figure(&volunteer, "a.json", "a.svg");
    assert_shows(&svg, &["HGEMM and SGEMM", "ZGEMM", "CLBlast, half", "1K", "m = n = k", "Test &lt;GPU&gt;"]);
    assert!(svg.contains("fill-opacity") && svg.contains(": 1,074 GFLOP/s"), "{svg}");
    assert!(figure(&volunteer, "a.json --metric gbs", "a.svg").contains(": 6.29 GB/s"));
}

#[test]
fn a_named_panel_of_one_size_has_transposes_for_x() {
    let volunteer = Volunteer::new();
    volunteer.write("a.json", report(&["nn", "nt"].map(|trans| case("<b>\u{1}", "s", 64, trans, Some("Layouts")))));
    assert_shows(&figure(&volunteer, "a.json", "a.svg"), &["SGEMM: Layouts", "NN", "NT", "&lt;b&gt;\u{fffd}"]);
    let pdf = figure(&volunteer, "a.json", "a.PDF");
    assert!(pdf.starts_with("%PDF") && pdf.contains("DejaVuSans") && pdf.contains("/ToUnicode"));
}

#[test]
fn tunings_and_tables_are_drawn_together() {
    let volunteer = Volunteer::new();
    let problem = &case("", "s", 64, "nn", None)["problem"];
    let tuned = json!({ "problem": problem, "best": { "time_ms": time(1.0) }, "default": { "time_ms": time(2.0) } });
    volunteer.write("tune.json", report(&[tuned]));
    let table = "\u{feff}m;n;k;ms_1\r\n64;64;64;1.00\r\n";
    volunteer.write("old.txt", table);
    volunteer.write("new.txt", table.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let svg = figure(&volunteer, "tune.json old.txt new.txt --precision s", "a.svg");
    assert_shows(&svg, &["best", "default", "CLBlast (old)", "CLBlast (new)"]);
}

#[test]
fn errors_name_the_file_and_the_place() {
    let volunteer = Volunteer::new();
    volunteer.write("table.txt", "m;n;k;ms_1\n64;64;64;1.00\n");
    volunteer.write("bad.json", report(&[case("x", "q", 64, "nn", None)]));
    volunteer.write("empty.json", report(&[]));
    volunteer.write("sweep.csv", "precision,m,n,k,time_ms\ns,64,64,64,1.0\n");
    for (line, status, message) in [
        ("plot table.txt --out a.png", 2, "must end in .pdf or .svg"),
        ("plot table.txt --out a.svg", 1, "table.txt: line 1: the table does not name its precision"),
        ("plot bad.json --out a.svg", 1, "bad.json: results[0].problem.precision"),
        ("plot sweep.csv --out a.svg", 1, "`bench --json`"),
        ("plot empty.json --out a.svg", 1, "empty.json: it holds no times"),
    ] {
        let ran = volunteer.run(line);
        assert!(ran.status == Some(status) && ran.stderr.contains(message), "{ran:?}");
    }
    assert!(!volunteer.path("a.svg").exists());
}
