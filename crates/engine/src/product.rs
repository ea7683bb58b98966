//! One call as a program makes it, and the checks of its arguments.

mod buffers;
mod fold;
mod overlap;

use gemmcrowd_core::{Extent, Precision, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{Call, Spacing};

use crate::{
    Error,
    cl::{Buffer, Context},
};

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
#[derive(Clone, Copy)]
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
pub(crate) struct Request {
    pub problem: Problem,
    pub call: Call,
    /// False where alpha or k is zero, and C is only scaled.
    pub has_product: bool,
    /// Whether a kernel can take the offset of any element, as it must if the call is to be cut into blocks.
    pub has_small_offsets: bool,
}

/// A product in column-major terms, whose sizes and placement are within the limits.
pub(crate) struct Validated<'a> {
    pub request: Request,
    pub buffers: [&'a Buffer; 3],
    /// The offsets of the operands that list them.
    pub list: Vec<u32>,
    /// What the caller calls each operand. A row-major call has A and B swapped.
    names: [char; 3],
    /// For each operand, the elements from its buffer's start to the end of its last matrix.
    ends: [u64; 3],
}

fn invalid<T>(message: String) -> Result<T, Error> {
    Err(Error::InvalidArgument(message))
}

impl<'a> Product<'a> {
    /// Fills in a tightly packed leading dimension and stride for an operand.
    pub fn pack_tightly(&mut self, operand: usize) {
        let ([m, n, k], matrices) = (self.size, &mut self.matrices[operand]);
        let [rows, columns] = [[m, k], [k, n], [m, n]][operand];
        let is_by_columns = (self.layout == Layout::ColumnMajor) == (matrices.transpose == Transpose::N);
        matrices.leading = if is_by_columns { rows } else { columns };
        matrices.steps = Steps::Stride(rows.saturating_mul(columns));
    }

    /// Checks all arguments. `None` if there is nothing to do.
    pub(crate) fn validate(&self, context: &Context) -> Result<Option<Validated<'a>>, Error> {
        let Some(mut validated) = self.place(self.alpha != [0.0; 2])? else { return Ok(None) };
        validated.check_buffers(context)?;
        validated.fold_batch();
        Ok(Some(validated).filter(|it| it.request.has_product || self.beta != [1.0, 0.0]))
    }

    /// What [`Self::validate`] would give for sound buffers and an alpha that is not zero.
    pub(crate) fn request(&self) -> Result<Option<Request>, Error> {
        Ok(self.place(true)?.map(|mut validated| {
            validated.fold_batch();
            validated.request
        }))
    }

    /// Checks all but the buffers.
    fn place(&self, has_alpha: bool) -> Result<Option<Validated<'a>>, Error> {
        let ([m, n, k], [a, b, c]) = (self.size, &self.matrices);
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
        let (problem, names, matrices) = match self.layout {
            Layout::ColumnMajor => (problem, ['A', 'B', 'C'], [a, b, c]),
            Layout::RowMajor => (problem.row_major(), ['B', 'A', 'C'], [b, a, c]),
        };
        problem.validate().or_else(|cause| invalid(cause.0))?;
        let has_product = k > 0 && has_alpha;

        // Without a product, A and B need not even be buffers, and C's stands in for them.
        let (mut call, mut list, mut buffers, mut ends) =
            (Call::tightly_packed(&problem), Vec::new(), [c.buffer; 3], [0; 3]);
        for (operand, extent) in problem.extents().into_iter().enumerate().skip(if has_product { 0 } else { 2 }) {
            let matrices = matrices[operand];
            (call.offsets[operand], call.spacing[operand], ends[operand]) =
                matrices.place(names[operand], self.batch, extent, &mut list)?;
            (call.leading[operand], buffers[operand]) = (matrices.leading as u32, matrices.buffer);
        }
        let has_small_offsets = ends.iter().all(|&end| end <= LARGEST_OFFSET.into());
        let request = Request { problem, call, has_product, has_small_offsets };
        Ok(Some(Validated { request, buffers, list, names, ends }))
    }
}

impl Matrices<'_> {
    /// The offset, the spacing and the end of matrices of this column-major extent.
    fn place(
        &self,
        name: char,
        batch: usize,
        extent: Extent,
        list: &mut Vec<u32>,
    ) -> Result<(u32, Spacing, u64), Error> {
        let leading = self.leading;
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
        let strided = |offset: usize, stride: usize| {
            let offset = narrow("offset", offset, LARGEST_OFFSET)?;
            let stride = if batch == 1 { 0 } else { narrow("stride", stride, LARGEST_STRIDE)? };
            Ok((offset, Spacing::Stride(stride), u64::from(offset) + (batch as u64 - 1) * u64::from(stride)))
        };
        let (offset, spacing, last_start) = match self.steps {
            Steps::Stride(stride) => strided(self.offset, stride)?,
            Steps::Offsets(offsets) if offsets.len() != batch => {
                return invalid(format!("{name} lists {} offsets for a batch of {batch}", offsets.len()));
            }
            Steps::Offsets(offsets) => match stride_of(offsets) {
                Some(stride) => strided(self.offset.saturating_add(offsets[0]), stride)?,
                None => {
                    let first = list.len();
                    for &offset in offsets {
                        list.push(narrow("offset", self.offset.saturating_add(offset), LARGEST_OFFSET)?);
                    }
                    let last_start = list[first..].iter().copied().max().unwrap_or(0);
                    (first as u32, Spacing::listed(&list[first..]), last_start.into())
                }
            },
        };
        Ok((offset, spacing, last_start + u64::from(extent.columns - 1) * leading as u64 + u64::from(extent.rows)))
    }
}

/// The stride of evenly spaced offsets. Kernels need no list for those, and their batch may be folded.
fn stride_of(offsets: &[usize]) -> Option<usize> {
    let stride = offsets.get(1).map_or(Some(0), |second| second.checked_sub(offsets[0]))?;
    offsets.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(stride)).then_some(stride)
}
