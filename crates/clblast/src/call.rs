//! One GEMM call in CLBlast's terms: checking it as CLBlast would, and enqueueing it.

use std::{
    ffi::c_int,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use gemmcrowd_core::{Operand, PerOperand, Transpose};
use gemmcrowd_engine::{
    Error, Events, Layout, Matrices, Product, Steps,
    cl::{Buffer, Event, QueueHandle},
    shared,
};

use crate::{element::Element, status::Status};

const ROW_MAJOR: c_int = 101;
const COLUMN_MAJOR: c_int = 102;
const AS_STORED: c_int = 111;
const TRANSPOSED: c_int = 112;
const CONJUGATE_TRANSPOSED: c_int = 113;

/// Our kernels take one alpha and beta, so each change of them within a batch costs a launch. CLBlast's take a list,
/// which is the faster way for a batch with more runs than this.
const MOST_RUNS: usize = 16;

pub(crate) struct Call<'a, T> {
    pub layout: c_int,
    pub transposes: [c_int; 2],
    pub size: [usize; 3],
    pub batch: usize,
    /// One for all products, or one for each. In the second case all operands list their offsets.
    pub alphas: &'a [T],
    pub betas: &'a [T],
    pub operands: PerOperand<Placed<'a>>,
    pub queue: Option<&'a QueueHandle>,
    pub wants_event: bool,
}

pub(crate) struct Placed<'a> {
    pub buffer: &'a Buffer,
    pub offset: usize,
    pub leading: usize,
    pub steps: Steps<'a>,
}

/// Why a call was not enqueued.
enum Failure {
    /// We refuse it, and nothing has happened. It goes on to CLBlast, and only without one is this the answer.
    Refused(Status),
    /// C may have been written already, or CLBlast would crash.
    Final(Status),
}

/// How a call ended.
pub(crate) struct Answer {
    pub status: Status,
    pub event: Option<Event>,
}

