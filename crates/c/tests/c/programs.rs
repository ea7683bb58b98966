//! The programs in `tests/programs`, which check their own results.

use std::fs;

use gemmcrowd_testbed::{run, with_fault};

use crate::installed::Workshop;

fn output_of(source: &str) -> String {
    output_in(&Workshop::new(), source)
}

fn output_in(workshop: &Workshop, source: &str) -> String {
    run(&mut workshop.command(workshop.build(source))).trim().to_owned()
}

#[test]
fn every_precision_layout_and_kind_of_batch_is_right_and_the_compiler_prints_no_warning() {
    let workshop = Workshop::new();
    let output = workshop.command(workshop.build("tests/programs/products.c")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!([&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text)), ["right\n", ""]);
}

#[test]
fn a_wrong_call_gets_a_status_and_a_message() {
    assert_eq!(output_of("tests/programs/refusals.c"), env!("CARGO_PKG_VERSION"));
}

#[test]
fn threads_and_queues_out_of_order_get_right_products_in_cpp() {
    assert_eq!(output_in(&Workshop::new().with_copying_winner(), "tests/programs/concurrency.cpp"), "right");
}

#[test]
fn buffers_that_overlap_or_forbid_access_are_refused_and_host_memory_may_have_any_alignment() {
    assert_eq!(output_of("tests/programs/buffers.c"), "right");
}

#[test]
fn scratch_keeps_to_its_limit_and_what_the_program_releases_is_let_go() {
    assert_eq!(output_in(&Workshop::new().with_copying_winner(), "tests/programs/lifetimes.c"), "right");
}

#[test]
fn products_are_prepared_described_and_timed() {
    let workshop = Workshop::new().with_copying_winner();
    assert_eq!(output_in(&workshop, "tests/programs/control.c"), "right");
    assert!(!workshop.path("home/cache").exists() && fs::read_dir(workshop.path("kernels")).unwrap().count() > 0);
}

#[test]
fn with_our_cache_kept_pocl_generates_no_code_though_its_own_is_empty() {
    let workshop = Workshop::new();
    let mut program = workshop.command(workshop.build("tests/programs/count_builds.c"));
    let generates_code = ["first", "second"].map(|folder| {
        let output = program
            .arg("and scale")
            .env("POCL_CACHE_DIR", workshop.path(folder))
            .env("POCL_DEBUG", "llvm")
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stderr).contains("llvm_codegen")
    });
    assert_eq!(generates_code, [true, false]);
}

#[test]
fn a_sub_devices_programs_are_cached() {
    let workshop = Workshop::new();
    let mut program = workshop.command(workshop.build("tests/programs/count_builds.c"));
    assert_eq!([run(program.arg("on a sub-device")), run(&mut program)], ["1\n", "0\n"]);
}

#[test]
fn a_second_start_compiles_nothing_unless_the_cache_is_damaged() {
    let workshop = Workshop::new();
    let mut program = workshop.command(workshop.build("tests/programs/count_builds.c"));
    assert_eq!([run(&mut program), run(&mut program)], ["1\n", "0\n"]);

    for file in fs::read_dir(workshop.path("home/cache")).unwrap() {
        fs::File::options().write(true).open(file.unwrap().path()).unwrap().set_len(100).unwrap();
    }
    assert_eq!([run(&mut program), run(&mut program)], ["1\n", "0\n"]);
}

#[test]
fn a_driver_that_fails_gives_an_error_with_its_reason() {
    let workshop = Workshop::new();
    let program = workshop.build("examples/multiply.c");
    for (fault, words) in [
        ("no compiler", "the compiler refused the kernel"),
        ("miscompiles -D", "no kernel passed its check"),
        ("a queue without answers", "clGetCommandQueueInfo answered status -7777"),
    ] {
        let output = with_fault(&mut workshop.command(&program), fault).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(words), "{fault}: {message}");
    }
}
