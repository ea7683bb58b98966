//! The product in double precision on the host, by the `matrixmultiply` crate.
#![expect(unsafe_code, reason = "matrixmultiply takes raw pointers")]

use std::ops::Range;

use gemmcrowd_core::{Operand, Transpose};
use matrixmultiply::CGemmOption::Standard;
use rayon::prelude::*;

use crate::{case::Case, host_matrix::Placement};

/// Operands are widened a block at a time, so that no second copy of them is held.
const BLOCK: usize = 256;

/// A or B of one product.
#[derive(Clone, Copy)]
struct Factor<'a> {
    placement: &'a Placement,
    bytes: &'a [u8],
    product: usize,
    transpose: Transpose,
    /// Real numbers in an element.
    parts: usize,
}

/// A block of op(X), with the strides that `matrixmultiply` wants.
struct Block {
    reals: Vec<f64>,
    strides: (isize, isize),
}

impl Factor<'_> {
    fn block(&self, corner: (usize, usize), size: (usize, usize)) -> Block {
        let parts = self.parts;
        let flip = |(first, second)| if self.transpose == Transpose::N { (first, second) } else { (second, first) };
        let ((row, column), (rows, columns)) = (flip(corner), flip(size));
        let mut reals = vec![0.0; rows * columns * parts];
        for (index, line) in reals.chunks_mut(rows * parts).enumerate() {
            self.placement.read(self.bytes, self.product, (row, column + index), line);
        }
        if self.transpose == Transpose::C {
            reals.iter_mut().skip(1).step_by(2).for_each(|imaginary| *imaginary = -*imaginary);
        }
        let (row_stride, column_stride) = flip((1, rows));
        Block { reals, strides: (row_stride as isize, column_stride as isize) }
    }
}

/// op(A) op(B) for each product, column-major and tightly packed, with two reals for a complex element.
pub(crate) fn product(case: &Case) -> Vec<f64> {
    let problem = &case.problem;
    let [m, n, k] = problem.size().map(|size| size as usize);
    let height = m * problem.precision.parts() as usize;
    let mut all = vec![0.0; height * n * problem.batch as usize];
    // A C with few columns is shared out along k too.
    let pieces = rayon::current_num_threads().div_ceil(n.div_ceil(BLOCK) * problem.batch as usize);
    let piece_depth = k.div_ceil(pieces).next_multiple_of(BLOCK);
    all.par_chunks_mut(height * n).enumerate().for_each(|(product, c)| {
        let [a, b] = Operand::INPUTS.map(|input| Factor {
            placement: &case.placements[input],
            bytes: case.input(input),
            product,
            transpose: problem.trans.of(input),
            parts: problem.precision.parts() as usize,
        });
        c.par_chunks_mut(BLOCK * height).enumerate().for_each(|(panel, c)| {
            let columns = panel * BLOCK..panel * BLOCK + c.len() / height;
            let piece = |first: usize| panel_of(a, b, m, columns.clone(), first..k.min(first + piece_depth));
            for sums in (0..k).into_par_iter().step_by(piece_depth).map(piece).collect::<Vec<_>>() {
                c.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            }
        });
    });
    all
}

/// Some terms of some columns of the product.
#[rustfmt::skip]
fn panel_of(a: Factor, b: Factor, m: usize, columns: Range<usize>, terms: Range<usize>) -> Vec<f64> {
    let parts = a.parts;
    let mut sums = vec![0.0; m * columns.len() * parts];
    for depth in terms.clone().step_by(BLOCK) {
        let depths = BLOCK.min(terms.end - depth);
        let b = b.block((depth, columns.start), (depths, columns.len()));
        for row in (0..m).step_by(BLOCK) {
            let rows = BLOCK.min(m - row);
            let a = a.block((row, depth), (rows, depths));
            let ((rsa, csa), (rsb, csb), one) = (a.strides, b.strides, [1.0, 0.0]);
            let (a, b, c) = (a.reals.as_ptr(), b.reals.as_ptr(), sums[row * parts..].as_mut_ptr());
            // SAFETY: the blocks were just made with these sizes, and rows x columns lies within the sums.
            unsafe {
                if parts == 1 {
                    matrixmultiply::dgemm(rows, depths, columns.len(), 1.0, a, rsa, csa, b, rsb, csb, 1.0, c, 1, m as isize);
                } else {
                    matrixmultiply::zgemm(
                        Standard, Standard, rows, depths, columns.len(),
                        one, a.cast(), rsa, csa, b.cast(), rsb, csb, one, c.cast(), 1, m as isize,
                    );
                }
            }
        }
    }
    sums
}
