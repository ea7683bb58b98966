//! Seeded random calls against the host. Each pair of transposes costs a build, so the precisions share them out.

use std::ops::Range;

use fastrand::Rng;
use gemmcrowd_gemm::{
    Bfloat16, Gemm, Layout,
    ocl::prm::{Double2, Float2},
};

use crate::{
    host::{Number, check_random_call},
    opencl,
};

/// Each default that they meet costs a build too, so there are few calls of each kind.
const MIDDLING: [Range<usize>; 3] = [72..110, 72..110, 1..80];

fn check_products<T: Number>(transposes: &[&str], sizes: [Range<usize>; 3]) {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(1));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    for trans in transposes {
        for layout in [Layout::ColumnMajor, Layout::RowMajor].repeat(2) {
            let size = sizes.clone().map(|range| rng.usize(range));
            check_random_call::<T>(&mut gemm, &queue, &mut rng, layout, trans, size);
        }
    }
}

#[test]
fn half_precision_products_match_the_host() {
    check_products::<u16>(&["nn", "tt"], MIDDLING);
}

#[test]
fn bfloat16_products_match_the_host() {
    check_products::<Bfloat16>(&["tn"], MIDDLING);
}

#[test]
fn single_precision_products_match_the_host() {
    check_products::<f32>(&["nn", "nt", "tn", "tt"], MIDDLING);
}

#[test]
fn double_precision_products_match_the_host_and_conjugation_only_transposes_them() {
    check_products::<f64>(&["nt", "tn", "cn"], MIDDLING);
}

#[test]
fn complex_single_products_match_the_host() {
    check_products::<Float2>(&["nn", "ct", "tc"], MIDDLING);
}

#[test]
fn complex_double_products_match_the_host() {
    check_products::<Double2>(&["nc", "cn", "cc"], MIDDLING);
}

#[test]
fn tiny_products_match_the_host() {
    check_products::<f32>(&["nn"], [1..6, 1..6, 1..6]);
}

#[test]
fn long_sums_match_the_host() {
    check_products::<f32>(&["nn"], [1..3, 1..3, 5000..9000]);
    check_products::<f32>(&["nn"], [150..160, 150..160, 250..280]);
}
