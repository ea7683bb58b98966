//! Tables for the tests' device, and seeing which kernel was chosen.

use std::{env, fs, path::PathBuf, process::Command};

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Precision, Problem, Transposes};
use gemmcrowd_engine::{TunedEntry, TunedTable, cl, describe};
use gemmcrowd_gemm::{Error, Gemm, Layout, ocl::Queue};
use gemmcrowd_kernels::{Table, defaults};
use gemmcrowd_testbed::in_child;
use serde_json::json;

use crate::{host::check_random_call, opencl};

pub(crate) fn device() -> DeviceRecord {
    describe(cl::Queue::of(&opencl::queue()).unwrap().device).unwrap()
}

pub(crate) fn cube(size: u32) -> Problem {
    Problem::new(Precision::S, [size; 3], Transposes::NN)
}

/// A Config that is no default on a CPU. Each `split_k` makes another.
pub(crate) fn tiled(split_k: u32) -> Config {
    let gpu = DeviceRecord { kind: DeviceKind::Gpu, ..device() };
    let mut config = defaults(&gpu, &cube(64)).into_iter().find(|config| config.family == "tiled").unwrap();
    config.parameters.insert("split_k".into(), split_k);
    config
}

pub(crate) fn entry(problem: Problem, config: Config) -> TunedEntry {
    TunedEntry::new(&device(), problem, config, 1.0)
}

pub(crate) fn open_text(queue: &Queue, text: &str) -> Result<Gemm, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Gemm::with_table(queue, &file)
}

pub(crate) fn open(queue: &Queue, entries: Vec<TunedEntry>) -> Gemm {
    open_text(queue, &serde_json::to_string(&TunedTable::new(entries)).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn assert_serves(gemm: &mut Gemm, queue: &Queue, size: u32, config: &Config) {
    check_random_call::<f32>(gemm, queue, &mut Rng::with_seed(3), Layout::ColumnMajor, "nn", [size as usize; 3]);
    let choice = format!("\"{}\": \"{config}\"", cube(size));
    assert!(format!("{gemm:?}").contains(&choice), "{gemm:?} lacks {choice}");
}

/// Each `tile_k` makes another program.
pub(crate) fn selectable(tile_k: u32) -> Config {
    let mut config = tiled(1);
    config.parameters.insert("tile_k".into(), tile_k);
    config
}

/// A Config that a selector may choose for a cube of 61, as it is not far behind the default. Each `item_n` makes another
/// program.
pub(crate) fn rival(item_n: u32) -> Config {
    let mut config = defaults(&device(), &cube(61)).remove(0);
    assert_ne!(config.parameters.insert("item_n".into(), item_n), Some(item_n));
    config
}

/// A table with one selector for a device, for s and nn. Around a cube of 61 each Config beats the default by far, and
/// is much slower than the one before.
pub(crate) fn table_for(device: &DeviceRecord, configs: &[Config]) -> Table {
    let member = |(config, rank)| {
        let coefficients = [100_f32.powi(rank); 16];
        json!({"kernel": config, "fills": [], "occupancy": 1, "coefficients": coefficients, "gains": "zzz", "residuals": "PPP"})
    };
    let default = defaults(device, &cube(61)).remove(0);
    let members: Vec<_> = configs.iter().chain([&default]).zip(0..).map(member).collect();
    let (gain, shapes) = (json!({"mean": 2, "least": 1, "shapes": 3}), [50, 60, 70].map(|size| [size, size, size, 1]));
    let defaults = [configs.len(); 3];
    let selector = json!({"precision": "s", "pairs": [{"trans": "nn", "gain": gain, "shapes": shapes, "defaults": defaults, "members": members}]});
    let mut table = Table::default();
    table.insert(device, &serde_json::from_value(selector).unwrap());
    table
}

/// Does `work` in a child process that has an empty home as its working folder, and returns its standard error.
pub(crate) fn in_fresh_home(set_up: impl FnOnce(&mut Command), work: impl FnOnce()) -> Option<String> {
    let home = tempfile::tempdir().unwrap();
    in_child(
        |command| set_up(command.current_dir(&home).env("GEMMCROWD_HOME", home.path()).env_remove("GEMMCROWD_TABLE")),
        work,
    )
}

/// Writes a file into the child's home.
pub(crate) fn save(name: &str, content: &impl serde::Serialize) -> PathBuf {
    let path = PathBuf::from(env::var_os("GEMMCROWD_HOME").unwrap()).join(name);
    fs::write(&path, serde_json::to_vec(content).unwrap()).unwrap();
    path
}
