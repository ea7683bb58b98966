//! How `tuned.json` chooses the kernel.

use std::{env, fs, path::PathBuf, thread};

use fastrand::Rng;
use gemmcrowd_core::{Config, Precision, Problem};
use gemmcrowd_engine::{Choices, Tables, TunedEntry, TunedTable};
use gemmcrowd_gemm::{Error, Gemm, Layout};
use gemmcrowd_kernels::defaults;
use gemmcrowd_testbed::in_child;

use crate::{
    choices::{assert_serves, cube, device, entry, open, open_text, tiled},
    host::check_random_call,
    opencl,
};

#[test]
fn the_config_of_the_nearest_tuned_problem_is_used() {
    let queue = opencl::queue();
    let mut gemm = open(&queue, vec![entry(cube(128), tiled(2)), entry(cube(48), tiled(1))]);
    assert_serves(&mut gemm, &queue, 61, &tiled(1));
    assert_serves(&mut gemm, &queue, 99, &tiled(2));
}

#[test]
fn a_small_misaligned_problem_prefers_the_winner_of_another_such() {
    let queue = opencl::queue();
    let mut gemm = open(&queue, vec![entry(cube(64), tiled(2)), entry(cube(69), tiled(1))]);
    assert_serves(&mut gemm, &queue, 61, &tiled(1));
    assert_serves(&mut gemm, &queue, 60, &tiled(2));
}

#[test]
fn a_kernel_is_compiled_once_for_all_its_sizes_and_placements() {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(2));
    let mut gemm = open(&queue, vec![entry(cube(64), tiled(2))]);
    for layout in [Layout::ColumnMajor, Layout::RowMajor].repeat(16) {
        let size = [(); 3].map(|()| rng.usize(40..100));
        check_random_call::<f32>(&mut gemm, &queue, &mut rng, layout, "nn", size);
    }
    assert!(format!("{gemm:?}").contains("programs: 1,"), "{gemm:?}");
}

#[test]
fn one_problem_is_right_wherever_its_matrices_lie() {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(2));
    let mut gemm = open(&queue, vec![entry(cube(64), tiled(2))]);
    for _ in 0..24 {
        check_random_call::<f32>(&mut gemm, &queue, &mut rng, Layout::ColumnMajor, "nn", [48; 3]);
    }
}

#[test]
fn entries_for_another_device_precision_or_a_distant_size_are_not_used() {
    let (queue, ours) = (opencl::queue(), entry(cube(96), tiled(1)));
    let entries = vec![
        TunedEntry { device: "another".into(), ..ours.clone() },
        TunedEntry { compute_units: ours.compute_units + 1, ..ours.clone() },
        TunedEntry { problem: Problem { precision: Precision::H, ..ours.problem }, ..ours.clone() },
        TunedEntry { problem: cube(1024), ..ours },
    ];
    assert_serves(&mut open(&queue, entries), &queue, 96, &defaults(&device(), &cube(96))[0]);
}

#[test]
fn a_winner_outlives_its_driver_and_one_of_the_present_driver_comes_first() {
    let queue = opencl::queue();
    let earlier = TunedEntry { driver: "earlier".into(), ..entry(cube(61), tiled(2)) };
    assert_serves(&mut open(&queue, vec![earlier.clone()]), &queue, 61, &tiled(2));
    assert_serves(&mut open(&queue, vec![earlier, entry(cube(61), tiled(1))]), &queue, 61, &tiled(1));
}

#[test]
fn entries_that_this_release_cannot_run_give_way_to_the_next_nearest() {
    let queue = opencl::queue();
    let unusable = [Config { family: "future".into(), ..tiled(2) }, Config { revision: 999, ..tiled(2) }, tiled(0)];
    let entries = unusable.map(|config| entry(cube(61), config)).into_iter().chain([entry(cube(48), tiled(1))]);
    assert_serves(&mut open(&queue, entries.collect()), &queue, 61, &tiled(1));
}

