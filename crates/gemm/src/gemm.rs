use std::{collections::HashMap, fmt, path::Path};

use gemmcrowd_core::{Config, DeviceRecord, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{Argument, BufferName, Call, Recipe, Schedule};
use ocl::Queue;

use crate::{
    Element, Error, Layout, Matrix,
    element::sealed::Scalar,
    internal::{Cache, TunedTable, cl, default_home, describe, with_usable_local_memory},
    programs::{Arguments, ProgramId, Programs},
};

/// Calls whose launches are remembered. A program with endlessly varying sizes must not grow without end.
const REMEMBERED_CALLS: usize = 4096;

/// Multiplies matrices on one queue. Keep it: it holds the compiled kernels and their scratch memory.
pub struct Gemm {
    context: cl::Context,
    device: DeviceRecord,
    table: TunedTable,
    programs: Programs,
    choices: HashMap<Request, Choice>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Request {
    problem: Problem,
    call: Call,
    /// Without one, C is only scaled.
    has_product: bool,
}

struct Choice {
    config: Config,
    program: ProgramId,
    schedule: Schedule,
}

impl Gemm {
    /// Uses what `gemmcrowd tune` has found for this device and driver, or else the default kernels.
    /// The queue must be in order.
    pub fn new(queue: &Queue) -> Result<Self, Error> {
        let table = default_home().map(|home| TunedTable::read_if_present(&home.join(TunedTable::FILE)));
        Self::with(queue, table.transpose()?.unwrap_or_default())
    }

    /// Uses a `tuned.json` that you keep yourself, such as one shipped with your program.
    pub fn with_table(queue: &Queue, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::with(queue, TunedTable::read(path.as_ref())?)
    }

    /// Uses the default kernels, and reads no file.
    pub fn untuned(queue: &Queue) -> Result<Self, Error> {
        Self::with(queue, TunedTable::default())
    }

    fn with(queue: &Queue, table: TunedTable) -> Result<Self, Error> {
        let queue = cl::Queue::of(queue)?;
        if !queue.is_in_order {
            return Err(Error::InvalidArgument(
                "the queue is out of order, and the launches of a product depend on each other".into(),
            ));
        }
        let device = describe(queue.device)?;
        device.check_version().map_err(|cause| Error::Unsupported(cause.0))?;
        let device = with_usable_local_memory(device, &Cache::default(), || queue.sibling());
        Ok(Self { programs: Programs::new(&queue), context: queue.context, device, table, choices: HashMap::new() })
    }

    /// Enqueues `C = alpha A B + beta C` and returns without waiting. After any transposes, A is m x k,
    /// B is k x n and C is m x n. C must be readable and writable, and not overlap A or B.
    ///
    /// As in BLAS: with beta 0, C may hold anything; with alpha or k 0, so may A and B; with m or n 0, nothing
    /// happens. Sizes and leading dimensions go up to 1,048,576. The first call that needs a kernel
    /// compiles it. After an error, C is as it was unless the error is [`Error::Driver`].
    #[expect(clippy::too_many_arguments, reason = "the order of BLAS is what callers know")]
    pub fn enqueue<T: Element>(
        &mut self,
        layout: Layout,
        [m, n, k]: [usize; 3],
        alpha: T::Scalar,
        a: Matrix<T>,
        b: Matrix<T>,
        beta: T::Scalar,
        c: Matrix<T>,
    ) -> Result<(), Error> {
        if c.transpose != Transpose::N {
            return Err(Error::InvalidArgument("C cannot be transposed: change the layout instead".into()));
        }
        if let Some(size) = [m, n, k].into_iter().find(|&size| size > limits::DIMENSION as usize) {
            return Err(Error::InvalidArgument(format!("the size {size} is above {}", limits::DIMENSION)));
        }
        if m == 0 || n == 0 {
            return Ok(());
        }
        if !self.device.supports(T::PRECISION) {
            return Err(Error::Unsupported(format!("{} has no double precision", self.device.name)));
        }
        // A row-major product is the column-major one of the transposes, in the other order.
        let (size, matrices) = match layout {
            Layout::ColumnMajor => ([m, n, k.max(1)], [('A', a), ('B', b), ('C', c)]),
            Layout::RowMajor => ([n, m, k.max(1)], [('B', b), ('A', a), ('C', c)]),
        };
        let trans = Transposes { a: matrices[0].1.transpose, b: matrices[1].1.transpose };
        let problem = Problem::new(T::PRECISION, size.map(|size| size as u32), trans);
        let (alpha, beta) = (alpha.parts(), beta.parts());
        let has_product = k > 0 && alpha != [0.0; 2];

        let mut call = Call::tightly_packed(&problem);
        for (operand, (name, matrix)) in
            matrices.iter().enumerate().filter(|(_, (name, _))| has_product || *name == 'C')
        {
            // Drivers need not notice a buffer of another context, and some crash on one.
            if !cl::Buffer::of(matrix.buffer)?.belongs_to(&self.context)? {
                return Err(Error::InvalidArgument(format!(
                    "the buffer of {name} belongs to another context than the queue"
                )));
            }
            (call.offsets[operand], call.leading[operand]) = matrix.place(*name, problem.shapes()[operand])?;
        }
        if !has_product && beta == [1.0, 0.0] {
            return Ok(());
        }
        let [a, b, c] = matrices.each_ref().map(|(_, matrix)| cl::Buffer::of(matrix.buffer));
        let buffers = [&a?, &b?, &c?];
        self.serve(Request { problem, call, has_product }, &Arguments { precision: T::PRECISION, buffers, alpha, beta })
    }

    /// Enqueues the Config that served this request before. Else it is the first that suits, builds and
    /// launches: of the tuned ones, nearest first, and then of the defaults.
    fn serve(&mut self, request: Request, arguments: &Arguments) -> Result<(), Error> {
        if let Some(choice) = self.choices.get(&request) {
            return self.programs.enqueue(choice.program, &choice.schedule, arguments);
        }
        if self.choices.len() == REMEMBERED_CALLS {
            self.choices.clear();
        }
        let Request { problem, call, has_product } = request;
        let mut refusal = Error::Unsupported(format!("no kernel fits {}", self.device.name));
        for config in self.table.candidates(&self.device, &problem) {
            let Ok(recipe) = Recipe::for_device(&config, &problem, &self.device) else { continue };
            let schedule = if has_product { recipe.schedule(&call) } else { Schedule::without_product(&call) };
            if !schedule.is_frugal(&problem) {
                continue;
            }
            let program = match self
                .programs
                .build(recipe.program)
                .and_then(|id| self.programs.check(id, &schedule, &self.device).map(|()| id))
            {
                Ok(program) => program,
                Err(error) => {
                    refusal = error;
                    continue;
                }
            };
            // Only a launch shows that a kernel has too many registers for its work-group.
            match self.programs.enqueue(program, &schedule, arguments) {
                Ok(()) => {
                    self.choices.insert(request, Choice { config, program, schedule });
                    return Ok(());
                }
                Err(error) if failure_spares_c(&schedule) => refusal = error,
                Err(error) => return Err(error),
            }
        }
        Err(refusal)
    }
}

/// Whether C is untouched wherever the schedule broke off, so that another can start afresh.
fn failure_spares_c(schedule: &Schedule) -> bool {
    schedule.launches.iter().rev().skip(1).all(|launch| !launch.args.contains(&Argument::Buffer(BufferName::C)))
}

/// Shows which kernel serves each problem that was multiplied.
impl fmt::Debug for Gemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: std::collections::BTreeMap<_, _> = self
            .choices
            .iter()
            .map(|(request, choice)| (request.problem.to_string(), choice.config.to_string()))
            .collect();
        f.debug_struct("Gemm")
            .field("device", &self.device.name)
            .field("programs", &self.programs.built())
            .field("kernels", &kernels)
            .finish()
    }
}
