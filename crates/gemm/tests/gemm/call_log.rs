//! `GEMMCROWD_LOG_CALLS`.

use std::fs;

use gemmcrowd_gemm::{Gemm, Layout, Matrix};

use crate::{
    choices::in_fresh_home,
    opencl::{self, download, upload},
};

const HEADER: &str = "m\tn\tk\ttrans\tbatch\tprecision\tcalls\n";

const ROWS: &str = "5\t6\t7\tnn\t1\ts\t2\n6\t5\t7\ttn\t2\ts\t1\n";

/// Without the counts' padding.
fn logged() -> String {
    fs::read_to_string("calls.tsv").unwrap().replace(' ', "")
}

/// Two distinct problems, and a call that multiplies nothing.
fn multiply() {
    let queue = opencl::queue();
    let (input, output) = (upload(&queue, &[1_f32; 100]), upload(&queue, &[0_f32; 100]));
    let (a, c) = (Matrix::new(&input, 7), Matrix::new(&output, 7));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    gemm.enqueue(Layout::ColumnMajor, [5, 6, 7], 1.0, a, a, 0.0, c).unwrap();
    gemm.enqueue(Layout::ColumnMajor, [5, 6, 7], 1.0, a.offset(1), a, 0.0, c).unwrap();
    gemm.enqueue(Layout::ColumnMajor, [2, 2, 2], 0.0, a, a, 0.0, c).unwrap();
    gemm.enqueue_batch(Layout::RowMajor, [5, 6, 7], 2, 1.0, a, a.transposed(), 0.0, c.stride(50)).unwrap();
    assert_eq!(download(&output)[50], 7.0);
}

#[test]
fn each_distinct_problem_is_counted_in_column_major_terms() {
    let work = || {
        multiply();
        assert_eq!(logged(), format!("{HEADER}{ROWS}"));
    };
    in_fresh_home(|command| _ = command.env("GEMMCROWD_LOG_CALLS", "calls.tsv"), work);
}

#[test]
fn a_later_run_adds_its_own_rows_and_its_header_if_that_is_new() {
    let work = || {
        let earlier = "m\tn\tk\ttrans\tbatch\tprecision\n5\t6\t7\tnn\t1\ts\n";
        fs::write("calls.tsv", earlier).unwrap();
        multiply();
        assert_eq!(logged(), format!("{earlier}{HEADER}{ROWS}"));
    };
    in_fresh_home(|command| _ = command.env("GEMMCROWD_LOG_CALLS", "calls.tsv"), work);
}

#[test]
fn a_log_that_cannot_be_written_costs_one_warning() {
    if let Some(warnings) = in_fresh_home(|command| _ = command.env("GEMMCROWD_LOG_CALLS", "no/folder"), multiply) {
        assert_eq!(warnings.matches("gemmcrowd: cannot log calls in no/folder").count(), 1, "{warnings}");
    }
}
