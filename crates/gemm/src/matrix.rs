use gemmcrowd_core::{Shape, Transpose, limits};
use ocl::Buffer;

use crate::{Element, Error};

/// How all three matrices lie in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Columns are contiguous, as in Fortran and BLAS.
    ColumnMajor,
    /// Rows are contiguous, as in C.
    RowMajor,
}

/// A matrix within a buffer. Its size comes from the call.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T: Element> {
    pub(crate) buffer: &'a Buffer<T>,
    leading_dimension: usize,
    offset: usize,
    pub(crate) transpose: Transpose,
}

impl<'a, T: Element> Matrix<'a, T> {
    /// `leading_dimension` is the distance in elements from one stored column (or row) to the next.
    pub fn new(buffer: &'a Buffer<T>, leading_dimension: usize) -> Self {
        Self { buffer, leading_dimension, offset: 0, transpose: Transpose::N }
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

    /// The offset and leading dimension, if a matrix of this column-major shape lies within the buffer.
    pub(crate) fn place(&self, name: char, shape: Shape) -> Result<(u32, u32), Error> {
        let (offset, leading) = (self.offset, self.leading_dimension);
        if !(shape.rows as usize..=limits::DIMENSION as usize).contains(&leading) {
            return Err(Error::InvalidArgument(format!(
                "the leading dimension of {name} is {leading}, outside {} to {}",
                shape.rows,
                limits::DIMENSION
            )));
        }
        if offset > i32::MAX as usize {
            return Err(Error::InvalidArgument(format!("the offset of {name} is {offset}, above {}", i32::MAX)));
        }
        let needed = offset as u64 + u64::from(shape.columns - 1) * leading as u64 + u64::from(shape.rows);
        if needed > self.buffer.len() as u64 {
            return Err(Error::BufferTooShort(format!(
                "{name} needs {needed} elements, and its buffer holds {}",
                self.buffer.len()
            )));
        }
        Ok((offset as u32, leading as u32))
    }
}
