use gemmcrowd_core::Transpose;
use gemmcrowd_engine::{Matrices, Steps, cl};
use ocl::{Buffer, OclPrm, core::Mem};

use crate::{Activation, BiasAxis, Element, WeightType};

/// A matrix within a buffer, or one for each product of a batch. Its size comes from the call.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T: Element> {
    pub(crate) buffer: &'a Mem,
    pub(crate) weights: Option<WeightType>,
    leading_dimension: usize,
    offset: usize,
    transpose: Transpose,
    steps: Steps<'a>,
    pub(crate) bias: Option<(BiasAxis, &'a Buffer<T>, usize)>,
    pub(crate) activation: Option<Activation>,
}

impl<'a> Matrix<'a, f32> {
    /// Weights of another type, in a buffer of any elements. Distances count halves or bfloat16s, and the bytes of
    /// quantized blocks. Those lie along k, which must be a multiple of 32, so they need [`Self::transposed`].
    pub fn weights<U: OclPrm>(weights: WeightType, buffer: &'a Buffer<U>, leading_dimension: usize) -> Self {
        Self { weights: Some(weights), ..Self::in_memory(buffer.as_core(), leading_dimension) }
    }
}

impl<'a, T: Element> Matrix<'a, T> {
    /// `leading_dimension` is the distance in elements from one stored column (or row) to the next.
    pub fn new(buffer: &'a Buffer<T>, leading_dimension: usize) -> Self {
        Self::in_memory(buffer.as_core(), leading_dimension)
    }

    fn in_memory(buffer: &'a Mem, leading_dimension: usize) -> Self {
        let (transpose, steps) = (Transpose::N, Steps::Stride(0));
        Self { buffer, weights: None, leading_dimension, offset: 0, transpose, steps, bias: None, activation: None }
    }

    /// Adds an element of `bias`, from `offset` on, to each of the result's rows or columns. For a real C only.
    #[must_use]
    pub fn bias(self, axis: BiasAxis, bias: &'a Buffer<T>, offset: usize) -> Self {
        Self { bias: Some((axis, bias, offset)), ..self }
    }

    /// Applies this to each element of the result, last of all. For a real C only.
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Begins this many elements into the buffer.
    #[must_use]
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Multiplies by the transpose of what is stored. For A and B only.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { transpose: Transpose::T, ..self }
    }

    /// Multiplies by the conjugate transpose of what is stored. For A and B only.
    #[must_use]
    pub fn conjugate_transposed(self) -> Self {
        Self { transpose: Transpose::C, ..self }
    }

    /// In a batch, each product's matrix begins this many elements after the one before. With 0, which it is at first,
    /// all products share one A or B.
    #[must_use]
    pub fn stride(self, stride: usize) -> Self {
        Self { steps: Steps::Stride(stride), ..self }
    }

    /// In a batch, each product's matrix begins so many elements after [`Self::offset`].
    #[must_use]
    pub fn offsets(self, offsets: &'a [usize]) -> Self {
        Self { steps: Steps::Offsets(offsets), ..self }
    }

    pub(crate) fn within<'b>(&self, buffer: &'b cl::Buffer) -> Matrices<'b>
    where
        'a: 'b,
    {
        Matrices {
            buffer,
            leading: self.leading_dimension,
            transpose: self.transpose,
            offset: self.offset,
            steps: self.steps,
        }
    }
}
