use gemmcrowd_core::{Precision, Transpose};
use gemmcrowd_engine::{Matrices, Steps, cl};

use crate::{Element, Layout};

/// A product of tightly packed matrices without its buffers, for [`Gemm::prepare`](crate::Gemm::prepare) and
/// [`Gemm::describe`](crate::Gemm::describe).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Product {
    precision: Precision,
    layout: Layout,
    size: [usize; 3],
    batch: usize,
    a: Operand,
    b: Operand,
}

/// How a [`Product`] uses its A or B. The default is as stored, with a matrix for each product of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    transpose: Transpose,
    is_shared: bool,
}

impl Default for Operand {
    fn default() -> Self {
        Self { transpose: Transpose::N, is_shared: false }
    }
}

impl Operand {
    /// As [`Matrix::transposed`](crate::Matrix::transposed).
    pub fn transposed() -> Self {
        Self { transpose: Transpose::T, ..Self::default() }
    }

    /// As [`Matrix::conjugate_transposed`](crate::Matrix::conjugate_transposed).
    pub fn conjugate_transposed() -> Self {
        Self { transpose: Transpose::C, ..Self::default() }
    }

    /// All products of a batch have the same matrix, as with a stride of 0.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }
}

impl Product {
    /// One product of matrices of `T`. After any transposes, A is m x k, B is k x n and C is m x n.
    pub fn new<T: Element>(layout: Layout, size: [usize; 3]) -> Self {
        Self { precision: T::PRECISION, layout, size, batch: 1, a: Operand::default(), b: Operand::default() }
    }

    /// How A is used.
    #[must_use]
    pub fn a(self, a: Operand) -> Self {
        Self { a, ..self }
    }

    /// How B is used.
    #[must_use]
    pub fn b(self, b: Operand) -> Self {
        Self { b, ..self }
    }

    /// So many products in one call.
    #[must_use]
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    pub(crate) fn for_engine(&self) -> gemmcrowd_engine::Product<'static> {
        let Self { precision, layout, size, batch, a, b } = *self;
        let operands = [a, b, Operand::default()];
        let matrices = operands.map(|Operand { transpose, .. }| Matrices {
            buffer: cl::Buffer::none(),
            leading: 0,
            transpose,
            offset: 0,
            steps: Steps::Stride(0),
        });
        let (alpha, beta) = ([1.0, 0.0], [0.0; 2]);
        let mut product = gemmcrowd_engine::Product { precision, layout, size, batch, alpha, beta, matrices };
        for (position, operand) in operands.iter().enumerate() {
            product.pack_tightly(position);
            if operand.is_shared {
                product.matrices[position].steps = Steps::Stride(0);
            }
        }
        product
    }
}
