use serde_json::json;

use super::*;
use crate::samples::{DIRECT, XGEMM, config, database, section, tuner_file};

#[test]
fn the_gemm_sections_give_an_import_for_each_device() {
    let text = database(&[
        section("copy", "Radeon R9", "COPY_VW=2", 0.5),
        section("xgemm", "Radeon R9", XGEMM, 1.5),
        section("xgemm", "Radeon VII", XGEMM, 0.75),
        section("gemm_routine", "Radeon 780M", "XGEMM_MIN_INDIRECT_SIZE=64", 9.0),
        section("xgemm_direct", "Radeon R9", DIRECT, 2.5),
    ]);
    let (imports, warnings) = read_all(text, &Given::default());
    let [first, second] = imports.try_into().unwrap();
    assert_eq!([first.device.model().title(), second.device.model().title()], ["AMD Radeon R9", "AMD Radeon VII"]);
    assert_eq!(problems(&first), ["SGEMM 1024x1024x1024 nt", "SGEMM 1024x1024x1024 nn"]);
    assert_eq!((&first.results[1].config, first.results[1].time_ms), (&config(DIRECT).parameters, 2.5));
    assert_eq!((second.results.len(), warnings), (1, vec![]));
}

#[test]
fn a_section_that_holds_a_tuners_file_gives_the_same_results_as_that_file() {
    let file = tuner_file(&[(XGEMM, 1.5)]);
    let text = database(&[serde_json::from_str(&file).unwrap()]);
    assert_eq!(read(&text, &Given::default()), read(&file, &Given::default()));
}

#[test]
fn a_faulty_section_costs_only_itself_and_is_named() {
    let mut short = section("xgemm", "Radeon VII", XGEMM, 1.0);
    short["results"][0][0] = json!("1,2");
    let sound = section("xgemm", "Radeon R9", XGEMM, 1.5);
    let text = database(&[section("xgemm", "Radeon 780M", XGEMM, 0.0), short.clone(), sound, json!(7)]);
    let (import, warnings) = read(&text, &Given::default());
    assert_eq!(import.device.name, "Radeon R9");
    assert!(warnings[0].ends_with("rounded to zero are left out: 1"), "{warnings:?}");
    assert!(warnings[1].contains("left out: 2. The first is sections[1]: results[0]: \"1,2\""), "{warnings:?}");

    assert!(refusal(&database(&[short]), &flags()).contains("each of the 16 parameter_names"));
    assert!(refusal(&text[..text.len() / 2], &flags()).contains("at line"));
}

#[test]
fn a_database_without_gemm_says_so() {
    let reason = skip_reason(&database(&[section("copy", "Radeon R9", "COPY_VW=2", 0.5)]));
    assert_eq!(reason, "CLBlast's database, but without a time of a GEMM kernel");
}
