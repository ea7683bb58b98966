//! Other runtimes, and drivers with faults.

use fastrand::Rng;
use gemmcrowd_gemm::{Error, Gemm, KernelSource, Layout, Product, ocl::prm::Float2};
use gemmcrowd_testbed::{Runtime, in_child, with_fault};

use crate::{
    choices::{cube, entry, open, tiled},
    host::check_random_call,
    opencl,
};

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

#[test]
fn a_refused_launch_is_the_drivers_error_also_where_it_understates_the_largest_group() {
    let work = || {
        let error =
            Gemm::untuned(&opencl::queue()).unwrap().prepare(&[Product::new::<f32>(Layout::RowMajor, [256; 3])]);
        assert!(matches!(error, Err(Error::Driver { .. })), "{error:?}");
    };
    in_child(|command| _ = with_fault(Runtime::Rusticl.select(command), "out of resources"), work);
}

#[test]
fn a_k_that_is_too_long_for_rusticl_is_refused_with_the_cause() {
    Runtime::Rusticl.run(|| {
        let long = Product::new::<f32>(Layout::RowMajor, [4, 4, 100_000]);
        let error = Gemm::untuned(&opencl::queue()).unwrap().prepare(&[long]).unwrap_err();
        assert!(matches!(&error, Error::Unsupported(it) if it.contains("loops") && it.contains("100000")), "{error:?}");
    });
}

#[test]
fn a_winner_whose_loops_rusticl_ends_early_serves_only_a_short_k() {
    Runtime::Rusticl.run(|| {
        let (queue, mut rng, sizes) = (opencl::queue(), Rng::with_seed(1), [[8, 8, 64], [8, 8, 16_000]]);
        let mut config = tiled(1);
        let parameters = [("tile_m", 64), ("tile_n", 32), ("tile_k", 16), ("item_m", 8), ("item_n", 8), ("unroll", 2)];
        config.parameters.extend(parameters.map(|(name, value)| (name.to_owned(), value)));
        let mut gemm = open(&queue, sizes.map(|size| entry(cube(1).with_size(size), config.clone())).to_vec());
        let sources = sizes.map(|size| {
            let size = size.map(|size| size as usize);
            check_random_call::<f32>(&mut gemm, &queue, &mut rng, Layout::ColumnMajor, "nn", size);
            gemm.describe(&Product::new::<f32>(Layout::ColumnMajor, size)).unwrap().source
        });
        assert_eq!(sources, [KernelSource::Tuned, KernelSource::Default]);
    });
}
