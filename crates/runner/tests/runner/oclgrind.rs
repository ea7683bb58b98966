//! Samples of each portable family under Oclgrind, which reports races, divergent barriers, and accesses
//! that are misaligned or out of bounds.

use std::{env, fs, path::Path, process::Command, thread};

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_gemm::internal::{Compiled, Operands, Scratch, describe};
use gemmcrowd_kernels::{Call, Recipe, Schedule, defaults};
use gemmcrowd_runner::Case;
use ocl::{Buffer, Context, Queue};

use crate::sample::sample;

const SAMPLES: usize = 13;
/// Oclgrind interprets every work-item, so large tiles are slow.
const SIDE: u32 = 63;
const CHILD: &str = "GEMMCROWD_TEST_CHILD";
/// Debian's place, then Fedora's, then those of builds from source.
const LIBRARY_FOLDERS: [&str; 4] = ["/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib"];

/// Runs the calling test again in a child whose only platform is Oclgrind, as the loader reads its
/// environment once. There it does `work`; here it hands what Oclgrind reported to `judge`.
fn under_oclgrind(work: impl FnOnce(&Queue), judge: impl FnOnce(&str)) {
    if env::var_os(CHILD).is_some() {
        let context = Context::builder().build().unwrap();
        assert_eq!(describe(context.devices()[0]).unwrap().platform, "Oclgrind");
        return work(&Queue::new(&context, context.devices()[0], None).unwrap());
    }
    let libraries = LIBRARY_FOLDERS.map(|folder| Path::new(folder).join("liboclgrind-rt-icd.so"));
    let library =
        libraries.iter().find(|library| library.exists()).expect("this test needs Oclgrind: install oclgrind");
    let vendors = tempfile::tempdir().unwrap();
    fs::write(vendors.path().join("oclgrind.icd"), format!("{}\n", library.display())).unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([CHILD, "OCLGRIND_DATA_RACES", "OCLGRIND_UNIFORM_WRITES"].map(|name| (name, "1")))
        .env("OCLGRIND_MAX_ERRORS", "5")
        // Oclgrind 21.10 cannot run the hint that LLVM leaves where it inlines a `restrict` parameter.
        .env("OCLGRIND_BUILD_OPTIONS", "-Drestrict=")
        .env("OCL_ICD_VENDORS", vendors.path())
        .env_remove("OCL_ICD_FILENAMES")
        .env_remove("OCLGRIND_LOG")
        .env_remove("RUST_TEST_NOCAPTURE")
        .output()
        .unwrap();
    let [results, reports] = [child.stdout, child.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(child.status.success() && results.contains("1 passed"), "{results}{reports}");
    judge(&reports);
}

/// Runs a case in buffers that end with their last element, and returns C as [`Case::check`] takes it.
fn run(queue: &Queue, program: &mut Compiled, schedule: &Schedule, case: &Case) -> Vec<u8> {
    let (Call { offsets, leading, .. }, precision) = (case.call, case.problem.precision);
    let mut c = case.initial_c();
    let buffers = [0, 1, 2].map(|operand| {
        let shape = case.problem.shapes()[operand];
        let elements = offsets[operand] + (shape.columns - 1) * leading[operand] + shape.rows;
        let bytes = &case.inputs.get(operand).unwrap_or(&c)[..(elements * precision.bytes()) as usize];
        Buffer::builder().queue(queue.clone()).len(bytes.len()).copy_host_slice(bytes).build().unwrap()
    });
    let mut scratch = Scratch::default();
    scratch.reserve(queue, schedule).unwrap();
    let cores = buffers.each_ref().map(|buffer| buffer.as_core());
    let operands = Operands { precision, buffers: cores, scratch: &scratch, alpha: case.alpha, beta: case.beta };
    program.enqueue(queue, &schedule.launches, &operands, None).unwrap();
    buffers[2].read(&mut c[..buffers[2].len()]).enq().unwrap();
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

fn assert_clean(family: &str) {
    under_oclgrind(
        |queue| {
            for (config, problem) in sample(family, &describe(queue.device()).unwrap(), SIDE).take(SAMPLES) {
                check(queue, &config, &problem);
            }
        },
        |reports| assert!(reports.is_empty(), "{reports}"),
    );
}

#[test]
fn simple_runs_clean() {
    assert_clean("simple");
}

#[test]
fn tiled_runs_clean() {
    assert_clean("tiled");
}

#[test]
fn packed_runs_clean() {
    assert_clean("packed");
}

#[test]
fn the_default_for_a_large_problem_on_a_large_gpu_runs_clean() {
    under_oclgrind(
        |queue| {
            let gpu = DeviceRecord { vendor: "AMD".into(), ..describe(queue.device()).unwrap() };
            check(queue, &defaults(&gpu, &Problem::COMMON)[0], &Problem::COMMON);
        },
        |reports| assert!(reports.is_empty(), "{reports}"),
    );
}

/// Runs a sampled kernel after `spoil` has changed its source or its call.
fn run_spoilt(queue: &Queue, family: &str, spoil: impl FnOnce(&mut String, &mut Call)) {
    let (config, problem) = sample(family, &describe(queue.device()).unwrap(), SIDE).next().unwrap();
    let (mut recipe, case) = (Recipe::of(&config, &problem).unwrap(), case(&problem, [5, 4, 3], 0, [1.0, 0.0]));
    let mut call = case.call;
    spoil(&mut recipe.program.source, &mut call);
    run(queue, &mut Compiled::build(queue, &recipe.program).unwrap(), &recipe.schedule(&call), &case);
}

#[test]
fn a_kernel_without_its_barriers_is_reported() {
    under_oclgrind(
        |queue| run_spoilt(queue, "tiled", |source, _| *source = source.replace("barrier(", "(void)(")),
        |reports| assert!(reports.contains("data race"), "{reports}"),
    );
}

#[test]
fn a_read_of_one_element_past_a_is_reported() {
    under_oclgrind(
        |queue| run_spoilt(queue, "simple", |_, call| call.offsets[0] += 1),
        |reports| assert!(reports.contains("Invalid read"), "{reports}"),
    );
}
