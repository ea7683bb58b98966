use gemmcrowd_core::{PerOperand, Precision, Transpose, Transposes};
use gemmcrowd_engine::Steps;

use crate::{Element, Error, Layout, WeightType, element::precision_of};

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
    weights: Option<WeightType>,
}

impl Default for Operand {
    fn default() -> Self {
        Self { transpose: Transpose::N, is_shared: false, weights: None }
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

    /// As [`Matrix::weights`](crate::Matrix::weights).
    #[must_use]
    pub fn weights(self, weights: WeightType) -> Self {
        Self { weights: Some(weights), ..self }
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

    pub(crate) fn for_engine(&self) -> Result<gemmcrowd_engine::Product<'static>, Error> {
        let Self { precision, layout, size, batch, a, b } = *self;
        let operands = PerOperand { a, b, c: Operand::default() };
        let precision = precision_of(precision, layout, operands.map(|operand| operand.weights))?;
        let trans = Transposes { a: a.transpose, b: b.transpose };
        let mut product = gemmcrowd_engine::Product::without_buffers(precision, layout, size, batch, trans);
        for name in gemmcrowd_core::Operand::INPUTS {
            if operands[name].is_shared {
                product.matrices[name].steps = Steps::Stride(0);
            }
        }
        Ok(product)
    }
}