impl<T: Element> Call<'_, T> {
    /// `real` finds the same call in the real CLBlast, which makes its own event. No panic gets past this.
    pub(crate) fn answer<F: FnOnce() -> Status>(&self, real: impl Fn() -> Option<F>) -> Answer {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.enqueue(|| real().is_some())));
        let status = match outcome {
            Ok(Ok(event)) => return Answer { status: Status::SUCCESS, event },
            Ok(Err(Failure::Final(status))) => status,
            Ok(Err(Failure::Refused(status))) => real().map_or(status, |call| call()),
            Err(_) => Status::UNEXPECTED_ERROR,
        };
        Answer { status, event: None }
    }

    fn enqueue(&self, has_clblast: impl Fn() -> bool) -> Result<Option<Event>, Failure> {
        let queue =
            self.queue.filter(|queue| !queue.raw().is_null()).ok_or(Failure::Final(Status::INVALID_COMMAND_QUEUE))?;
        let whole = self.checked().map_err(Failure::Refused)?;
        let status = |error: Error| Status::of(&error, T::PRECISION.is_double());
        let (refused, failed) = (|error| Failure::Refused(status(error)), |error| Failure::Final(status(error)));
        let dispatcher = shared::dispatcher(queue).map_err(refused)?;
        let run_count = self.runs().count();
        if run_count == 1 {
            let events = Events { wants_last: self.wants_event, ..Events::default() };
            return Ok(dispatcher.plan(&whole).map_err(refused)?.enqueue(events).map_err(failed)?.last);
        }
        if run_count > MOST_RUNS && has_clblast() {
            return Err(Failure::Refused(Status::NOT_IMPLEMENTED));
        }
        // Whatever can be refused is refused before the first run writes C. That includes overlap between runs.
        dispatcher.validate(&Product { alpha: [1.0, 0.0], ..whole }).map_err(refused)?;
        let runs: Result<Vec<_>, _> = self.runs().map(|run| dispatcher.plan(&self.part_of(&whole, run))).collect();
        // Each run waits for the one before, so that the last event stands for all, also in an out-of-order queue.
        let mut last = None;
        for run in runs.map_err(refused)? {
            last = run
                .enqueue(Events { after: last.as_slice(), wants_first: false, wants_last: true })
                .map_err(failed)?
                .last;
        }
        Ok(last.filter(|_| self.wants_event))
    }

    /// The stretches of neighbouring products that have the same alpha and beta.
    fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        // Bits are compared, so that NaN equals itself.
        let scalars = |product: usize| [self.alphas, self.betas].map(|list| list[product].parts().map(f64::to_bits));
        let changes = (1..self.alphas.len()).filter(move |&product| scalars(product) != scalars(product - 1));
        let mut start = 0;
        changes.chain([self.batch]).map(move |end| std::mem::replace(&mut start, end)..end)
    }

    fn part_of<'a>(&self, whole: &Product<'a>, run: Range<usize>) -> Product<'a> {
        let matrices = whole.matrices.map(|matrices| match matrices.steps {
            Steps::Offsets(offsets) => Matrices { steps: Steps::Offsets(&offsets[run.clone()]), ..matrices },
            Steps::Stride(stride) => Matrices { offset: matrices.offset + run.start * stride, ..matrices },
        });
        let (alpha, beta) = (self.alphas[run.start].parts(), self.betas[run.start].parts());
        Product { batch: run.len(), alpha, beta, matrices, ..*whole }
    }

    /// The whole batch with its first alpha and beta, or the status with which CLBlast refuses it.
    fn checked(&self) -> Result<Product<'_>, Status> {
        if self.batch == 0 {
            return Err(Status::INVALID_BATCH_COUNT);
        }
        if self.size.contains(&0) {
            return Err(Status::INVALID_DIMENSION);
        }
        let layout = match self.layout {
            ROW_MAJOR => Layout::RowMajor,
            COLUMN_MAJOR => Layout::ColumnMajor,
            _ => return Err(Status::INVALID_VALUE),
        };
        let [m, n, k] = self.size;
        let a = self.checked_operand(Operand::A, layout, transpose_of(self.transposes[0])?, [m, k])?;
        let b = self.checked_operand(Operand::B, layout, transpose_of(self.transposes[1])?, [k, n])?;
        let c = self.checked_operand(Operand::C, layout, Transpose::N, [m, n])?;
        Ok(Product {
            precision: T::PRECISION,
            layout,
            size: self.size,
            batch: self.batch,
            alpha: self.alphas[0].parts(),
            beta: self.betas[0].parts(),
            matrices: PerOperand { a, b, c },
            bias: None,
            activation: None,
        })
    }

    /// Unlike BLAS, CLBlast checks A and B even where alpha is 0.
    fn checked_operand(
        &self,
        operand: Operand,
        layout: Layout,
        transpose: Transpose,
        [rows, columns]: [usize; 2],
    ) -> Result<Matrices<'_>, Status> {
        let Placed { buffer, offset, leading, steps } = self.operands[operand];
        let is_by_columns = (layout == Layout::ColumnMajor) == (transpose == Transpose::N);
        let (line_length, lines) = if is_by_columns { (rows, columns) } else { (columns, rows) };
        if leading < line_length {
            return Err(Status::INVALID_LEADING_DIMENSION[operand]);
        }
        let bytes = buffer.bytes().map_err(|_| Status::INVALID_MATRIX[operand])?;
        let last_step = match steps {
            Steps::Stride(stride) => stride.saturating_mul(self.batch - 1),
            Steps::Offsets(offsets) => offsets.iter().copied().max().unwrap_or(0),
        };
        let distances = [offset, last_step, leading.saturating_mul(lines - 1), line_length];
        if distances.into_iter().fold(0, usize::saturating_add) > bytes / T::PRECISION.unit_bytes(operand) as usize {
            return Err(Status::INSUFFICIENT_MEMORY[operand]);
        }
        Ok(Matrices { buffer, leading, transpose, offset, steps })
    }
}

fn transpose_of(code: c_int) -> Result<Transpose, Status> {
    match code {
        AS_STORED => Ok(Transpose::N),
        TRANSPOSED => Ok(Transpose::T),
        CONJUGATE_TRANSPOSED => Ok(Transpose::C),
        _ => Err(Status::INVALID_VALUE),
    }
}
