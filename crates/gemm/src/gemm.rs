use std::{collections::HashMap, fmt, path::Path};

use gemmcrowd_core::{Config, DeviceRecord, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{Call, Program, Recipe, Schedule};
use ocl::{
    Queue,
    core::{CommandQueueInfo, CommandQueueInfoResult, CommandQueueProperties},
};

use crate::{
    Element, Error, Layout, Matrix,
    internal::{Compiled, Operands, Scratch, TunedTable, default_home, describe, driver_error},
};

/// Calls whose launches are remembered. A program with endlessly varying sizes must not grow without end.
const REMEMBERED_CALLS: usize = 4096;

/// Multiplies matrices on one queue. Keep it: it holds the compiled kernels and their scratch memory.
pub struct Gemm {
    queue: Queue,
    device: DeviceRecord,
    table: TunedTable,
    /// A program that failed to build is remembered too, so that nothing is compiled twice.
    programs: HashMap<Program, Result<usize, Error>>,
    compiled: Vec<Compiled>,
    choices: HashMap<(Problem, Call), Choice>,
    scratch: Scratch,
}

struct Choice {
    config: Config,
    program: usize,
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
        let properties = ocl::core::get_command_queue_info(queue, CommandQueueInfo::Properties);
        if let CommandQueueInfoResult::Properties(properties) =
            properties.map_err(driver_error("clGetCommandQueueInfo"))?
            && properties.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE)
        {
            return Err(Error::InvalidArgument(
                "the queue is out of order, and the launches of a product depend on each other".into(),
            ));
        }
        Ok(Self {
            queue: queue.clone(),
            device: describe(queue.device())?,
            table,
            programs: HashMap::new(),
            compiled: Vec::new(),
            choices: HashMap::new(),
            scratch: Scratch::default(),
        })
    }

    /// Enqueues `C = alpha A B + beta C` and returns without waiting. After any transposes, A is m x k,
    /// B is k x n and C is m x n. C must not overlap A or B.
    ///
    /// As in BLAS: with beta 0, C is not read; with alpha or k 0, A and B are not; with m or n 0, nothing
    /// happens. Sizes and leading dimensions go up to 1,048,576. The first call that needs a kernel
    /// compiles it.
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
        let (alpha, beta) = (T::parts(alpha), T::parts(beta));
        let has_product = k > 0 && alpha != [0.0; 2];

        let mut call = Call::tightly_packed(&problem);
        for (operand, (name, matrix)) in
            matrices.iter().enumerate().filter(|(_, (name, _))| has_product || *name == 'C')
        {
            (call.offsets[operand], call.leading[operand]) = matrix.place(*name, problem.shapes()[operand])?;
        }
        if !self.choices.contains_key(&(problem, call)) {
            let choice = self.choose(&problem, &call)?;
            if self.choices.len() == REMEMBERED_CALLS {
                self.choices.clear();
            }
            self.choices.insert((problem, call), choice);
        }
        let choice = &self.choices[&(problem, call)];
        let schedule = if has_product { &choice.schedule } else { &Schedule::without_product(&call) };
        let buffers = matrices.each_ref().map(|(_, matrix)| matrix.buffer.as_core());
        self.scratch.reserve(&self.queue, schedule)?;
        let operands = Operands { precision: T::PRECISION, buffers, scratch: &self.scratch, alpha, beta };
        self.compiled[choice.program].enqueue(&self.queue, schedule, &operands, None)
    }

    /// The first of the tuned Configs, nearest first, and then of the defaults, that suits the call and builds.
    fn choose(&mut self, problem: &Problem, call: &Call) -> Result<Choice, Error> {
        let mut refusal = Error::Unsupported(format!("no kernel fits {}", self.device.name));
        for config in self.table.candidates(&self.device, problem) {
            let Ok(recipe) = Recipe::for_device(&config, problem, &self.device) else { continue };
            let schedule = recipe.schedule(call);
            if !schedule.is_frugal(problem) {
                continue;
            }
            let built = self.programs.entry(recipe.program).or_insert_with_key(|program| {
                self.compiled.push(Compiled::build(&self.queue, program)?);
                Ok(self.compiled.len() - 1)
            });
            match built {
                Ok(program) => return Ok(Choice { config, program: *program, schedule }),
                Err(error) => refusal = error.clone(),
            }
        }
        Err(refusal)
    }
}

/// Shows which kernel serves each problem that was multiplied.
impl fmt::Debug for Gemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: std::collections::BTreeMap<_, _> = self
            .choices
            .iter()
            .map(|((problem, _), choice)| (problem.to_string(), choice.config.to_string()))
            .collect();
        f.debug_struct("Gemm")
            .field("device", &self.device.name)
            .field("programs", &self.compiled.len())
            .field("kernels", &kernels)
            .finish()
    }
}
