use std::{
    fmt,
    path::{Path, PathBuf},
};

use ocl::Queue;

use crate::{Element, Error, Layout, Matrix, element::sealed::Scalar};
use gemmcrowd_engine::{Engine, Events, Product, QueueState, Tables, TunedTable, cl, default_home};

/// Multiplies matrices on one queue. Keep it: it holds the compiled kernels and their scratch memory.
pub struct Gemm {
    engine: Engine,
    state: QueueState,
}

impl Gemm {
    /// Uses what `gemmcrowd tune` has found for this device, then the crowd table that `GEMMCROWD_TABLE` names, and
    /// else the default kernels. The queue must be in order.
    pub fn new(queue: &Queue) -> Result<Self, Error> {
        let home = checked_home()?;
        Self::with(queue, &Tables::usual_with_warnings(home.as_deref()), home.as_deref())
    }

    /// The same with a crowd table that you ship with your program, from `gemmcrowd export --format table`.
    pub fn with_crowd_table(queue: &Queue, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (crowd, home) = (Tables::read_selectors(path.as_ref())?, checked_home()?);
        Self::with(queue, &Tables::with_crowd(home.as_deref(), crowd), home.as_deref())
    }

    /// Uses only a `tuned.json` that you keep yourself, and no other file.
    pub fn with_table(queue: &Queue, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::with(queue, &Tables { tuned: TunedTable::read(path.as_ref())?, ..Tables::default() }, None)
    }

    /// Uses the default kernels, and reads no file.
    pub fn untuned(queue: &Queue) -> Result<Self, Error> {
        Self::with(queue, &Tables::default(), None)
    }

    fn with(queue: &Queue, tables: &Tables, home: Option<&Path>) -> Result<Self, Error> {
        let queue = cl::Queue::of(queue)?;
        if !queue.is_in_order {
            return Err(Error::InvalidArgument(
                "the queue is out of order, and the launches of a product depend on each other".into(),
            ));
        }
        Ok(Self { engine: Engine::new(&queue, tables, home)?, state: QueueState::new(queue) })
    }

    /// Enqueues `C = alpha A B + beta C` and returns without waiting. After any transposes, A is m x k,
    /// B is k x n and C is m x n. C must be readable and writable, and not overlap A or B.
    ///
    /// As in BLAS: with beta 0, C may hold anything; with alpha or k 0, so may A and B; with m or n 0, nothing
    /// happens. Sizes and leading dimensions go up to 16,777,216. The first call that needs a kernel
    /// compiles it. After an error, C is as it was unless the error is [`Error::Driver`].
    #[expect(clippy::too_many_arguments, reason = "the order of BLAS is what callers know")]
    pub fn enqueue<T: Element>(
        &mut self,
        layout: Layout,
        size: [usize; 3],
        alpha: T::Scalar,
        a: Matrix<T>,
        b: Matrix<T>,
        beta: T::Scalar,
        c: Matrix<T>,
    ) -> Result<(), Error> {
        self.enqueue_batch(layout, size, 1, alpha, a, b, beta, c)
    }

    /// The same for up to 1,048,576 products at once, whose matrices lie by [`Matrix::stride`] or [`Matrix::offsets`].
    ///
    /// No two may write the same element of C. A stride by which they would is an error; a list is yours to get right.
    #[expect(clippy::too_many_arguments, reason = "the order of BLAS is what callers know")]
    pub fn enqueue_batch<T: Element>(
        &mut self,
        layout: Layout,
        size: [usize; 3],
        batch: usize,
        alpha: T::Scalar,
        a: Matrix<T>,
        b: Matrix<T>,
        beta: T::Scalar,
        c: Matrix<T>,
    ) -> Result<(), Error> {
        let buffers = [cl::Buffer::of(a.buffer)?, cl::Buffer::of(b.buffer)?, cl::Buffer::of(c.buffer)?];
        let matrices = [a.within(&buffers[0]), b.within(&buffers[1]), c.within(&buffers[2])];
        let product = Product {
            precision: T::PRECISION,
            layout,
            size,
            batch,
            alpha: alpha.parts(),
            beta: beta.parts(),
            matrices,
        };
        self.engine.enqueue(&mut self.state, &product, Events::default()).map(drop)
    }
}

/// A `tuned.json` that cannot be read is an error. Any other such table only costs speed.
fn checked_home() -> Result<Option<PathBuf>, Error> {
    let home = default_home();
    home.as_deref().map(TunedTable::of_home).transpose()?;
    Ok(home)
}

/// Shows which kernel serves each problem that was multiplied.
impl fmt::Debug for Gemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.describe(&mut f.debug_struct("Gemm"))
    }
}
