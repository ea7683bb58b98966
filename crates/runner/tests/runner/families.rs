//! Samples of each family compute the right result on ragged shapes.

use fastrand::Rng;
use gemmcrowd_core::{Precision, Problem};
use gemmcrowd_kernels::{Family, defaults};

use crate::{
    devices,
    sample::{draw, sample},
};

/// Enough for every precision, and for each operand plain, transposed and conjugated. Builds are slow
/// on PoCL, so the other pairs are left to Oclgrind.
const SAMPLES: usize = 7;

fn verify_sample(family: &str) {
    let (mut runner, device) = devices::pocl();
    for (config, problem) in sample(family, &device, 127).take(SAMPLES) {
        assert_eq!(runner.verify(&config, &problem, None), Ok(()), "{problem}: {config}");
    }
}

#[test]
fn simple_is_right_on_ragged_shapes() {
    verify_sample("simple");
}

#[test]
fn tiled_is_right_on_ragged_shapes() {
    verify_sample("tiled");
}

#[test]
fn packed_is_right_on_ragged_shapes() {
    verify_sample("packed");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn tensor_is_right_on_ragged_shapes() {
    let (mut runner, device) = devices::open("NVIDIA CUDA");
    let (tensor, mut rng) = (Family::named("tensor").unwrap(), Rng::with_seed(1));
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
        let drawn = [&[][..], &["reduce"]].map(|kernels| draw(&mut rng, &device, &problem, "tensor", kernels));
        for config in defaults(&device, &problem).iter().take(1).chain(&drawn) {
            assert_eq!(runner.verify(config, &problem, None), Ok(()), "{problem}: {config}");
        }
    }
}
