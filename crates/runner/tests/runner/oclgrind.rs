//! Samples of each portable family under Oclgrind, which reports races, divergent barriers, and accesses
//! that are misaligned or out of bounds.

use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Call, Family, defaults};
use gemmcrowd_testbed::{Runtime, in_child};

use crate::{
    built::{Built, open_only_device},
    sample::{Sample, VARIANTS, WEIGHTS, samples, taking_weights},
    trial::{ALIGNED_BLOCKS, SMALL, Trial},
};

/// Oclgrind interprets every work-item, so large tiles are slow.
const SIDE: u32 = 63;

#[test]
fn every_portable_family_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        for sample in Family::portable().flat_map(|family| samples(family, &device, SIDE, &VARIANTS[..8])) {
            Built::new(&queue, &sample).check_all(SMALL);
        }
    });
}

#[test]
fn every_family_that_takes_weights_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        for sample in taking_weights().flat_map(|family| samples(family, &device, SIDE, &WEIGHTS[1..])) {
            Built::new(&queue, &sample).check_all(SMALL);
        }
    });
}

#[test]
fn dequants_copies_by_vectors_run_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        for sample in samples(Family::named("dequant").unwrap(), &device, SIDE, &WEIGHTS[3..]) {
            Built::new(&queue, &sample).check_all(ALIGNED_BLOCKS);
        }
    });
}

#[test]
fn tileds_gathering_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        let device = DeviceRecord { vendor: "AMD".into(), ..device };
        for (precision, trans) in [(Precision::S, "nn"), (Precision::C, "tc")] {
            let problem = Problem::new(precision, [256; 3], trans.parse().unwrap());
            let mut config = defaults(&device, &problem).into_iter().find(|it| it.family == "tiled").unwrap();
            config.revision = 3;
            config.parameters.extend([("vector".into(), 2), ("vector_loads".into(), 2)]);
            Built::new(&queue, &Sample { config, problem, device: device.clone() }).check_all(SMALL);
        }
    });
}

#[test]
fn the_default_for_a_large_problem_on_a_large_gpu_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        let (device, problem) = (DeviceRecord { vendor: "AMD".into(), ..device }, Problem::COMMON);
        let sample = Sample { config: defaults(&device, &problem).remove(0), problem, device };
        let mut built = Built::new(&queue, &sample);
        for trial in &SMALL[..4] {
            built.check(trial);
        }
    });
}

/// Runs a sampled kernel after `spoil` has changed its source or its call.
fn assert_reported(words: &str, family: &str, spoil: impl FnOnce(&mut String, &mut Call)) {
    let work = || {
        let (queue, device) = open_only_device();
        let sample = samples(Family::named(family).unwrap(), &device, SIDE, &VARIANTS[..1]).remove(0);
        let (mut recipe, case) = (sample.recipe(), Trial::single([5, 4, 3], 0).case(&sample.problem));
        let mut call = case.call;
        spoil(&mut recipe.program.source, &mut call);
        let schedule = recipe.schedule(&call);
        Built::from_recipe(&queue, &sample, recipe).run(&schedule, &case, &[]);
    };
    let reports = in_child(|command| _ = Runtime::Oclgrind.select(command), work);
    reports.inspect(|reports| assert!(reports.contains(words), "{reports}"));
}

#[test]
fn a_kernel_without_its_barriers_is_reported() {
    assert_reported("data race", "tiled", |source, _| *source = source.replace("barrier(", "(void)("));
}

#[test]
fn a_read_of_one_element_past_a_is_reported() {
    assert_reported("Invalid read", "simple", |_, call| call.offsets.a += 1);
}

#[test]
fn the_arithmetic_that_adreno_gets_is_right() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open_only_device();
        for sample in Family::portable().flat_map(|family| samples(family, &device, SIDE, &VARIANTS[1..3])) {
            let mut recipe = sample.recipe();
            recipe.program.options += " -Dcl_qcom_perf_hint";
            Built::from_recipe(&queue, &sample, recipe).check(&Trial::single([9, 7, 5], 0));
        }
    });
}
