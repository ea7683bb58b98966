//! The sizes of one call, and where its matrices lie.

use gemmcrowd_core::{Operand, PerOperand, Problem, Transpose, Transposes};

use crate::plan::epilogue::Epilogue;

/// Where the column-major matrices of one call lie in their buffers, in the units of their element types.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub size: [u32; 3],
    pub batch: u32,
    /// Of the first product's matrix or, where the offsets are listed, of the first of them in the list.
    pub offsets: PerOperand<u32>,
    pub leading: PerOperand<u32>,
    pub spacing: PerOperand<Spacing>,
    /// How far each buffer begins past an address that suits any vector. Only one over the caller's memory does.
    pub misalignment: PerOperand<u32>,
    pub epilogue: Epilogue,
    pub bias_offset: u32,
}

/// No kernel loads more elements at once.
const WIDEST: u32 = 16;

/// How the matrices of one operand follow each other in a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spacing {
    /// With 0, all products share one matrix.
    Stride(u32),
    /// Each has its offset in a list. All of them are multiples of this number.
    Listed { alignment: u32 },
}

impl Spacing {
    /// The reserved stride that tells `cl/elements.cl` to read the offsets from a list.
    pub const LISTED: u32 = i32::MAX as u32;

    pub fn listed(offsets: &[u32]) -> Self {
        Self::Listed { alignment: 1 << offsets.iter().fold(WIDEST, |bits, offset| bits | offset).trailing_zeros() }
    }
}

impl Call {
    pub fn tightly_packed(problem: &Problem) -> Self {
        Self::with_gaps(problem, 0)
    }

    /// With so many unused units in front of each matrix, and after each column, or the next number that its type allows.
    /// A column of quantized blocks is first padded to the gap's alignment, which whole blocks seldom have.
    pub fn with_gaps(problem: &Problem, gap: u32) -> Self {
        let extents = problem.extents();
        let gaps = PerOperand::from_fn(|operand| gap.next_multiple_of(problem.precision.element(operand).alignment()));
        let leading = PerOperand::from_fn(|operand| {
            let is_padded = gap > 0 && problem.precision.element(operand).is_quantized();
            extents[operand].rows.next_multiple_of(if is_padded { 1 << gap.trailing_zeros() } else { 1 })
                + gaps[operand]
        });
        let stride = |it: Operand| if problem.batch == 1 { 0 } else { leading[it] * extents[it].columns + gaps[it] };
        Self {
            size: problem.size(),
            batch: problem.batch,
            offsets: gaps,
            leading,
            spacing: PerOperand::from_fn(|operand| Spacing::Stride(stride(operand))),
            misalignment: PerOperand::all(0),
            epilogue: Epilogue::NONE,
            bias_offset: 0,
        }
    }

    /// For a buffer over the caller's memory. The address counts units.
    pub fn set_buffer_address(&mut self, operand: Operand, address: usize) {
        self.misalignment[operand] = (address % WIDEST as usize) as u32;
    }

    /// The offset of the bias for a part of C that begins at this row and column.
    pub fn bias_offset_at(&self, row: u32, column: u32) -> u32 {
        self.bias_offset + self.epilogue.bias.map_or(0, |axis| axis.pick(row, column))
    }

    /// As kernels take it.
    pub fn stride(&self, operand: Operand) -> u32 {
        match self.spacing[operand] {
            Spacing::Stride(stride) => stride,
            Spacing::Listed { .. } => Spacing::LISTED,
        }
    }

    /// The OR of the offset and the stride. It is divisible by a power of two only if all of the operand's matrices are
    /// aligned to that.
    pub fn start_bits(&self, operand: Operand) -> u32 {
        let within_buffer = match self.spacing[operand] {
            Spacing::Stride(stride) => self.offsets[operand] | stride,
            Spacing::Listed { alignment } => alignment,
        };
        self.misalignment[operand] | within_buffer
    }

    pub fn has_list(&self) -> bool {
        self.spacing.into_iter().any(|spacing| matches!(spacing, Spacing::Listed { .. }))
    }

    /// Divides a call without a list into about `count` smaller ones: parts of the batch, or else slabs of one product.
    pub(crate) fn parts(self, trans: Transposes, count: u32) -> impl Iterator<Item = Self> {
        let products = (self.batch / count.max(1)).max(1);
        let some_products = (0..self.batch).step_by(products as usize).map(move |first| Self {
            batch: products.min(self.batch - first),
            offsets: PerOperand::from_fn(|operand| self.offsets[operand] + first * self.stride(operand)),
            ..self
        });
        some_products.flat_map(move |part| part.slabs(trans, count.div_ceil(self.batch)))
    }

    /// About `count` calls, each for a slab of C along its longer side.
    fn slabs(self, trans: Transposes, count: u32) -> impl Iterator<Item = Self> {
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
        let ([_, n, k], mut offsets) = (self.size, self.offsets);
        offsets.a += first * if trans_a == Transpose::N { 1 } else { self.leading.a };
        offsets.c += first;
        Self { size: [count, n, k], offsets, bias_offset: self.bias_offset_at(first, 0), ..self }
    }

    /// The call for some columns of C, which needs those columns of op(B).
    fn columns(self, first: u32, count: u32, trans_b: Transpose) -> Self {
        let ([m, _, k], mut offsets) = (self.size, self.offsets);
        offsets.b += first * if trans_b == Transpose::N { self.leading.b } else { 1 };
        offsets.c += first * self.leading.c;
        Self { size: [m, count, k], offsets, bias_offset: self.bias_offset_at(0, first), ..self }
    }
}
