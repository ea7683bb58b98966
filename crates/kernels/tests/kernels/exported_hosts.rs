//! Compiles and runs what an export holds, on PoCL.

use std::{env, fs, path::Path, process::Command};

use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Call, Export, Family, Recipe};
use gemmcrowd_testbed::{Runtime, run};
use tempfile::TempDir;

use crate::{
    devices::{self, cpu, default, nvidia, problem},
    exporting::plain,
};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// A Config with what it was drawn for.
struct Sample {
    config: Config,
    problem: Problem,
    device: DeviceRecord,
}

impl Sample {
    fn export(&self) -> Export<'_> {
        plain(&self.config, &self.problem, &self.device)
    }

    fn folder(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        write(&self.export(), folder.path());
        folder
    }
}

fn write(export: &Export, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for file in export.files().unwrap() {
        fs::write(folder.join(file.name), file.text).unwrap();
    }
}

/// Builds a C program beside the exports that it includes, and runs it.
fn assert_host_is_right(folder: &TempDir, source: &str) {
    fs::write(folder.path().join("host.c"), source).unwrap();
    fs::write(folder.path().join("setup.h"), include_str!("setup.h")).unwrap();
    let arguments = ["-std=c99", "-O1", "host.c", "-o", "host", "-lOpenCL"];
    run(Command::new("cc").args(STRICT).args(arguments).current_dir(folder));
    let mut host = Command::new(folder.path().join("host"));
    assert_eq!(run(Runtime::Pocl.select(&mut host).current_dir(folder)), "right\n");
}

fn check_syntax(sample: &Sample) {
    let folder = sample.folder();
    fs::write(folder.path().join("user"), "#include \"gemm.h\"\n#include \"gemm.h\"\n").unwrap();
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let arguments = [standard, "-fsyntax-only", "-x", language, "user"];
        run(Command::new(compiler).args(STRICT).args(arguments).current_dir(&folder));
    }
}

fn check_example(sample: &Sample) {
    let mut python = Command::new(env::var_os("GEMMCROWD_TEST_PYTHON").unwrap_or("python3".into()));
    Runtime::Pocl.select(&mut python).env("PYOPENCL_NO_CACHE", "1").env_remove("PYOPENCL_CTX");
    let folder = sample.folder();
    let report = run(python.arg(folder.path().join("example.py")));
    assert!(report.ends_with(", right\n"), "{report}");
}

/// Of a family's Configs, one that launches the most kernels. The sizes are odd and k is long, so that
/// operands are copied and k is split.
fn busiest(family: &Family, precision: Precision, trans: &str, batch: u32) -> Option<Sample> {
    let problem = problem(precision, [125, 61, 701], trans).with_batch(batch).in_whole_blocks();
    let mut suited = devices::usual().into_iter().filter(|device| family.suits(device, &problem));
    suited.find_map(|device| {
        let config = family.samples(&device, &problem, 1).into_iter().next()?;
        Some(Sample { config, problem, device })
    })
}

/// But for `dequant`, which takes only blocks.
fn each_portable_family(precision: Precision, trans: &str, batch: u32, check: impl Fn(&Sample)) {
    for family in Family::portable().filter(|family| family.name != "dequant") {
        let (precision, trans) = if family.name == "dot" { (Precision::D, "tn") } else { (precision, trans) };
        let sample = busiest(family, precision, trans, batch);
        check(&sample.unwrap_or_else(|| panic!("{} suits none of the usual devices", family.name)));
    }
}

#[test]
fn samples_reach_the_helper_kernels() {
    let Sample { config, problem, device } = busiest(Family::named("tiled").unwrap(), Precision::S, "nn", 1).unwrap();
    let launches = Recipe::of(&config, &problem, &device).unwrap().schedule(&Call::tightly_packed(&problem)).launches;
    let kernels: Vec<_> = launches.into_iter().map(|launch| launch.kernel).collect();
    assert_eq!(kernels, ["realign", "transpose", "gemm", "reduce"]);
}

#[test]
fn the_header_runs_every_portable_family_on_other_sizes_and_on_batches() {
    let check = |sample: &Sample| assert_host_is_right(&sample.folder(), include_str!("host.c"));
    each_portable_family(Precision::S, "nt", 1, check);
    each_portable_family(Precision::Z, "cn", 3, check);
}

#[test]
fn the_header_runs_quantized_weights_and_counts_their_bytes() {
    for (family, precision) in [("tiled", Precision::Q8), ("blocked", Precision::Q4), ("dequant", Precision::Q4)] {
        let sample = busiest(Family::named(family).unwrap(), precision, "tn", 1).unwrap();
        assert_host_is_right(&sample.folder(), include_str!("quantized_export.c"));
    }
}

#[test]
fn the_example_runs_the_plan_of_every_portable_family() {
    each_portable_family(Precision::Z, "cn", 3, check_example);
    each_portable_family(Precision::H, "tt", 1, check_example);
}

#[test]
fn the_example_runs_bfloat16_and_every_type_of_weights() {
    for precision in Precision::ALL.into_iter().filter(|precision| !precision.is_blas()) {
        check_example(&busiest(Family::named("tiled").unwrap(), precision, "tn", 2).unwrap());
    }
    check_example(&busiest(Family::named("dequant").unwrap(), Precision::Q4, "tt", 2).unwrap());
}

#[test]
fn the_header_of_every_family_and_precision_compiles_as_c_and_as_cpp() {
    for family in Family::ALL {
        let samples: Vec<_> =
            Precision::ALL.into_iter().filter_map(|precision| busiest(family, precision, "tn", 1)).collect();
        assert!(!samples.is_empty(), "{} suits none of the usual devices", family.name);
        samples.iter().for_each(check_syntax);
    }
    // Hopper's default is built in two steps, which a sample may not be.
    let (problem, device) = (problem(Precision::H, [2048; 3], "tn"), nvidia("9.0"));
    check_syntax(&Sample { config: default(&device, &problem), problem, device });
}

/// The folders `nn` and `tn`, with these prefixes.
fn two_exports(prefixes: [&str; 2]) -> TempDir {
    let (folder, device) = (tempfile::tempdir().unwrap(), cpu(8));
    for (trans, prefix) in ["nn", "tn"].into_iter().zip(prefixes) {
        let problem = problem(Precision::S, [64; 3], trans);
        let config = default(&device, &problem);
        let export = Export { prefix: prefix.parse().unwrap(), ..plain(&config, &problem, &device) };
        write(&export, &folder.path().join(trans));
    }
    folder
}

#[test]
fn two_exports_with_the_same_names_do_not_compile_together() {
    // Macros are in upper case, so the second pair clashes too.
    for prefixes in [["gemm", "gemm"], ["mine", "MINE"]] {
        let folder = two_exports(prefixes);
        fs::write(folder.path().join("user.c"), "#include \"nn/gemm.h\"\n#include \"tn/gemm.h\"\n").unwrap();
        let output = Command::new("cc").args(["-fsyntax-only", "user.c"]).current_dir(&folder).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains("--prefix"), "{complaint}");
    }
}

#[test]
fn two_exports_with_prefixes_each_give_their_own_product() {
    assert_host_is_right(&two_exports(["sgemm_nn", "sgemm_tn"]), include_str!("two_exports.c"));
}
