//! A matrix on the host, laid out as it will be in its buffer.

use gemmcrowd_core::{ElementType, Extent};
use gemmcrowd_engine::elements::{GUARD_BYTES, POISON, decode, fill_randomly};
use rayon::prelude::*;

/// One operand of each product. Everything outside the matrices is poison: the offset, the ends of columns, the gaps in a batch, and a guard.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub element: ElementType,
    pub extent: Extent,
    pub offset: u32,
    pub leading: u32,
    /// From one matrix to the next, which must leave room for it. With 0 there is only one.
    pub stride: u32,
    pub batch: u32,
}

impl Placement {
    fn unit_bytes(&self) -> usize {
        self.element.unit_bytes() as usize
    }

    pub(crate) fn offset_bytes(&self) -> usize {
        self.offset as usize * self.unit_bytes()
    }

    pub(crate) fn pitch_bytes(&self) -> usize {
        self.leading as usize * self.unit_bytes()
    }

    pub(crate) fn column_bytes(&self) -> usize {
        self.extent.rows as usize * self.unit_bytes()
    }

    /// From the first column's start to the last one's end, with its gap.
    pub(crate) fn matrix_bytes(&self) -> usize {
        self.pitch_bytes() * self.extent.columns as usize
    }

    /// The same with the gap before the next matrix.
    pub(crate) fn stride_bytes(&self) -> usize {
        self.matrix_bytes().max(self.stride as usize * self.unit_bytes())
    }

    /// Where a product's matrix begins.
    pub(crate) fn start_bytes(&self, product: usize) -> usize {
        self.offset_bytes() + product * self.stride as usize * self.unit_bytes()
    }

    /// Where the guard begins.
    pub(crate) fn end_bytes(&self) -> usize {
        self.start_bytes(self.batch as usize - 1) + self.matrix_bytes()
    }

    pub(crate) fn buffer_bytes(&self) -> usize {
        self.end_bytes() + GUARD_BYTES
    }

    pub(crate) fn poisoned(&self) -> Vec<u8> {
        vec![POISON; self.buffer_bytes()]
    }

    /// Uniform between -1 and 1.
    pub(crate) fn random(&self, seed: u64) -> Vec<u8> {
        let mut bytes = self.poisoned();
        let matrices = bytes[self.offset_bytes()..self.end_bytes()].par_chunks_mut(self.stride_bytes());
        matrices.enumerate().for_each(|(product, matrix)| {
            matrix[..self.matrix_bytes()].par_chunks_mut(self.pitch_bytes()).enumerate().for_each(|(column, bytes)| {
                let index = product * self.extent.columns as usize + column;
                let mut rng = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ index as u64).fork();
                fill_randomly(self.element, &mut bytes[..self.column_bytes()], &mut rng);
            });
        });
        bytes
    }

    /// Fills `reals` from a column of a product's matrix, beginning at `row`, where a block begins. A complex element takes two.
    pub(crate) fn read(&self, bytes: &[u8], product: usize, (row, column): (usize, usize), reals: &mut [f64]) {
        let start = self.start_bytes(product)
            + column * self.pitch_bytes()
            + self.element.units(row as u32) as usize * self.unit_bytes();
        decode(self.element, &bytes[start..], reals);
    }
}
