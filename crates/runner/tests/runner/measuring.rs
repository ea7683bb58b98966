//! What the runner says about a candidate. No test here depends on how fast the machine is.

use std::time::Instant;

use gemmcrowd_core::{Clock, Config, DeviceRecord, FailureKind, Outcome, Precision, Problem, Stack, Timed};
use gemmcrowd_kernels::{Call, Catalog, OwnFiles, OwnKernel, Recipe, defaults};
use gemmcrowd_runner::{Implementation, Runner, Sampling, Setup};

use crate::devices::{open_with, pocl, pocl_with_default};

const PROBLEM: Problem = Problem { m: 300, n: 200, k: 250, ..Problem::COMMON };
const SQUARE: Problem = Problem { m: 64, n: 64, k: 64, ..Problem::COMMON };

/// A family that makes several launches.
fn packed() -> Config {
    defaults(&pocl().1, &PROBLEM).into_iter().find(|config| config.family == "packed").unwrap()
}

fn timed(sampling: Sampling) -> Timed {
    let (mut runner, config) = (pocl().0, packed());
    runner.warm_up(&config, &PROBLEM).unwrap();
    match runner.measure(&config, &PROBLEM, sampling).unwrap() {
        Outcome::Timed(timed) => timed,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_measurement_has_samples_an_error_and_a_share_for_each_kernel() {
    let timed = timed(Sampling::default());
    assert_eq!(timed.clock, Clock::Events);
    assert!(timed.samples_ms.len() >= 4 && timed.samples_ms.iter().all(|&sample| sample > 0.0), "{timed:?}");
    assert!(timed.error > 0.0 && timed.error < 1.0, "{timed:?}");

    let recipe = Recipe::of(&packed(), &PROBLEM, &pocl().1).unwrap();
    let launches = recipe.schedule(&Call::tightly_packed(&PROBLEM)).launches;
    assert!(launches.len() > 1);
    let named = timed.kernels.iter().map(|kernel| (kernel.kernel.as_str(), &kernel.global));
    assert!(named.eq(launches.iter().map(|launch| (&*launch.kernel, &launch.global))), "{timed:?}");
    assert!((timed.kernels.iter().map(|kernel| kernel.share).sum::<f64>() - 1.0).abs() < 1e-9, "{timed:?}");
}

#[test]
fn the_number_of_repetitions_is_honoured() {
    for (count, check_every_repetition) in [(1, false), (37, false), (3, true)] {
        let sampling = Sampling { repetitions: Some(count), check_every_repetition, ..Sampling::default() };
        assert_eq!(timed(sampling).samples_ms.len(), count as usize);
    }
}

#[test]
fn a_candidate_is_abandoned_only_above_the_limit() {
    let (mut runner, config) = pocl_with_default(&PROBLEM);
    let mut measure = |limit_ms| {
        let sampling = Sampling { abandon_above_ms: Some(limit_ms), ..Sampling::default() };
        runner.measure(&config, &PROBLEM, sampling).unwrap()
    };
    assert!(matches!(measure(1e-4), Outcome::Abandoned { estimate_ms } if estimate_ms > 1e-4));
    assert!(matches!(measure(1e6), Outcome::Timed(_)));
}

#[test]
fn a_sample_lasts_ten_milliseconds_and_gives_the_time_of_one_call() {
    let small = PROBLEM.with_size([96, 96, 8]);
    let (mut runner, config) = pocl_with_default(&small);
    let ready = runner.make_ready(&Implementation::Config(config), &small).unwrap();
    let samples = [(); 5].map(|()| {
        let start = Instant::now();
        (runner.sample(ready.index).unwrap(), start.elapsed().as_secs_f64() * 1e3)
    });
    assert!(samples.iter().all(|&(call_ms, sample_ms)| call_ms > 0.0 && sample_ms >= 10.0), "{samples:?}");
    assert!(samples.iter().any(|&(call_ms, sample_ms)| call_ms < sample_ms / 2.0), "{samples:?}");
}

#[test]
fn a_wrong_result_spoils_no_later_candidate() {
    let (mut runner, vandal, default) = with_a_vandal();
    let failure = runner.measure(&vandal, &SQUARE, Sampling::default()).unwrap_err();
    assert_eq!(failure.kind, FailureKind::WrongResult, "{failure}");
    assert!(matches!(runner.measure(&default, &SQUARE, Sampling::default()), Ok(Outcome::Timed(_))));
}

#[test]
fn a_call_that_would_outlast_the_longest_launch_goes_in_slabs_and_is_still_right() {
    for (size, trans, batch) in [
        ([300, 200, 250], "nn", 1),
        ([130, 270, 100], "nn", 1),
        ([270, 130, 100], "tt", 1),
        ([130, 270, 100], "tt", 1),
        ([130, 70, 100], "nn", 5),
        ([9, 7, 100], "tt", 1001),
    ] {
        let problem = Problem::new(Precision::S, size, trans.parse().unwrap()).with_batch(batch);
        let work_items = |longest_launch_ms| {
            let (mut runner, device) = open_with(Stack::Pocl, Setup { longest_launch_ms, ..Setup::default() });
            let simple = Implementation::Config(defaults(&device, &problem).pop().unwrap());
            let [kernel] = runner.make_ready(&simple, &problem).unwrap().kernels.try_into().unwrap();
            kernel.global.iter().product::<u64>()
        };
        assert!(work_items(Some(0.01)) < work_items(Some(1e6)), "{problem}");
    }
}

/// A runner, a kernel that writes over A, and the default.
fn with_a_vandal() -> (Runner, Config, Config) {
    let descriptor = r#"{"file": "x", "type": "S", "transA": "N", "transB": "N", "local": [1, 1]}"#.into();
    let source =
        "kernel void gemm(global float *a, global float *b, global float *c, float x, float y, uint n) { *a = 9; }"
            .into();
    let vandal = OwnKernel::try_from(OwnFiles { descriptor, source }).unwrap();
    let config = Config { family: vandal.family().into(), revision: 1, parameters: [].into() };
    let catalog = Catalog { has_clblast: false, own: vec![vandal] };
    let (runner, device) = open_with(Stack::Pocl, Setup { catalog, ..Setup::default() });
    (runner, config, defaults(&device, &SQUARE).remove(0))
}

#[test]
fn what_an_abandoned_candidate_wrote_over_is_not_held_against_the_next() {
    let (mut runner, vandal, default) = with_a_vandal();
    let hasty = Sampling { abandon_above_ms: Some(0.0), ..Sampling::default() };
    assert!(matches!(runner.measure(&vandal, &SQUARE, hasty), Ok(Outcome::Abandoned { .. })));
    let next = runner.measure(&default, &SQUARE, Sampling::default());
    assert!(matches!(next, Ok(Outcome::Timed(_))), "{next:?}");
}

#[test]
fn what_the_device_cannot_take_does_not_fit() {
    let (mut runner, config) = pocl_with_default(&PROBLEM);
    let unknown = Config { family: "future".into(), ..config.clone() };
    for (config, problem) in [(&unknown, PROBLEM), (&config, PROBLEM.with_size([1 << 20; 3]))] {
        let failure = runner.measure(config, &problem, Sampling::default()).unwrap_err();
        assert_eq!(failure.kind, FailureKind::DoesNotFit, "{failure}");
    }
}

#[test]
fn the_hardware_probe_gives_a_valid_record_whatever_units_are_claimed() {
    let (_, device) = crate::devices::pocl();
    for compute_units in [1, 4096] {
        let mut runner =
            crate::devices::open_claiming(DeviceRecord { compute_units, memory_bytes: 1 << 28, ..device.clone() });
        assert_eq!(runner.probe_hardware().unwrap().validate(), Ok(()));
    }
}
