//! The product in double precision on the host, by the `matrixmultiply` crate.
#![expect(unsafe_code, reason = "matrixmultiply takes raw pointers")]

use gemmcrowd_core::{Problem, Transpose};
use matrixmultiply::CGemmOption::Standard;
use rayon::prelude::*;

use crate::host_matrix::Placement;

/// Operands are widened a block at a time, so that no second copy of them is held.
const BLOCK: usize = 256;

/// A block of op(X), with the strides that `matrixmultiply` wants.
struct Block {
    reals: Vec<f64>,
    strides: (isize, isize),
}

impl Block {
    fn read(
        placement: &Placement,
        bytes: &[u8],
        transpose: Transpose,
        corner: (usize, usize),
        size: (usize, usize),
    ) -> Self {
        let parts = placement.precision.parts() as usize;
        let flip = |(first, second)| if transpose == Transpose::N { (first, second) } else { (second, first) };
        let ((row, column), (rows, columns)) = (flip(corner), flip(size));
        let mut reals = vec![0.0; rows * columns * parts];
        for (index, line) in reals.chunks_mut(rows * parts).enumerate() {
            placement.read(bytes, row, column + index, line);
        }
        if transpose == Transpose::C {
            reals.iter_mut().skip(1).step_by(2).for_each(|imaginary| *imaginary = -*imaginary);
        }
        let (row_stride, column_stride) = flip((1, rows));
        Self { reals, strides: (row_stride as isize, column_stride as isize) }
    }
}

/// op(A) op(B), column-major and tightly packed, with two reals for a complex element.
pub(crate) fn product(problem: &Problem, placements: &[Placement; 3], a: &[u8], b: &[u8]) -> Vec<f64> {
    let [m, n, k] = problem.size().map(|size| size as usize);
    let parts = problem.precision.parts() as usize;
    let width = n.div_ceil(rayon::current_num_threads()).clamp(16, BLOCK);
    let mut product = vec![0.0; m * n * parts];
    product.par_chunks_mut(width * m * parts).enumerate().for_each(|(panel, c)| {
        let columns = c.len() / (m * parts);
        for depth in (0..k).step_by(BLOCK) {
            let depths = BLOCK.min(k - depth);
            let b = Block::read(&placements[1], b, problem.trans.b, (depth, panel * width), (depths, columns));
            for row in (0..m).step_by(BLOCK) {
                let rows = BLOCK.min(m - row);
                let a = Block::read(&placements[0], a, problem.trans.a, (row, depth), (rows, depths));
                let ((rsa, csa), (rsb, csb)) = (a.strides, b.strides);
                let (a, b, c) = (a.reals.as_ptr(), b.reals.as_ptr(), c[row * parts..].as_mut_ptr());
                // SAFETY: the blocks were just made with these sizes, and rows x columns lies within this panel of C.
                unsafe {
                    if parts == 1 {
                        matrixmultiply::dgemm(
                            rows, depths, columns, 1.0, a, rsa, csa, b, rsb, csb, 1.0, c, 1, m as isize,
                        );
                    } else {
                        let one = [1.0, 0.0];
                        matrixmultiply::zgemm(
                            Standard,
                            Standard,
                            rows,
                            depths,
                            columns,
                            one,
                            a.cast(),
                            rsa,
                            csa,
                            b.cast(),
                            rsb,
                            csb,
                            one,
                            c.cast(),
                            1,
                            m as isize,
                        );
                    }
                }
            }
        }
    });
    product
}
