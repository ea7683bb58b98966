//! Compiles and runs what `export` writes, on PoCL.

use std::{env, fs, process::Command};

use fastrand::Rng;
use gemmcrowd_core::{Config, Method, Precision, Problem};
use gemmcrowd_kernels::{Call, Recipe, export, regions};
use tempfile::TempDir;

use crate::devices::{self, amd, cpu, default, nvidia, problem};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

fn folder(config: &Config, problem: &Problem) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in export(config, problem).unwrap() {
        fs::write(folder.path().join(file.name), file.text).unwrap();
    }
    fs::write(folder.path().join("host.c"), include_str!("host.c")).unwrap();
    folder
}

/// The standard output of a command that must succeed.
fn run(folder: &TempDir, command: &mut Command) -> String {
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

fn check_header(config: &Config, problem: &Problem) {
    let folder = folder(config, problem);
    run(&folder, Command::new("cc").args(STRICT).args(["-std=c99", "-O1", "host.c", "-o", "host", "-lOpenCL"]));
    assert_eq!(run(&folder, &mut Command::new(folder.path().join("host"))), "right\n");
}

fn check_example(config: &Config, problem: &Problem) {
    let python = env::var_os("GEMMCROWD_TEST_PYTHON").unwrap_or("python3".into());
    let environment = [("PYOPENCL_CTX", "portable"), ("PYOPENCL_NO_CACHE", "1")];
    let report = run(&folder(config, problem), Command::new(python).arg("example.py").envs(environment));
    assert!(report.ends_with(", right\n"), "{report}");
}

/// A tiled Config that splits k and realigns ragged operands, with a problem that makes it do both.
fn splitting_and_realigning() -> (Config, Problem) {
    let problem = problem(Precision::S, [61, 48, 2001], "nt");
    let method = Method { families: vec!["tiled".into()], ..Method::default() };
    let region = regions(&amd(32), &problem, &method).unwrap().remove(0);
    let mut rng = Rng::with_seed(1);
    let draw = |_| -> Vec<u32> {
        region.space.parameters.iter().map(|parameter| *rng.choice(&parameter.values).unwrap()).collect()
    };
    let does_both = |config: &Config| {
        let launches = Recipe::of(config, &problem).unwrap().schedule(&Call::tightly_packed(&problem)).launches;
        ["realign", "reduce"].iter().all(|kernel| launches.iter().any(|launch| launch.kernel == *kernel))
    };
    let admitted = (0..100_000).map(draw).filter(|point| (region.admits)(point));
    (admitted.map(|point| region.space.config(&point)).find(does_both).unwrap(), problem)
}

fn packed(precision: Precision, trans: &str) -> (Config, Problem) {
    let problem = problem(precision, [150, 130, 70], trans);
    let config = default(&cpu(8), &problem);
    assert_eq!(config.family, "packed");
    (config, problem)
}

#[test]
fn the_header_runs_a_split_and_realigning_tiled_kernel_on_other_sizes() {
    let (config, problem) = splitting_and_realigning();
    check_header(&config, &problem);
}

#[test]
fn the_header_runs_a_packed_complex_double_kernel_on_other_sizes() {
    let (config, problem) = packed(Precision::Z, "cn");
    check_header(&config, &problem);
}

#[test]
fn the_example_runs_the_plan() {
    for (config, problem) in [splitting_and_realigning(), packed(Precision::Z, "cn"), packed(Precision::H, "tt")] {
        check_example(&config, &problem);
    }
}

#[test]
fn the_header_of_every_family_and_precision_compiles_as_c_and_as_cpp() {
    let mobile = devices::all().into_iter().find(|device| device.max_work_group_size == 1).unwrap();
    let devices = [nvidia("9.0"), mobile, nvidia("8.0"), amd(64), cpu(8)];
    for (precision, device) in Precision::ALL.into_iter().zip(devices) {
        let problem = problem(precision, [2048; 3], "tn");
        let folder = folder(&default(&device, &problem), &problem);
        fs::write(folder.path().join("user"), "#include \"gemm.h\"\n").unwrap();
        for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
            run(&folder, Command::new(compiler).args(STRICT).args([standard, "-fsyntax-only", "-x", language, "user"]));
        }
    }
}
