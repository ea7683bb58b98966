//! Samples of each portable family under Oclgrind, which reports races, divergent barriers, and accesses
//! that are misaligned or out of bounds.

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_gemm::internal::{
    Compiled, Operands, Scratch,
    cl::{Platform, Queue},
    describe,
};
use gemmcrowd_kernels::{Call, Family, Recipe, Schedule, defaults};
use gemmcrowd_runner::Case;
use gemmcrowd_testbed::{Runtime, in_child};

use crate::sample::sample;

const SAMPLES: usize = 13;
/// Oclgrind interprets every work-item, so large tiles are slow.
const SIDE: u32 = 63;

fn open() -> (Queue, DeviceRecord) {
    let device = Platform::all().unwrap()[0].devices().unwrap()[0];
    let record = describe(device).unwrap();
    assert_eq!(record.platform, "Oclgrind");
    (Queue::open(device).unwrap(), record)
}

/// Runs a case in buffers that end with their last element, and returns C as [`Case::check`] takes it.
fn run(queue: &Queue, program: &mut Compiled, schedule: &Schedule, case: &Case) -> Vec<u8> {
    let (Call { offsets, leading, .. }, precision) = (case.call, case.problem.precision);
    let mut c = case.initial_c();
    let buffers = [0, 1, 2].map(|operand| {
        let shape = case.problem.shapes()[operand];
        let elements = offsets[operand] + (shape.columns - 1) * leading[operand] + shape.rows;
        let bytes = &case.inputs.get(operand).unwrap_or(&c)[..(elements * precision.bytes()) as usize];
        queue.upload(bytes).unwrap()
    });
    let mut scratch = Scratch::default();
    scratch.reserve(queue, schedule).unwrap();
    let operands =
        Operands { precision, buffers: buffers.each_ref(), scratch: &scratch, alpha: case.alpha, beta: case.beta };
    program.enqueue(queue, &schedule.launches, &operands, None).unwrap();
    queue.read(&buffers[2], 0, &mut c[..buffers[2].bytes().unwrap()]).unwrap();
    c
}

fn case(problem: &Problem, size: [u32; 3], gap: u32, alpha: [f64; 2]) -> Case {
    let problem = problem.with_size(size);
    let call = Call { size, offsets: [gap; 3], leading: problem.shapes().map(|shape| shape.rows + gap) };
    Case::new(problem, call, alpha, [-0.5, 0.25], 1)
}

fn check(queue: &Queue, config: &Config, problem: &Problem) {
    let recipe = Recipe::of(config, problem).unwrap();
    let mut program = Compiled::build(queue, &recipe.program).unwrap();
    let mut check = |schedule: &Schedule, case: &Case| {
        let verdict = case.check(&run(queue, &mut program, schedule, case));
        assert!(verdict.is_ok(), "{}: {config}: {verdict:?}", case.problem);
    };
    // Odd, with several steps of k; aligned, so that nothing is copied to a padded buffer; two tiles each way.
    for (size, gap) in [([19, 17, 69], 1), ([20, 12, 12], 4), ([SIDE + 4, 2, 1], 0), ([1, SIDE + 4, 3], 0)] {
        let case = case(problem, size, gap, [0.75, -1.5]);
        check(&recipe.schedule(&case.call), &case);
    }
    let scaling = case(problem, [5, 7, 1], 1, [0.0; 2]);
    check(&Schedule::without_product(&scaling.call), &scaling);
}

#[test]
fn every_portable_family_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open();
        for family in Family::portable() {
            sample(family, &device, SIDE).take(SAMPLES).for_each(|(config, problem)| check(&queue, &config, &problem));
        }
    });
}

#[test]
fn the_default_for_a_large_problem_on_a_large_gpu_runs_clean() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open();
        let gpu = DeviceRecord { vendor: "AMD".into(), ..device };
        check(&queue, &defaults(&gpu, &Problem::COMMON)[0], &Problem::COMMON);
    });
}

/// Runs a sampled kernel after `spoil` has changed its source or its call.
fn assert_reported(words: &str, family: &str, spoil: impl FnOnce(&mut String, &mut Call)) {
    let work = || {
        let (queue, device) = open();
        let (config, problem) = sample(Family::named(family).unwrap(), &device, SIDE).next().unwrap();
        let (mut recipe, case) = (Recipe::of(&config, &problem).unwrap(), case(&problem, [5, 4, 3], 0, [1.0, 0.0]));
        let mut call = case.call;
        spoil(&mut recipe.program.source, &mut call);
        run(&queue, &mut Compiled::build(&queue, &recipe.program).unwrap(), &recipe.schedule(&call), &case);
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
    assert_reported("Invalid read", "simple", |_, call| call.offsets[0] += 1);
}

#[test]
fn the_arithmetic_that_adreno_gets_is_right() {
    Runtime::Oclgrind.run(|| {
        let (queue, device) = open();
        for (config, problem) in Family::portable().flat_map(|family| sample(family, &device, SIDE).take(3)) {
            let (mut recipe, case) = (Recipe::of(&config, &problem).unwrap(), case(&problem, [9, 7, 5], 0, [1.0, 0.5]));
            recipe.program.options += " -Dcl_qcom_perf_hint";
            let c = run(
                &queue,
                &mut Compiled::build(&queue, &recipe.program).unwrap(),
                &recipe.schedule(&case.call),
                &case,
            );
            assert!(case.check(&c).is_ok(), "{problem}: {config}");
        }
    });
}
