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
        let side = usize::from(self.size[1] >= self.size[0]);
        let length = self.size[side];
        // A power of two keeps every slab as well aligned as the first.
        let width = if count > 1 { 1 << (length / count).max(1).ilog2() } else { length };
        // Rows of C are rows of op(A), and its columns are columns of op(B).
        let is_across_columns = [trans.a != Transpose::N, trans.b == Transpose::N][side];
        (0..length).step_by(width as usize).map(move |start| {
            let mut slab = self;
            slab.size[side] = width.min(length - start);
            slab.offsets[side] += start * if is_across_columns { self.leading[side] } else { 1 };
            slab.offsets[2] += start * if side == 1 { self.leading[2] } else { 1 };
            slab
        })
    }
}
