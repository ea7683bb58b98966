//! Compiles and runs what `export` writes, on PoCL.

use std::{env, fs, process::Command};

use gemmcrowd_core::{Config, Precision, Problem};
use gemmcrowd_kernels::{Call, Family, Recipe, export};
use tempfile::TempDir;

use crate::devices::{self, default, nvidia, problem};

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

fn check_syntax(config: &Config, problem: &Problem) {
    let folder = folder(config, problem);
    fs::write(folder.path().join("user"), "#include \"gemm.h\"\n").unwrap();
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        run(&folder, Command::new(compiler).args(STRICT).args([standard, "-fsyntax-only", "-x", language, "user"]));
    }
}

fn check_example(config: &Config, problem: &Problem) {
    let python = env::var_os("GEMMCROWD_TEST_PYTHON").unwrap_or("python3".into());
    let environment = [("PYOPENCL_CTX", "portable"), ("PYOPENCL_NO_CACHE", "1")];
    let report = run(&folder(config, problem), Command::new(python).arg("example.py").envs(environment));
    assert!(report.ends_with(", right\n"), "{report}");
}

/// Of a family's Configs, one that launches the most kernels. The sizes are ragged and k is long, so that
/// operands are copied and k is split.
fn busiest(family: &Family, precision: Precision, trans: &str) -> Option<(Config, Problem)> {
    let problem = problem(precision, [125, 94, 701], trans);
    let mut suited = devices::usual().into_iter().filter(|device| family.suits(device, &problem));
    let config = suited.find_map(|device| family.samples(&device, &problem, 1).into_iter().next())?;
    Some((config, problem))
}

/// For each portable family, its busiest Config in each of some precisions and transposes.
fn portable_cases(variants: &[(Precision, &str)]) -> Vec<(Config, Problem)> {
    let mut cases = Vec::new();
    for family in Family::portable() {
        let found: Vec<_> =
            variants.iter().filter_map(|&(precision, trans)| busiest(family, precision, trans)).collect();
        assert!(!found.is_empty(), "{} suits none of the usual devices", family.name);
        cases.extend(found);
    }
    cases
}

#[test]
fn samples_reach_the_helper_kernels() {
    let (config, problem) = busiest(Family::named("tiled").unwrap(), Precision::S, "nn").unwrap();
    let launches = Recipe::of(&config, &problem).unwrap().schedule(&Call::tightly_packed(&problem)).launches;
    let kernels: Vec<_> = launches.into_iter().map(|launch| launch.kernel).collect();
    assert_eq!(kernels, ["realign", "transpose", "gemm", "reduce"]);
}

#[test]
fn the_header_runs_every_portable_family_on_other_sizes() {
    for (config, problem) in portable_cases(&[(Precision::S, "nt"), (Precision::Z, "cn")]) {
        check_header(&config, &problem);
    }
}

#[test]
fn the_example_runs_the_plan_of_every_portable_family() {
    for (config, problem) in portable_cases(&[(Precision::S, "nt"), (Precision::Z, "cn"), (Precision::H, "tt")]) {
        check_example(&config, &problem);
    }
}

#[test]
fn the_header_of_every_family_and_precision_compiles_as_c_and_as_cpp() {
    for family in Family::ALL {
        let cases: Vec<_> =
            Precision::ALL.into_iter().filter_map(|precision| busiest(family, precision, "tn")).collect();
        assert!(!cases.is_empty(), "{} suits none of the usual devices", family.name);
        cases.iter().for_each(|(config, problem)| check_syntax(config, problem));
    }
    // Hopper's default is built in two steps, which a sample may not be.
    let halves = problem(Precision::H, [2048; 3], "tn");
    check_syntax(&default(&nvidia("9.0"), &halves), &halves);
}