#[test]
fn the_largest_tuned_problem_serves_all_larger_ones_and_a_like_transpose_wins_a_tie() {
    let transposed = Problem { trans: "tn".parse().unwrap(), ..cube(2048) };
    let table = TunedTable::new(vec![entry(transposed, tiled(2)), entry(cube(2048), tiled(1))]);
    let choices = Choices::new(&Tables { tuned: table, ..Tables::default() }, device());
    let first_two: Vec<_> =
        choices.candidates(cube(30_000)).take(2).map(|candidate| (*candidate.config).clone()).collect();
    assert_eq!(first_two, [tiled(1), tiled(2)]);
}

#[test]
fn a_table_of_format_1_opens() {
    const TABLE: &str = r#"{"format": 1, "entries": [
        {"device": "@NAME@", "architecture": null, "compute_units": @UNITS@, "driver": "@DRIVER@",
         "problem": {"precision": "s", "m": 64, "n": 64, "k": 64, "trans": "nn"},
         "family": "tiled", "revision": 1, "config": @PARAMETERS@, "gflops": 12.5, "a later key": true}]}"#;
    let (queue, device) = (opencl::queue(), device());
    let text = TABLE
        .replace("@NAME@", &device.name)
        .replace("@UNITS@", &device.compute_units.to_string())
        .replace("@DRIVER@", &device.driver)
        .replace("@PARAMETERS@", &serde_json::to_string(&tiled(1).parameters).unwrap());
    assert_serves(&mut open_text(&queue, &text).unwrap(), &queue, 61, &tiled(1));
}

#[test]
fn a_table_of_format_2_opens() {
    const TABLE: &str = r#"{"format": 2, "entries": [
        {"device": "Rocket 9", "architecture": "SM9.0", "compute_units": 132, "driver": "580.178.04",
         "problem": {"precision": "s", "m": 192, "n": 320, "k": 192, "trans": "nn", "batch": 48},
         "family": "simple", "revision": 1, "config": {"unroll": 2}, "gflops": 12.5}]}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, TABLE).unwrap();
    let table = TunedTable::read(file.path()).unwrap();
    let batches: Vec<_> = table.entries().map(|entry| (entry.problem.batch, entry.gflops)).collect();
    assert_eq!(batches, [(48, 12.5)]);
}

#[test]
fn a_newer_damaged_or_missing_table_is_refused() {
    let queue = opencl::queue();
    let newer = open_text(&queue, r#"{"format": 3, "entries": "anything"}"#).unwrap_err();
    assert!(matches!(&newer, Error::Table(message) if message.contains("format 3 needs a newer release")), "{newer}");
    assert!(matches!(open_text(&queue, r#"{"format": 1, "entr"#), Err(Error::Table(_))));
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(Gemm::with_table(&queue, folder.path().join("none")), Err(Error::Table(_))));
}

#[test]
fn new_reads_the_table_in_gemmcrowd_home_if_there_is_one() {
    let home = tempfile::tempdir().unwrap();
    let work = || {
        let (queue, home) = (opencl::queue(), PathBuf::from(env::var_os("GEMMCROWD_HOME").unwrap()));
        assert_serves(&mut Gemm::new(&queue).unwrap(), &queue, 96, &defaults(&device(), &cube(96))[0]);
        let table = TunedTable::new(vec![entry(cube(96), tiled(1))]);
        fs::write(home.join("tuned.json"), serde_json::to_vec(&table).unwrap()).unwrap();
        assert_serves(&mut Gemm::new(&queue).unwrap(), &queue, 96, &tiled(1));
    };
    in_child(|command| _ = command.env("GEMMCROWD_HOME", home.path()), work);
}

#[test]
fn a_gemm_can_move_to_another_thread() {
    let queue = opencl::queue();
    let mut gemm = open(&queue, vec![entry(cube(48), tiled(1))]);
    thread::spawn(move || assert_serves(&mut gemm, &queue, 61, &tiled(1))).join().unwrap();
}
