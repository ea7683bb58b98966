use gemmcrowd_core::Transpose;
use ocl::Buffer;

use crate::Element;
use gemmcrowd_engine::{Matrices, Steps, cl};

/// A matrix within a buffer, or one for each product of a batch. Its size comes from the call.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T: Element> {
    pub(crate) buffer: &'a Buffer<T>,
    leading_dimension: usize,
    offset: usize,
    transpose: Transpose,
    steps: Steps<'a>,
}

impl<'a, T: Element> Matrix<'a, T> {
    /// `leading_dimension` is the distance in elements from one stored column (or row) to the next.
    pub fn new(buffer: &'a Buffer<T>, leading_dimension: usize) -> Self {
        Self { buffer, leading_dimension, offset: 0, transpose: Transpose::N, steps: Steps::Stride(0) }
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
