use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use gemmcrowd_core::PerOperand;
use gemmcrowd_engine::{
    Bias, Cache, CrowdTable, Dispatcher, Engine, Events, Launched, Tables, TunedTable, cl, default_home,
};
use ocl::Queue;

use crate::{
    Description, Element, Error, Layout, Matrix, Product,
    element::{precision_of, sealed::Scalar},
};

/// Multiplies matrices on one queue. Keep it: it holds the compiled kernels and their scratch memory.
pub struct Gemm(Dispatcher);

/// The first and the last launch of a call, from [`Gemm::enqueue_timed`].
#[derive(Debug)]
pub struct Timing {
    first: cl::Event,
    last: cl::Event,
}

impl Gemm {
    /// Uses what `gemmcrowd tune` has found for this device, then the crowd table that `GEMMCROWD_TABLE` names, and
    /// else the default kernels. The queue must be in order.
    pub fn new(queue: &Queue) -> Result<Self, Error> {
        let home = checked_home()?;
        Self::with(queue, Tables::usual_with_warnings(home.as_deref()), home)
    }

    /// The same with a crowd table that you ship with your program, from `gemmcrowd export --format table`.
    pub fn with_crowd_table(queue: &Queue, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (crowd, home) = (CrowdTable::read(path.as_ref())?, checked_home()?);
        Self::with(queue, Tables::with_crowd(home.as_deref(), crowd), home)
    }

    /// Uses only a `tuned.json` that you keep yourself, and no other file.
    pub fn with_table(queue: &Queue, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::with(queue, Tables::only_tuned(path.as_ref())?, None)
    }

    /// Uses the default kernels, and reads no file.
    pub fn untuned(queue: &Queue) -> Result<Self, Error> {
        Self::with(queue, Tables::default(), None)
    }

    fn with(queue: &Queue, tables: Tables, home: Option<PathBuf>) -> Result<Self, Error> {
        let queue = cl::Queue::of(queue)?;
        if !queue.is_in_order {
            return Err(Error::InvalidArgument(
                "the queue is out of order, and the launches of a product depend on each other".into(),
            ));
        }
        let engine = Engine::new(&queue, Arc::new(tables), home.map(|home| home.join(Cache::FOLDER)).as_deref())?;
        Ok(Self(Dispatcher::new(queue, Arc::new(engine))))
    }

    /// Keeps built kernels in this folder from now on. With `None`, nothing is written to disk.
    pub fn set_cache_folder(&mut self, folder: Option<&Path>) {
        self.0.engine().set_cache_folder(folder);
    }

    /// The most device memory that is kept for copies and partial sums. A product that needs more runs in blocks.
    pub fn set_scratch_limit(&mut self, bytes: u64) {
        self.0.set_scratch_limit(bytes);
    }

    /// Builds and checks the kernels of these products, so that no later call has to.
    pub fn prepare(&mut self, products: &[Product]) -> Result<(), Error> {
        products.iter().try_for_each(|product| self.0.prepare(&product.for_engine()?))
    }

    /// Which kernel a product gets, and from which source. It prepares the product, as only a kernel that builds and
    /// passes its check is chosen.
    pub fn describe(&mut self, product: &Product) -> Result<Description, Error> {
        self.0.describe(&product.for_engine()?)
    }

    /// Enqueues `C = alpha A B + beta C` and returns without waiting. After any transposes, A is m x k,
    /// B is k x n and C is m x n. A C that overlaps A or B is refused. [`Matrix::weights`], [`Matrix::bias`] and
    /// [`Matrix::activation`] make it a linear layer.
    ///
    /// As in BLAS: with beta 0, C may hold anything; with alpha or k 0, so may A and B; with m or n 0, nothing
    /// happens. Sizes and leading dimensions go up to 16,777,216. The first call that needs a kernel
    /// compiles and checks it. After an error, C is as it was unless the error is [`Error::Driver`].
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
    /// A batch in which two products would write the same element of C is refused.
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
        self.launch(layout, size, batch, [alpha, beta], [a, b, c], Events::default()).map(drop)
    }

    /// The same as [`Self::enqueue_batch`], for a call that you want to time. The queue must have profiling enabled.
    #[expect(clippy::too_many_arguments, reason = "the order of BLAS is what callers know")]
    pub fn enqueue_timed<T: Element>(
        &mut self,
        layout: Layout,
        size: [usize; 3],
        batch: usize,
        alpha: T::Scalar,
        a: Matrix<T>,
        b: Matrix<T>,
        beta: T::Scalar,
        c: Matrix<T>,
    ) -> Result<Timing, Error> {
        let events = Events { after: &[], wants_first: true, wants_last: true };
        let Launched { first, last } = self.launch(layout, size, batch, [alpha, beta], [a, b, c], events)?;
        let (first, last) = first.zip(last).expect("both events were asked for");
        Ok(Timing { first, last })
    }

    fn launch<T: Element>(
        &self,
        layout: Layout,
        size: [usize; 3],
        batch: usize,
        scalars: [T::Scalar; 2],
        [a, b, c]: [Matrix<T>; 3],
        events: Events,
    ) -> Result<Launched, Error> {
        if [a, b].iter().any(|input| input.bias.is_some() || input.activation.is_some()) {
            return Err(Error::InvalidArgument("only C can have a bias or an activation".into()));
        }
        let given = PerOperand { a, b, c };
        let precision = precision_of(T::PRECISION, layout, given.map(|matrix| matrix.weights))?;
        let buffers = PerOperand::try_from_fn(|operand| cl::Buffer::of(given[operand].buffer))?;
        let matrices = PerOperand::from_fn(|operand| given[operand].within(&buffers[operand]));
        let bias_buffer = c.bias.map(|(_, buffer, _)| cl::Buffer::of(buffer.as_core())).transpose()?;
        let bias = c.bias.zip(bias_buffer.as_ref()).map(|((axis, _, offset), buffer)| Bias { buffer, offset, axis });
        let ([alpha, beta], activation) = (scalars.map(Scalar::parts), c.activation);
        let product =
            gemmcrowd_engine::Product { precision, layout, size, batch, alpha, beta, matrices, bias, activation };
        self.0.plan(&product)?.enqueue(events)
    }
}

impl Timing {
    /// Waits for the call, and returns the time from the start of its first launch to the end of its last.
    pub fn wait(&self) -> Result<Duration, Error> {
        let Self { first, last } = self;
        last.wait()?;
        Ok(Duration::from_nanos(last.try_span()?.end.saturating_sub(first.try_span()?.start)))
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
        self.0.engine().debug(&mut f.debug_struct("Gemm"))
    }
}
