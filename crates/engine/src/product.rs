//! One call as a program makes it, and its checks.

use gemmcrowd_core::{Extent, Precision, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{Call, Recipe, Schedule, Spacing};

use super::cl::{Buffer, Context};
use crate::Error;

/// How all three matrices lie in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Columns are contiguous, as in Fortran and BLAS.
    ColumnMajor,
    /// Rows are contiguous, as in C.
    RowMajor,
}

/// Kernels take offsets as `int`.
const LARGEST_OFFSET: u32 = i32::MAX as u32;
const LARGEST_STRIDE: u32 = Spacing::LISTED - 1;

/// `C = alpha A B + beta C`, for each product of a batch.
pub struct Product<'a> {
    pub precision: Precision,
    pub layout: Layout,
    pub size: [usize; 3],
    pub batch: usize,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    /// A, B and C.
    pub matrices: [Matrices<'a>; 3],
}

/// One operand of each product.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    pub buffer: &'a Buffer,
    pub leading: usize,
    pub transpose: Transpose,
    pub offset: usize,
    pub steps: Steps<'a>,
}

/// Where each product's matrix lies from `offset` on.
#[derive(Debug, Clone, Copy)]
pub enum Steps<'a> {
    Stride(usize),
    Offsets(&'a [usize]),
}

/// All that decides a call's launches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub problem: Problem,
    pub call: Call,
    /// Without one, C is only scaled.
    pub has_product: bool,
}

/// A product in column-major terms, whose matrices lie within their buffers.
pub(super) struct Checked<'a> {
    pub request: Request,
    pub buffers: [&'a Buffer; 3],
    /// The offsets of the operands that list them.
    pub list: Vec<u32>,
}

fn invalid<T>(message: String) -> Result<T, Error> {
    Err(Error::InvalidArgument(message))
}

impl<'a> Product<'a> {
    /// `None` if there is nothing to do.
    pub(super) fn check(&self, context: &Context) -> Result<Option<Checked<'a>>, Error> {
        let ([m, n, k], [a, b, c]) = (self.size, self.matrices);
        if c.transpose != Transpose::N {
            return invalid("C cannot be transposed: change the layout instead".into());
        }
        if let Some(size) = self.size.into_iter().find(|&size| size > limits::DIMENSION as usize) {
            return invalid(format!("the size {size} is above {}", limits::DIMENSION));
        }
        if self.batch > limits::BATCH as usize {
            return invalid(format!("the batch {} is above {}", self.batch, limits::BATCH));
        }
        if m == 0 || n == 0 || self.batch == 0 {
            return Ok(None);
        }
        let trans = Transposes { a: a.transpose, b: b.transpose };
        let problem =
            Problem::new(self.precision, [m, n, k.max(1)].map(|size| size as u32), trans).with_batch(self.batch as u32);
        let (problem, mut matrices) = match self.layout {
            Layout::ColumnMajor => (problem, [('A', a), ('B', b), ('C', c)]),
            Layout::RowMajor => (problem.row_major(), [('B', b), ('A', a), ('C', c)]),
        };
        problem.validate().or_else(|cause| invalid(cause.0))?;
        let has_product = k > 0 && self.alpha != [0.0; 2];

        let (mut call, mut list) = (Call::tightly_packed(&problem), Vec::new());
        for (operand, (name, matrices)) in matrices.iter_mut().enumerate() {
            if !has_product && *name != 'C' {
                // A and B need not even be buffers then.
                matrices.buffer = c.buffer;
                continue;
            }
            if matrices.buffer.raw().is_null() {
                return invalid(format!("the buffer of {name} is NULL"));
            }
            // Drivers need not notice a buffer of another context, and some crash on one.
            if !matrices.buffer.belongs_to(context)? {
                return invalid(format!("the buffer of {name} belongs to another context than the queue"));
            }
            (call.offsets[operand], call.spacing[operand]) =
                matrices.place(*name, &problem, problem.extents()[operand], &mut list)?;
            call.leading[operand] = matrices.leading as u32;
        }
        let checked = Checked {
            request: Request { problem, call, has_product },
            buffers: matrices.map(|(_, it)| it.buffer),
            list,
        };
        Ok(Some(checked).filter(|_| has_product || self.beta != [1.0, 0.0]))
    }
}

impl Matrices<'_> {
    /// The offset and the spacing, if matrices of this column-major extent lie within the buffer.
    fn place(
        &self,
        name: char,
        problem: &Problem,
        extent: Extent,
        list: &mut Vec<u32>,
    ) -> Result<(u32, Spacing), Error> {
        let (leading, batch) = (self.leading, problem.batch as usize);
        if !(extent.rows as usize..=limits::DIMENSION as usize).contains(&leading) {
            return invalid(format!(
                "the leading dimension of {name} is {leading}, outside {} to {}",
                extent.rows,
                limits::DIMENSION
            ));
        }
        let narrow = |what: &str, value: usize, most: u32| match u32::try_from(value) {
            Ok(value) if value <= most => Ok(value),
            _ => invalid(format!("the {what} of {name} is {value}, above {most}")),
        };
        let (offset, spacing, last) = match self.steps {
            Steps::Stride(stride) => {
                let offset = narrow("offset", self.offset, LARGEST_OFFSET)?;
                let stride = if batch == 1 { 0 } else { narrow("stride", stride, LARGEST_STRIDE)? };
                (offset, Spacing::Stride(stride), u64::from(offset) + (batch as u64 - 1) * u64::from(stride))
            }
            Steps::Offsets(offsets) if offsets.len() == batch => {
                let first = list.len();
                for &offset in offsets {
                    list.push(narrow("offset", self.offset.saturating_add(offset), LARGEST_OFFSET)?);
                }
                (first as u32, Spacing::listed(&list[first..]), list[first..].iter().copied().max().unwrap_or(0).into())
            }
            Steps::Offsets(offsets) => {
                return invalid(format!("{name} lists {} offsets for a batch of {batch}", offsets.len()));
            }
        };
        let needed = last + u64::from(extent.columns - 1) * leading as u64 + u64::from(extent.rows);
        let length = self.buffer.bytes()? / problem.precision.bytes() as usize;
        if needed > length as u64 {
            return Err(Error::BufferTooShort(format!(
                "{name} needs {needed} elements, and its buffer holds {length}"
            )));
        }
        Ok((offset, spacing))
    }
}

impl Request {
    pub(super) fn schedule(&self, recipe: &Recipe) -> Schedule {
        if self.has_product { recipe.schedule(&self.call) } else { Schedule::without_product(&self.call) }
    }

    /// Refuses a stride by which two products would write one element.
    pub(super) fn check_outputs(&self) -> Result<(), Error> {
        let Spacing::Stride(stride) = self.call.spacing[2] else { return Ok(()) };
        let [m, n, leading] = [self.problem.m, self.problem.n, self.call.leading[2]].map(u64::from);
        let distances = (1..u64::from(self.problem.batch)).map(|products| products * u64::from(stride));
        // The later one begins in a column of the earlier one, or reaches from the gap into its next.
        let collides =
            |distance: u64| distance % leading < m || (distance % leading + m > leading && distance / leading + 1 < n);
        match distances.take_while(|&distance| distance < (n - 1) * leading + m).any(collides) {
            true => invalid(format!("with a stride of {stride}, the products' matrices C overlap")),
            false => Ok(()),
        }
    }
}
