use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use serde_json::Value;

use super::*;
use crate::samples::{DIRECT, XGEMM, config, device};

fn gpu() -> DeviceRecord {
    device("NVIDIA Corporation", "NVIDIA T4", Some("SM7.5"))
}

fn written(device: &DeviceRecord, problem: Problem, results: &[(&str, f64)]) -> (TunerFile, Value) {
    let results: Vec<_> = results.iter().map(|(settings, time_ms)| (config(settings), *time_ms)).collect();
    let file = write(device, &problem, &results).unwrap();
    let json = serde_json::from_str(&file.text).unwrap();
    (file, json)
}

#[test]
fn a_file_holds_the_winner_and_the_slower_results_of_its_kernel() {
    let [slower, lucky, other] =
        [("SA=1", "SA=0"), ("SB=0", "SB=1"), ("GEMMK=0", "GEMMK=1")].map(|(from, to)| XGEMM.replace(from, to));
    let results = [(XGEMM, 2.0), (DIRECT, 2.5), (&other, 2.5), (&lucky, 1.9), (&slower, 3.0), (XGEMM, 4.0)];
    let (file, json) = written(&gpu(), Problem::COMMON, &results);
    let times: Vec<_> = json["results"].as_array().unwrap().iter().map(|result| &result["time"]).collect();
    assert_eq!(times, [2.0, 3.0]);
    assert_eq!(file.name, "clblast_xgemm_1_32.json");
    assert_eq!(json["results"][0]["parameters"]["PRECISION"], 32);
    assert!(json.as_object().unwrap().iter().all(|(key, value)| key == "results" || value.is_string()));
}

#[test]
fn the_lines_that_clients_look_for_come_in_their_order() {
    let (file, _) = written(&gpu(), Problem::COMMON, &[(DIRECT, 2.0)]);
    let lines: Vec<_> = file.text.lines().collect();
    assert_eq!(lines[1], r#"  "kernel_family": "xgemm_direct_1","#);
    assert_eq!(lines[5], format!(r#"  "best_parameters": "{}","#, DIRECT.replace("VWMD", "PRECISION=32 VWMD")));
}

#[test]
fn another_size_is_scaled_to_the_same_rate_and_says_so() {
    let problem = Problem { precision: Precision::Z, ..Problem::COMMON.with_size([512, 256, 512]) };
    let (_, json) = written(&gpu(), problem, &[(DIRECT, 2.0)]);
    assert_eq!((&json["arg_k"], &json["arg_beta"]), (&"256".into(), &"2.00+0.50i".into()));
    assert_eq!(json["results"][0]["time"], 0.5);
    assert_eq!(json["gemmcrowd_timed"], "the whole routine of ZGEMM 512x256x512 nn, scaled to the same rate at 256");
}

#[test]
fn a_file_says_that_it_is_not_for_upstream() {
    assert_eq!(written(&gpu(), Problem::COMMON, &[(XGEMM, 2.0)]).1["gemmcrowd_warning"], NOT_FOR_UPSTREAM);
}

#[test]
fn devices_get_the_names_that_clblast_looks_up_and_nothing_that_escapes_a_string() {
    for (device, expected) in [
        (gpu(), ["NVIDIA", "SM7.5", "NVIDIA T4"]),
        (device("Advanced Micro Devices, Inc.", "Radeon R9", Some("gfx803")), ["AMD", "Fiji", "Radeon R9"]),
        (device("QUALCOMM", "GPU", Some("Adreno(TM) 740")), ["QUALCOMM", "OpenCL C 3.0 Adreno(TM) 740", "GPU"]),
        (device("GenuineIntel", "pthread-Core i5", None), ["Intel", "", "Core i5"]),
        (device("Acme??/", "a\"}\n\\b\u{2028}", None), ["Acme  /", "", "a }  b"]),
    ] {
        let (_, json) = written(&device, Problem::COMMON, &[(XGEMM, 2.0)]);
        assert_eq!(["vendor", "architecture", "name"].map(|key| &json[format!("clblast_device_{key}")]), expected);
    }
}

#[test]
fn what_clblast_would_reject_is_not_written() {
    for results in [vec![], vec![(config("tile=4"), 1.0)], vec![(config(XGEMM), 0.0)]] {
        assert!(write(&gpu(), &Problem::COMMON, &results).is_err(), "{results:?}");
    }
}

#[test]
fn the_call_sets_every_parameter_and_selects_the_kernel() {
    let indirect = override_call(&config(XGEMM), Precision::S).unwrap();
    assert!(indirect.contains(r#""Xgemm", CLBlastPrecisionSingle, 16,"#) && indirect.contains("values[] = {0};"));
    let direct = override_call(&config(DIRECT), Precision::Z).unwrap();
    assert!(direct.contains(r#""XgemmDirect", CLBlastPrecisionComplexDouble, 10,"#));
    assert!(direct.contains("values[] = {1048576};"));
}
