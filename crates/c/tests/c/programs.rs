//! The programs in `tests/programs`, which check their own results.

use std::fs;

use gemmcrowd_testbed::{run, with_fault};

use crate::installed::Workshop;

fn output_of(source: &str) -> String {
    let workshop = Workshop::new();
    run(&mut workshop.command(workshop.build(source))).trim().to_owned()
}

#[test]
fn every_precision_layout_and_kind_of_batch_is_right() {
    assert_eq!(output_of("tests/programs/products.c"), "right");
}

#[test]
fn a_wrong_call_gets_a_status_and_a_message() {
    assert_eq!(output_of("tests/programs/refusals.c"), env!("CARGO_PKG_VERSION"));
}

#[test]
fn threads_and_queues_out_of_order_get_right_products_in_cpp() {
    assert_eq!(output_of("tests/programs/concurrency.cpp"), "right");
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
        ("a queue without answers", "clGetCommandQueueInfo answered status -7777"),
    ] {
        let output = with_fault(&mut workshop.command(&program), fault).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(words), "{fault}: {message}");
    }
}
