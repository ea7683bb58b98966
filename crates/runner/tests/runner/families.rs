//! Samples of each family compute the right result on ragged shapes.

use gemmcrowd_core::{Precision, Problem, Stack};
use gemmcrowd_kernels::{Family, defaults};
use gemmcrowd_testbed::Runtime;

use crate::{devices, sample::sample};

/// Builds are slow, so the other pairs of transposes are left to Oclgrind.
fn verify_samples(stack: Stack, count: usize) {
    let (mut runner, device) = devices::open(stack);
    for family in Family::portable() {
        let samples: Vec<_> = sample(family, &device, 127).take(count).collect();
        assert_eq!(samples.len(), count, "{} has too few Configs", family.name);
        for (config, problem) in samples {
            assert_eq!(runner.verify(&config, &problem, None), Ok(()), "{problem}: {config}");
        }
    }
}

/// Seven have every precision, and each operand plain, transposed and conjugated.
#[test]
fn every_portable_family_is_right_on_pocl() {
    verify_samples(Stack::Pocl, 7);
}

#[test]
fn every_portable_family_is_right_on_intels_runtime() {
    Runtime::Intel.run(|| verify_samples(Stack::IntelCpu, 5));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn tensor_is_right_on_ragged_shapes() {
    let (mut runner, device) = devices::open(Stack::Nvidia);
    let tensor = Family::named("tensor").unwrap();
    let variants: [(_, &[_]); 3] = [
        (Precision::H, &["nn", "nt", "tn", "tt"]),
        (Precision::D, &["nn", "nt", "tn", "tt"]),
        (Precision::Z, &["nn", "nc", "ct", "tn"]),
    ];
    let problems: Vec<_> = (variants.iter())
        .flat_map(|(precision, pairs)| {
            pairs.iter().map(|trans| Problem::new(*precision, [2048; 3], trans.parse().unwrap()))
        })
        .filter(|problem| tensor.suits(&device, problem))
        .collect();
    assert!(!problems.is_empty(), "{} is older than compute capability 8.0", device.name);
    for problem in problems {
        let drawn = tensor.samples(&device, &problem, 1);
        for config in defaults(&device, &problem).iter().take(1).chain(&drawn) {
            assert_eq!(runner.verify(config, &problem, None), Ok(()), "{problem}: {config}");
        }
    }
}
