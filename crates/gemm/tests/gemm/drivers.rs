//! Other runtimes, and drivers with faults.

use fastrand::Rng;
use gemmcrowd_gemm::{
    Error, Gemm, Layout, Matrix,
    ocl::{Buffer, prm::Float2},
};
use gemmcrowd_testbed::{Runtime, in_child, with_fault};

use crate::{host::check_random_call, opencl};

/// Shows which kernels served.
fn multiply() -> String {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(1));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    check_random_call::<f32>(&mut gemm, &queue, &mut rng, Layout::RowMajor, "nt", [70, 85, 83]);
    check_random_call::<u16>(&mut gemm, &queue, &mut rng, Layout::ColumnMajor, "tn", [91, 75, 40]);
    check_random_call::<Float2>(&mut gemm, &queue, &mut rng, Layout::ColumnMajor, "cn", [91, 75, 9]);
    format!("{gemm:?}")
}

#[test]
fn products_are_right_on_intels_runtime() {
    Runtime::Intel.run(|| drop(multiply()));
}

#[test]
fn products_are_right_on_rusticl() {
    Runtime::Rusticl.run(|| drop(multiply()));
}

#[test]
fn a_default_that_the_compiler_refuses_gives_way_to_the_next() {
    let work = || {
        let served = multiply();
        assert!(!served.contains("packed") && !served.contains("blocked"), "{served}");
    };
    in_child(|command| _ = with_fault(command, "refuses the families for CPUs"), work);
}

#[test]
fn a_status_that_opencl_does_not_define_is_an_error_and_no_panic() {
    let work = || {
        let error = Gemm::untuned(&opencl::queue()).unwrap_err();
        assert!(matches!(error, Error::Driver { status: None, code: Some(-7777), .. }), "{error:?}");
    };
    in_child(|command| _ = with_fault(command, "a queue without answers"), work);
}

/// Only that kind of error tells a caller that C may be half written.
#[test]
fn a_refused_launch_is_the_drivers_error_also_where_it_understates_the_largest_group() {
    let work = || {
        let queue = opencl::queue();
        let [a, b, c] = [(); 3].map(|()| Buffer::<f32>::builder().queue(queue.clone()).len(1 << 16).build().unwrap());
        let [a, b, c] = [&a, &b, &c].map(|buffer| Matrix::new(buffer, 256));
        let error = Gemm::untuned(&queue).unwrap().enqueue(Layout::RowMajor, [256; 3], 1.0, a, b, 1.0, c).unwrap_err();
        assert!(matches!(error, Error::Driver { .. }), "{error:?}");
    };
    in_child(|command| _ = with_fault(Runtime::Rusticl.select(command), "out of resources"), work);
}
