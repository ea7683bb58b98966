//! Other libraries pass the same check, and are timed by the same clock.

use std::process::Command;

use gemmcrowd_core::{FailureKind, Precision, Problem, Stack, observation::Peer};
use gemmcrowd_runner::{Caches, Implementation, Ready, devices};
use gemmcrowd_testbed::{Runtime, in_child, run};

use crate::devices::{open, pocl};

fn problem(precision: Precision, trans: &str) -> Problem {
    Problem::new(precision, [70, 50, 90], trans.parse().unwrap())
}

fn check_and_time(peer: Peer, problem: Problem) -> Ready {
    let mut runner = pocl().0;
    let ready = runner
        .make_ready(&Implementation::Peer(peer), &problem)
        .unwrap_or_else(|failure| panic!("{problem}: {failure}"));
    assert!(ready.error < 1.0);
    assert!(runner.sample(ready.index).unwrap() > 0.0);
    ready
}

#[test]
fn openblas_is_checked_and_timed_and_tells_its_version() {
    for (precision, trans) in [(Precision::S, "nn"), (Precision::D, "tn"), (Precision::C, "nc"), (Precision::Z, "ct")] {
        assert!(check_and_time(Peer::Openblas, problem(precision, trans)).version.unwrap().contains("OpenBLAS"));
    }
}

/// CLBlast takes long to compile, so one real and one complex precision stand for the others.
#[test]
fn clblast_is_checked_and_timed() {
    for (precision, trans) in [(Precision::S, "nt"), (Precision::Z, "cn")] {
        assert!(check_and_time(Peer::Clblast, problem(precision, trans)).kernels.is_empty());
    }
    let (mut runner, problem) = (pocl().0, problem(Precision::S, "nt").with_size([70, 500, 900]));
    runner.begin(&problem, Caches::Cold, Default::default()).unwrap();
    let ready = runner.make_ready(&Implementation::Peer(Peer::Clblast), &problem).unwrap();
    assert!(runner.sample(ready.index).unwrap() > 0.0);
}

#[test]
fn the_peers_batched_calls_are_checked_and_timed() {
    check_and_time(Peer::Openblas, problem(Precision::S, "nt").with_batch(5));
    for peer in [Peer::Openblas, Peer::Clblast] {
        check_and_time(peer, problem(Precision::Z, "cn").with_batch(5));
    }
}

#[test]
fn nvidias_libraries_are_called_cold_and_cublaslt_with_its_fastest_algorithm() {
    let folder = tempfile::tempdir().unwrap();
    let set_up = |child: &mut Command| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runner/cuda.c");
        for file in ["libcuda.so.1", "libcublas.so.13", "libcublasLt.so.13"] {
            run(Command::new("cc").args(["-shared", "-fPIC", source, "-o", file]).current_dir(&folder));
        }
        Runtime::Intel.select(child);
        let selected = child.get_envs().find_map(|(name, value)| value.filter(|_| name == "LD_LIBRARY_PATH"));
        let path = format!("{}:{}", folder.path().display(), selected.unwrap_or_default().display());
        child.env("LD_LIBRARY_PATH", path);
    };
    in_child(set_up, || {
        let mut runner = open(Stack::IntelCpu).0;
        for (trans, batch) in [("tn", 1), ("nt", 3)] {
            let problem = problem(Precision::S, trans).with_size([17, 9, 30]).with_batch(batch);
            runner.begin(&problem, Caches::Cold, Default::default()).unwrap();
            let libraries = [(Implementation::Peer(Peer::Cublas), "cuBLAS"), (Implementation::Cublaslt, "cuBLASLt")];
            for (library, title) in libraries {
                let ready = runner.make_ready(&library, &problem).unwrap();
                assert_eq!(ready.version, Some(format!("{title} 1.2.3")));
                assert!(runner.sample(ready.index).unwrap() > 0.0);
            }
        }
    });
}

#[test]
fn a_peer_that_lacks_the_precision_or_the_device_does_not_fit() {
    for (peer, precision) in [(Peer::Openblas, Precision::H), (Peer::Cublas, Precision::S)] {
        let failure = pocl().0.make_ready(&Implementation::Peer(peer), &problem(precision, "nn")).unwrap_err();
        assert_eq!(failure.kind, FailureKind::DoesNotFit, "{failure}");
    }
}

/// Like ours, the stand-in has CLBlast's GEMM and none of its other routines.
fn is_refused_with_a_stand_in(variable: &str, file: &str, value: &str) {
    let folder = tempfile::tempdir().unwrap();
    let set_up = |child: &mut Command| {
        std::fs::write(folder.path().join("gemm.c"), "int CLBlastSgemm(void) { return 0; }").unwrap();
        run(Command::new("cc").args(["-shared", "-fPIC", "gemm.c", "-o", file]).current_dir(&folder));
        Runtime::Pocl.select(child.env(variable, folder.path().join(value)));
    };
    in_child(set_up, || {
        let mut runner = pocl().0;
        let timed = runner.make_ready(&Implementation::Peer(Peer::Clblast), &problem(Precision::S, "nn"));
        for failure in [timed.unwrap_err(), runner.check_clblast().unwrap_err()] {
            assert_eq!(failure.kind, FailureKind::DoesNotFit);
            assert!(failure.detail.starts_with(&format!("{file} stands in for CLBlast")), "{failure}");
        }
        assert!(!devices(0, None).unwrap()[0].has_clblast);
    });
}

#[test]
fn a_preloaded_stand_in_is_not_timed_as_clblast() {
    is_refused_with_a_stand_in("LD_PRELOAD", "libstand_in.so", "libstand_in.so");
}

#[test]
fn a_stand_in_under_clblasts_name_is_not_timed_as_clblast() {
    is_refused_with_a_stand_in("LD_LIBRARY_PATH", "libclblast.so.1", "");
}

#[test]
fn clblasts_half_precision_is_checked_where_the_driver_has_halves() {
    Runtime::Intel.run(|| {
        let (mut runner, device) = open(Stack::IntelCpu);
        assert!(device.has_extension("cl_khr_fp16") && !device.sub_group_sizes.is_empty());
        let ready = runner.make_ready(&Implementation::Peer(Peer::Clblast), &problem(Precision::H, "nt")).unwrap();
        assert!(ready.error > 0.0 && runner.sample(ready.index).unwrap() > 0.0);
    });
}
