use gemmcrowd_core::{
    Problem,
    import::{Scope, Statistic},
};

use super::*;
use crate::{
    clblast_tuner,
    samples::{DIRECT, XGEMM, cache, config, device, tuner_file},
};

const OLDER: &str = XGEMM.split_at("GEMMK=0 KREG=1 ".len()).1;

#[test]
fn each_kernel_has_its_own_column_major_problem() {
    let register_tiled = XGEMM.replace("GEMMK=0", "GEMMK=1");
    let file = tuner_file(&[(OLDER, 1.5), (&register_tiled, 2.0), (DIRECT, 3.0), (DIRECT, 0.0)]);
    let (import, warnings) = read(&file, &Given::default());
    assert_eq!(problems(&import), ["SGEMM 512x256x128 nt", "SGEMM 256x512x128 nn", "SGEMM 256x512x128 nn"]);
    assert_eq!((&import.results[0].config, import.results[0].time_ms), (&config(XGEMM).parameters, 1.5));
    assert_eq!(warnings, ["results whose time was rounded to zero are left out: 1"]);
}

#[test]
fn an_old_file_has_only_the_drivers_words_for_its_device() {
    let file = tuner_file(&[(XGEMM, 1.5)]);
    assert_eq!(read(&file, &flags()).0.device.model(), device("AMD", "Radeon R9", Some("gfx803")).model());
    let old = read(&file.replace("clblast_device", "unknown"), &flags()).0.device;
    assert_eq!((old.model().title(), old.compute_units), ("AMD gfx803".into(), Some(12)));
}

#[test]
fn pasting_and_quotes_around_numbers_change_nothing() {
    let file = tuner_file(&[(XGEMM, 1.5)]);
    let requoted = file.replace("\"512\"", "512").replace("\"32\"", "32").replace("1.5", "\"1.5\"");
    let requoted = requoted.replace("Radeon R9", "Radeon\u{a0}R9\\u0000");
    assert_eq!(read(&format!("My results:\n```json\n{requoted}\n```\nThanks"), &flags()), read(&file, &flags()));
}

#[test]
fn damage_is_refused_with_its_place_unless_the_file_is_of_another_kernel() {
    let file = tuner_file(&[(XGEMM, 1.5)]);
    for (damaged, expected) in [
        (file.replace("\"KWI\": 2", "\"KWI\": -2"), "results[0]: the parameter KWI is -2, not a whole number"),
        (file.replace("\"KWI\": 2,", ""), "results[0]: parameters is neither"),
        (file.replace("\"32\"", "\"64\""), "results[0]: PRECISION is single"),
        (file.replace("1.5", "-1"), "results[0]: the time -1 ms"),
        (file[..file.len() - 1].into(), "at line"),
        (format!("```\n{file}\n```\n").repeat(2), "a file of its own"),
    ] {
        assert!(refusal(&damaged, &flags()).contains(expected), "{}", refusal(&damaged, &flags()));
        assert!(matches!(reading(&damaged.replace("xgemm_1", "gemm_routine"), &flags()), Reading::Skipped(_)));
    }
}

#[test]
fn what_we_write_for_clblast_reads_back_with_its_device_and_rate() {
    let problem = Problem::COMMON.with_size([512; 3]);
    for (device, settings) in [
        (device("QUALCOMM", "QUALCOMM Adreno(TM)", Some("Adreno(TM) 740")), XGEMM),
        (device("AuthenticAMD", "pthread-znver2-AMD Ryzen 5 3600", None), DIRECT),
    ] {
        let file = clblast_tuner::write(&device, &problem, &[(config(settings), 2.0)]).unwrap();
        let (import, warnings) = read(&file.text, &Given::default());
        let result = &import.results[0];
        assert_eq!(
            (import.device.model(), import.scope, import.statistic),
            (device.model(), Scope::Routine, Statistic::Median)
        );
        assert_eq!(result.config, config(settings).parameters);
        assert_eq!(result.problem.gflops(result.time_ms), problem.gflops(2.0));
        assert!(warnings[0].contains("512x512x512"));
    }
}

#[test]
fn a_cache_of_xgemm_needs_only_k_and_counts_its_failures() {
    let file = cache("Xgemm", &format!("{OLDER} PRECISION=64").to_lowercase());
    assert_eq!(refusal(&file, &Given::default()), "the file does not give its k: pass --k");
    let (import, warnings) = read(&file, &Given { device_name: Some("t4".into()), ..flags() });
    assert_eq!(problems(&import), ["DGEMM 512x256x128 nt"]);
    assert_eq!((import.results[0].library.as_str(), &import.results[0].config), ("clblast", &config(XGEMM).parameters));
    assert_eq!(warnings, ["configurations that failed are left out: 1 of 2"]);
}

#[test]
fn a_cache_of_another_gemm_needs_its_precision_and_transposes_too() {
    let file = cache("MatMul_kernel", "tile=4");
    assert!(refusal(&file, &Given::default()).ends_with("pass --k and --precision and --trans"));
    let (import, _) = read(&file, &Given { precision: Some(Precision::H), trans: "tn".parse().ok(), ..flags() });
    assert_eq!(problems(&import), ["HGEMM 512x256x128 tn"]);
    assert_eq!(import.results[0].library, "matmul_kernel");
    assert_eq!(import.results[0].config, config("tile=4").parameters);
}

#[test]
fn a_third_number_of_the_grid_is_not_k() {
    let file = cache("XgemmDirectTN", &format!("{DIRECT} PRECISION=32")).replace("256]", "256, 64]");
    assert_eq!(problems(&read(&file, &flags()).0), ["SGEMM 256x512x128 nn"]);
    assert!(refusal(&file.replace("DirectTN", "DirectNN"), &flags()).ends_with("pass --trans"));
}

#[test]
fn caches_of_other_kernels_are_skipped() {
    for kernel in ["convolution_kernel", "XgemmBatched", "vector_add"] {
        assert!(matches!(reading(&cache(kernel, "tile=4"), &flags()), Reading::Skipped(_)), "{kernel}");
    }
}

#[test]
fn joined_files_are_not_skipped_for_the_kernel_of_the_first() {
    let file = tuner_file(&[(XGEMM, 1.5)]);
    assert!(refusal(&(file.replace("xgemm_1", "copy") + &file), &flags()).contains("a file of its own"));
}
