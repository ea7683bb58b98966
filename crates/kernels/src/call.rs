//! The sizes of one call, and where its matrices lie.

use gemmcrowd_core::{Problem, Transpose, Transposes};

/// Where the column-major matrices of one call lie in their buffers, in elements, as [A, B, C].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub size: [u32; 3],
    pub offsets: [u32; 3],
    pub leading: [u32; 3],
}

impl Call {
    pub fn tightly_packed(problem: &Problem) -> Self {
        Self { size: problem.size(), offsets: [0; 3], leading: problem.shapes().map(|shape| shape.rows) }
    }

    /// The same product as about `count` calls, each for a slab of C along its longer side.
    pub(crate) fn slabs(self, trans: Transposes, count: u32) -> impl Iterator<Item = Self> {
        let [m, n, _] = self.size;
        let is_cut_along_n = n >= m;
        let length = m.max(n);
        // A power of two keeps every slab as well aligned as the first.
        let width = if count > 1 { 1 << (length / count).max(1).ilog2() } else { length };
        (0..length).step_by(width as usize).map(move |start| {
            let extent = width.min(length - start);
            if is_cut_along_n { self.columns(start, extent, trans.b) } else { self.rows(start, extent, trans.a) }
        })
    }

    /// The call for some rows of C, which needs those rows of op(A).
    fn rows(self, first: u32, count: u32, trans_a: Transpose) -> Self {
        let ([_, n, k], [a, b, c], [lda, _, _]) = (self.size, self.offsets, self.leading);
        let a_step = if trans_a == Transpose::N { 1 } else { lda };
        Self { size: [count, n, k], offsets: [a + first * a_step, b, c + first], ..self }
    }

    /// The call for some columns of C, which needs those columns of op(B).
    fn columns(self, first: u32, count: u32, trans_b: Transpose) -> Self {
        let ([m, _, k], [a, b, c], [_, ldb, ldc]) = (self.size, self.offsets, self.leading);
        let b_step = if trans_b == Transpose::N { ldb } else { 1 };
        Self { size: [m, count, k], offsets: [a, b + first * b_step, c + first * ldc], ..self }
    }
}
