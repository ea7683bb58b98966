//! Samples of each family compute the right result on ragged shapes and on batches, on each runtime.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Precision, Problem, Stack, Transposes};
use gemmcrowd_kernels::{Family, defaults};
use gemmcrowd_testbed::Runtime;

use crate::{
    built::{Built, open_only_device},
    devices,
    sample::{Sample, VARIANTS, Variant, WEIGHTS, samples, taking_weights},
    trial::{ALIGNED_BLOCKS, LARGE, SMALL, Trial},
};

const SIDE: u32 = 127;

fn check_family(family: &Family, claims: impl Fn(DeviceRecord) -> DeviceRecord, variants: &[Variant]) {
    let (queue, device) = open_only_device();
    for sample in samples(family, &claims(device), SIDE, variants) {
        let mut built = Built::new(&queue, &sample);
        built.check_all(&[SMALL, LARGE].concat());
        built.check_repeats(&LARGE[2]);
    }
}

/// Builds are slow, so PoCL and Intel's runtime share the precisions out, and Oclgrind takes further pairs of
/// transposes.
#[test]
fn every_portable_family_is_right_on_pocl_and_repeats_bit_for_bit() {
    Runtime::Pocl.run(|| Family::portable().for_each(|family| check_family(family, |device| device, &VARIANTS[..3])));
}

#[test]
fn every_portable_family_is_right_on_intels_runtime_and_repeats_bit_for_bit() {
    Runtime::Intel.run(|| Family::portable().for_each(|family| check_family(family, |device| device, &VARIANTS[1..5])));
}

#[test]
fn bfloat16_and_half_weights_are_right_on_intels_runtime() {
    Runtime::Intel.run(|| {
        check_family(Family::named("packed").unwrap(), |device| device, &WEIGHTS[..1]);
        taking_weights().for_each(|family| check_family(family, |device| device, &WEIGHTS[..2]));
    });
}

#[test]
fn the_other_weights_are_right_on_pocl() {
    Runtime::Pocl.run(|| taking_weights().for_each(|family| check_family(family, |device| device, &WEIGHTS[2..])));
}

/// With enough columns a CPU decodes into local memory, and a GPU copies aligned blocks by vectors.
#[test]
fn the_defaults_for_layers_of_weights_are_right() {
    Runtime::Pocl.run(|| {
        let (queue, cpu) = open_only_device();
        let gpu = DeviceRecord { kind: DeviceKind::Gpu, vendor: "AMD".into(), vector_width: 1, ..cpu.clone() };
        for precision in [Precision::Bs, Precision::Q8, Precision::Q4] {
            let on_a_gpu = if precision == Precision::Bs { "skinny" } else { "dequant" };
            for (device, columns, family) in [(&cpu, 32, "dot"), (&gpu, 1, on_a_gpu), (&gpu, 4, on_a_gpu)] {
                let problem = Problem::new(precision, [8192, columns, 4096], Transposes::TN);
                let sample = Sample { config: defaults(device, &problem).remove(0), problem, device: device.clone() };
                assert_eq!(sample.config.family, family);
                Built::new(&queue, &sample).check_all(&[SMALL, LARGE, ALIGNED_BLOCKS].concat());
            }
        }
    });
}

/// Its software device is slow, has no double precision, and cuts long loops short.
#[test]
fn every_portable_family_is_right_on_rusticl() {
    Runtime::Rusticl.run(|| {
        let (queue, device) = open_only_device();
        // Under its own stack's name, the families with long loops would not be drawn.
        let unsuspecting = DeviceRecord { stack: Some(Stack::Other.to_string()), ..device };
        for family in Family::portable() {
            for sample in samples(family, &unsuspecting, 31, &VARIANTS[..2]) {
                Built::new(&queue, &sample).check_all(SMALL);
            }
        }
    });
}

#[test]
fn subgroup_is_right_at_each_size_that_intels_runtime_has() {
    Runtime::Intel.run(|| {
        let sizes = open_only_device().1.sub_group_sizes;
        assert!(sizes.len() > 1, "{sizes:?}");
        // The precisions and transposes take turns.
        for (size, variants) in sizes.into_iter().zip(VARIANTS.chunks(1)) {
            let with_that_size = |device| DeviceRecord { sub_group_sizes: vec![size], ..device };
            check_family(Family::named("subgroup").unwrap(), with_that_size, variants);
        }
    });
}

#[test]
fn every_portable_family_takes_a_dimension_beyond_the_first_releases_limit() {
    const LONG: u32 = (1 << 20) + 3;
    Runtime::Pocl.run(|| {
        let (queue, device) = open_only_device();
        for family in Family::portable() {
            let sample = samples(family, &device, SIDE, &VARIANTS[..1]).remove(0);
            let mut built = Built::new(&queue, &sample);
            for size in [[LONG, 2, 3], [2, LONG, 3], [2, 3, LONG]] {
                built.check(&Trial::single(size, 1));
            }
        }
    });
}

#[test]
fn the_runner_verifies_the_defaults_for_a_batch_and_for_one_column() {
    let (mut runner, device) = devices::pocl();
    for problem in [Problem::COMMON.with_size([24; 3]).with_batch(500), Problem::COMMON.with_size([4096, 1, 4096])] {
        assert_eq!(runner.verify(&defaults(&device, &problem)[0], &problem), Ok(()), "{problem}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn tensor_is_right_on_ragged_shapes() {
    let device = devices::open(Stack::Nvidia).1;
    let tensor = Family::named("tensor").unwrap();
    let variants: [(_, &[_]); 4] = [
        (Precision::B, &["nn", "tn"]),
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
    assert!(!problems.is_empty(), "{} is without tensor cores", device.name);
    // Builds take most of the time, so each problem has a thread.
    std::thread::scope(|scope| {
        for problem in problems {
            scope.spawn(move || {
                let (mut runner, device) = devices::open(Stack::Nvidia);
                let drawn = tensor.samples(&device, &problem, 1);
                for config in defaults(&device, &problem).iter().take(1).chain(&drawn) {
                    assert_eq!(runner.verify(config, &problem), Ok(()), "{problem}: {config}");
                }
            });
        }
    });
}
