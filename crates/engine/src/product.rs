//! One call as a program makes it, and the checks of its arguments.

mod buffers;
mod fold;
mod overlap;

use gemmcrowd_core::{ElementType, Extent, Operand, PerOperand, Precision, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{Activation, BiasAxis, Call, Epilogue, Spacing};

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

impl Layout {
    /// What the caller calls each operand of the column-major product, and the other way round.
    fn names(self) -> PerOperand<Operand> {
        let names = PerOperand::from_fn(|operand| operand);
        if self == Self::RowMajor { names.swapped() } else { names }
    }
}

/// Kernels take offsets as `int`.
const LARGEST_OFFSET: u32 = i32::MAX as u32;
const LARGEST_STRIDE: u32 = Spacing::LISTED - 1;

/// `C = activation(alpha A B + beta C + bias)`, for each product of a batch.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub precision: Precision,
    pub layout: Layout,
    pub size: [usize; 3],
    pub batch: usize,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    pub matrices: PerOperand<Matrices<'a>>,
    pub bias: Option<Bias<'a>>,
    pub activation: Option<Activation>,
}

/// Consecutive elements of C's type.
#[derive(Clone, Copy)]
pub struct Bias<'a> {
    pub buffer: &'a Buffer,
    pub offset: usize,
    pub axis: BiasAxis,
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
    pub buffers: PerOperand<&'a Buffer>,
    pub bias: Option<&'a Buffer>,
    /// The offsets of the operands that list them.
    pub list: Vec<u32>,
    /// What the caller calls each operand. A row-major call has A and B swapped.
    names: PerOperand<Operand>,
    /// For each operand, the units from its buffer's start to the end of its last matrix.
    ends: PerOperand<u64>,
}

fn invalid<T>(message: String) -> Result<T, Error> {
    Err(Error::InvalidArgument(message))
}

impl<'a> Product<'a> {
    /// `C = A B` on tightly packed matrices that have no buffers. It can be prepared or described, but not enqueued.
    pub fn without_buffers(
        precision: Precision,
        layout: Layout,
        size: [usize; 3],
        batch: usize,
        trans: Transposes,
    ) -> Self {
        let matrices = PerOperand::from_fn(|operand| Matrices {
            buffer: Buffer::none(),
            leading: 0,
            transpose: trans.of(operand),
            offset: 0,
            steps: Steps::Stride(0),
        });
        let (alpha, beta) = ([1.0, 0.0], [0.0; 2]);
        let mut product = Self { precision, layout, size, batch, alpha, beta, matrices, bias: None, activation: None };
        Operand::ALL.into_iter().for_each(|operand| product.pack_tightly(operand));
        product
    }

    /// Fills in a tightly packed leading dimension and stride for an operand.
    pub fn pack_tightly(&mut self, operand: Operand) {
        let ([m, n, k], element) = (self.size, self.precision.element(self.layout.names()[operand]));
        let ([rows, columns], matrices) =
            (PerOperand { a: [m, k], b: [k, n], c: [m, n] }[operand], &mut self.matrices[operand]);
        let is_by_columns = (self.layout == Layout::ColumnMajor) == (matrices.transpose == Transpose::N);
        let (length, lines) = if is_by_columns { (rows, columns) } else { (columns, rows) };
        matrices.leading = element.units(length.try_into().unwrap_or(u32::MAX)) as usize;
        matrices.steps = Steps::Stride(matrices.leading.saturating_mul(lines));
    }

    /// Checks all arguments. `None` if there is nothing to do.
    pub(crate) fn validate(&self, context: &Context) -> Result<Option<Validated<'a>>, Error> {
        let Some(mut validated) = self.place(self.alpha != [0.0; 2])? else { return Ok(None) };
        validated.check_buffers(context)?;
        validated.fold_batch();
        let changes_c = self.beta != [1.0, 0.0] || validated.request.call.epilogue != Epilogue::NONE;
        Ok(Some(validated).filter(|it| it.request.has_product || changes_c))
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
        let ([m, n, k], PerOperand { a, b, c }) = (self.size, &self.matrices);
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
        let (problem, names) =
            (if self.layout == Layout::RowMajor { problem.row_major() } else { problem }, self.layout.names());
        let has_product = k > 0 && has_alpha;
        let problem = if has_product { problem } else { problem.in_whole_blocks() };
        let weights = self.precision.element(Operand::A);
        if weights.is_quantized() && !problem.trans.is_k_major(Operand::A) {
            return invalid(format!(
                "the {} blocks of {} lie along k, so it must be transposed",
                weights.name, names.a
            ));
        }
        problem.validate().or_else(|cause| invalid(cause.0))?;

        // Without a product, A and B need not even be buffers, and C's stands in for them.
        let (mut call, mut list) = (Call::tightly_packed(&problem), Vec::new());
        let (mut buffers, mut ends, extents) = (PerOperand::all(c.buffer), PerOperand::all(0), problem.extents());
        for operand in Operand::ALL.into_iter().filter(|&operand| has_product || operand == Operand::C) {
            let (matrices, element) = (&self.matrices[names[operand]], self.precision.element(operand));
            (call.offsets[operand], call.spacing[operand], ends[operand]) =
                matrices.place(names[operand], self.batch, extents[operand], &mut list)?;
            (call.leading[operand], buffers[operand]) = (matrices.leading as u32, matrices.buffer);
            check_alignment(&call, operand, element, names[operand])?;
        }
        (call.epilogue, call.bias_offset) = self.epilogue()?;
        let has_small_offsets = ends.into_iter().all(|end| end <= LARGEST_OFFSET.into());
        let (request, bias) =
            (Request { problem, call, has_product, has_small_offsets }, self.bias.map(|it| it.buffer));
        Ok(Some(Validated { request, buffers, bias, list, names, ends }))
    }

    /// In column-major terms, with the offset of the bias.
    fn epilogue(&self) -> Result<(Epilogue, u32), Error> {
        /// It leaves room for the offset of any row or column.
        const LARGEST: u32 = LARGEST_OFFSET - limits::DIMENSION;
        let axis = |bias: Bias| if self.layout == Layout::RowMajor { bias.axis.transposed() } else { bias.axis };
        let epilogue = Epilogue { bias: self.bias.map(axis), activation: self.activation };
        match self.bias.map_or(0, |bias| bias.offset) {
            _ if self.precision.is_complex() && epilogue != Epilogue::NONE => {
                invalid("a bias or an activation needs real matrices".into())
            }
            offset if offset > LARGEST as usize => {
                invalid(format!("the offset of the bias is {offset}, above {LARGEST}"))
            }
            offset => Ok((epilogue, offset as u32)),
        }
    }
}

fn check_alignment(call: &Call, operand: Operand, element: ElementType, name: Operand) -> Result<(), Error> {
    if (call.start_bits(operand) | call.leading[operand]).is_multiple_of(element.alignment()) {
        return Ok(());
    }
    invalid(format!(
        "{name} holds {} blocks, so its offsets, leading dimension and stride count bytes and must be even",
        element.name
    ))
}

impl Matrices<'_> {
    /// The offset, the spacing and the end of matrices of this column-major extent.
    fn place(
        &self,
        name: Operand,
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
