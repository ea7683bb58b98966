//! The shapes of the library suite.

use std::collections::BTreeSet;

use gemmcrowd_core::{DeviceRecord, Precision, Problem, Speeds, Transposes, limits};
use gemmcrowd_kernels::suite::{searched, surveyed, transposes};

use crate::devices::{self, cpu, nvidia};

fn surveyed_on(device: &DeviceRecord) -> Vec<Problem> {
    surveyed(device, &Speeds::default(), Precision::S, Transposes::NN)
}

fn assert_has_every_sort(problems: &[Problem]) {
    let has = |is_of_sort: fn(&Problem) -> bool| problems.iter().any(is_of_sort);
    assert!(has(|problem| problem.n == 1), "one column");
    assert!(has(|problem| problem.m <= 32 && problem.n >= 1000), "a few rows");
    assert!(has(|problem| problem.m.min(problem.n).min(problem.k) >= 1000), "large");
    assert!(has(|problem| problem.k >= 100 * problem.m.max(problem.n)), "a long k");
    assert!(has(|problem| problem.batch >= 500), "many tiny products");
    assert!(has(|problem| problem.batch > 1 && problem.m >= 100), "a batch of larger ones");
}

#[test]
fn the_searched_problems_are_valid_and_distinct_and_have_every_sort_and_pair_of_transposes() {
    for precision in Precision::ALL {
        let problems = searched(precision);
        assert!(problems.iter().all(|problem| problem.validate().is_ok() && problem.precision == precision));
        assert_eq!(BTreeSet::from_iter(&problems).len(), problems.len());
        assert!(transposes(precision).iter().all(|pair| problems.iter().any(|problem| problem.trans == *pair)));
        if precision.has_weights() {
            assert!(problems[0].n == 1 && problems[..4].iter().all(|problem| problem.n <= 32));
        } else {
            assert_has_every_sort(&problems);
        }
    }
}

#[test]
fn a_large_gpu_surveys_every_sort_and_some_odd_sizes() {
    let problems = surveyed_on(&nvidia("9.0"));
    assert_has_every_sort(&problems);
    assert!(problems.iter().any(|problem| problem.m > 64 && problem.m % 2 == 1));
    assert!(problems.iter().filter(|problem| problem.n <= 8 && problem.bytes() > 50 << 20).count() >= 15);
    assert!(problems.len() <= limits::SURVEY_SHAPES);
}

#[test]
fn a_slower_device_surveys_some_of_the_same_shapes_so_that_surveys_can_be_pooled() {
    let (fast, slow) = (surveyed_on(&nvidia("9.0")), surveyed_on(&cpu(4)));
    assert!(!slow.is_empty() && slow.len() < fast.len());
    assert!(slow.iter().all(|problem| fast.contains(problem)));
}

#[test]
fn no_device_is_asked_to_survey_what_it_cannot_run() {
    for device in devices::all() {
        for precision in Precision::ALL {
            let problems = surveyed(&device, &Speeds::default(), precision, Transposes::NN);
            assert_eq!(problems.is_empty(), !device.supports(precision), "{precision} on {}", device.name);
            assert!(problems.iter().all(|problem| problem.validate().is_ok() && device.can_run(problem).is_ok()));
        }
    }
}

/// Surveys of different releases are pooled by the shapes that they share.
#[test]
fn the_surveyed_shapes_are_fixed() {
    let large = DeviceRecord { compute_units: 132, clock_mhz: 1980, ..nvidia("9.0") };
    let problems = surveyed(&large, &Speeds::default(), Precision::H, Transposes::NN);
    let sum = |length: fn(&Problem) -> u32| problems.iter().map(length).sum::<u32>();
    let sums = [sum(|it| it.m), sum(|it| it.n), sum(|it| it.k), sum(|it| it.batch)];
    assert_eq!((problems.len(), sums), (299, [756_390, 287_907, 2_827_008, 137_844]));
}
