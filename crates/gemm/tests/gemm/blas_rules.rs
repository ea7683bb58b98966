//! What BLAS promises for zeros and empty sizes.

use gemmcrowd_gemm::{Gemm, Layout, Matrix, ocl::prm::Float2};

use crate::opencl::{self, download, upload};

const NAN: f32 = f32::NAN;

/// C after a column-major call in which every leading dimension is 2.
fn multiplied(size: [usize; 3], alpha: f32, a_and_b: &[f32], beta: f32, c: [f32; 4]) -> Vec<f32> {
    let queue = opencl::queue();
    let (input, c) = (upload(&queue, a_and_b), upload(&queue, &c));
    let input = Matrix::new(&input, 2);
    let mut gemm = Gemm::untuned(&queue).unwrap();
    gemm.enqueue(Layout::ColumnMajor, size, alpha, input, input, beta, Matrix::new(&c, 2)).unwrap();
    download(&c)
}

#[test]
fn with_beta_zero_c_is_not_read() {
    assert_eq!(multiplied([2; 3], 1.0, &[1.0, 2.0, 3.0, 4.0], 0.0, [NAN; 4]), [7.0, 10.0, 15.0, 22.0]);
}

#[test]
fn with_alpha_zero_neither_a_nor_b_is_read() {
    assert_eq!(multiplied([2; 3], 0.0, &[NAN; 4], 2.0, [1.0, 2.0, 3.0, 4.0]), [2.0, 4.0, 6.0, 8.0]);
    assert_eq!(multiplied([2; 3], 0.0, &[NAN], 0.0, [NAN; 4]), [0.0; 4]);
}

#[test]
fn with_k_zero_c_is_scaled_whatever_alpha_is() {
    assert_eq!(multiplied([1, 2, 0], NAN, &[NAN], -1.0, [1.0, 2.0, 3.0, 4.0]), [-1.0, 2.0, -3.0, 4.0]);
}

#[test]
fn with_m_or_n_zero_nothing_happens() {
    for size in [[0, 2, 2], [2, 0, 2], [0; 3]] {
        assert_eq!(multiplied(size, 1.0, &[NAN], 0.0, [1.0, 2.0, 3.0, 4.0]), [1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn with_alpha_zero_and_beta_one_even_an_infinite_c_stays_as_it_is() {
    let queue = opencl::queue();
    let infinite = [Float2::new(f32::INFINITY, 1.0)];
    let (input, c) = (upload(&queue, &infinite), upload(&queue, &infinite));
    let (input, zero, one) = (Matrix::new(&input, 1), Float2::new(0.0, 0.0), Float2::new(1.0, 0.0));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    gemm.enqueue(Layout::RowMajor, [1; 3], zero, input, input, one, Matrix::new(&c, 1)).unwrap();
    assert_eq!(download(&c), infinite);
}
