//! Other libraries pass the same check, and are timed by the same clock.

use gemmcrowd_core::{FailureKind, Precision, Problem, Stack, observation::Peer};
use gemmcrowd_runner::{Implementation, Ready};
use gemmcrowd_testbed::Runtime;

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
}

#[test]
fn the_peers_batched_calls_are_checked_and_timed() {
    check_and_time(Peer::Openblas, problem(Precision::S, "nt").with_batch(5));
    for peer in [Peer::Openblas, Peer::Clblast] {
        check_and_time(peer, problem(Precision::Z, "cn").with_batch(5));
    }
}

#[test]
fn a_peer_that_lacks_the_precision_or_the_device_does_not_fit() {
    for (peer, precision) in [(Peer::Openblas, Precision::H), (Peer::Cublas, Precision::S)] {
        let failure = pocl().0.make_ready(&Implementation::Peer(peer), &problem(precision, "nn")).unwrap_err();
        assert_eq!(failure.kind, FailureKind::DoesNotFit, "{failure}");
    }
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
