//! A built program, and enqueueing a schedule's launches.
#![expect(unsafe_code, reason = "a launch writes wherever its arguments say")]

use std::sync::{Mutex, OnceLock};

use gemmcrowd_core::{DeviceRecord, PerOperand, Precision, Stack};
use gemmcrowd_kernels::{Argument, BufferName, Build, Launch, Program, Scalar};
use ocl::core::Status;

use crate::{
    Cache, Error, Scratch,
    cl::{self, Buffer, Event, Kernel, Queue, Value},
    lock,
};

/// A program that is built for one device of one context. Threads can share it.
pub struct Compiled {
    program: cl::Program,
    kernels: Vec<(String, LazyKernel)>,
}

/// Created when a launch first needs it, as some drivers compile it only then.
type LazyKernel = OnceLock<Result<Mutex<Kernel>, Error>>;

/// What a schedule's arguments stand for.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub precision: Precision,
    pub buffers: PerOperand<&'a Buffer>,
    pub bias: Option<&'a Buffer>,
    /// A batch's offsets, where it lists them.
    pub list: Option<&'a Buffer>,
    pub scratch: &'a Scratch,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
}

impl Compiled {
    /// From the cache, or else built and put there.
    pub fn cached(queue: &Queue, program: &Program, cache: &Cache) -> Result<Self, Error> {
        match Self::from_cache(queue, program, cache) {
            Some(loaded) => Ok(loaded),
            None => Self::build(queue, program).inspect(|built| built.store(program, cache)),
        }
    }

    /// A binary that the driver refuses counts as missing.
    pub(crate) fn from_cache(queue: &Queue, program: &Program, cache: &Cache) -> Option<Self> {
        Self::load(queue, &cache.read(&Cache::key_of(program))?).ok()
    }

    pub fn build(queue: &Queue, program: &Program) -> Result<Self, Error> {
        let built = cl::Program::from_source(queue, &program.source, &program.options)?;
        match program.build {
            Build::Source => Self::new(built),
            Build::PtxSm90a => {
                let ptx = String::from_utf8_lossy(&built.binary()?)
                    .replace("//@", "")
                    .replace(".target sm_90", ".target sm_90a");
                Self::load(queue, ptx.as_bytes())
            }
        }
    }

    /// Puts it into the cache, if the driver gives out its binaries.
    pub(crate) fn store(&self, program: &Program, cache: &Cache) {
        if cache.keeps_anything()
            && let Ok(binary) = self.program.binary()
        {
            cache.write(&Cache::key_of(program), &binary);
        }
    }

    fn load(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        Self::new(cl::Program::from_binary(queue, binary)?)
    }

    fn new(program: cl::Program) -> Result<Self, Error> {
        let kernels = program.kernel_names()?.into_iter().map(|name| (name, OnceLock::new())).collect();
        Ok(Self { program, kernels })
    }

    /// The kernel of a launch. Apple's driver finishes compiling when one is created, so a failure is the compiler's.
    fn kernel(&self, launch: &Launch) -> Result<&Mutex<Kernel>, Error> {
        let Some((name, kernel)) = self.kernels.iter().find(|(name, _)| *name == launch.kernel) else {
            return Err(Error::Build(format!("the source has no kernel named {}", launch.kernel)));
        };
        let create = || self.program.kernel(name).map(Mutex::new).map_err(|error| Error::Build(error.to_string()));
        kernel.get_or_init(create).as_ref().map_err(Error::clone)
    }

    /// Creates the kernels of these launches, and refuses launches that they cannot make.
    pub fn check(&self, launches: &[Launch], device: &DeviceRecord) -> Result<(), Error> {
        // These two report one limit for all kernels (256, and 32 in Mesa 22), yet launch larger work-groups.
        let reports_true_limits = !matches!(device.stack(), Stack::Nvidia | Stack::Rusticl);
        for launch in launches {
            let kernel = lock(self.kernel(launch)?);
            let (parameters, given) = (kernel.parameters, launch.args.len());
            if parameters != given {
                return Err(Error::InvalidArgument(format!(
                    "the kernel takes {parameters} arguments, and the descriptor gives {given}"
                )));
            }
            if reports_true_limits {
                check_group(&kernel, launch)?;
            }
        }
        Ok(())
    }

    /// Enqueues one launch to start after the events in `after`.
    ///
    /// # Safety
    /// The launch must have been scheduled for this program and precision. The operands' buffers, list and scratch must
    /// be large enough for the call that it was scheduled for.
    pub unsafe fn enqueue(
        &self,
        queue: &Queue,
        launch: &Launch,
        operands: &Operands,
        after: &[Event],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let mut kernel = lock(self.kernel(launch)?);
        for (index, argument) in launch.args.iter().enumerate() {
            // SAFETY: a launch for this program has arguments of its kernel's types.
            unsafe { kernel.set(index, operands.value(*argument)) }?;
        }
        // SAFETY: the operands keep the buffers alive, and the caller vouches for their sizes.
        unsafe { kernel.enqueue(queue, (&launch.global, &launch.local), after, wants_event) }
    }

    /// Why the driver refused a launch. NVIDIA's says only "out of resources" to a work-group that lacks registers.
    pub fn explain(&self, launch: &Launch, refusal: Error) -> Error {
        let Error::Driver { status: Some(Status::CL_OUT_OF_RESOURCES), .. } = refusal else { return refusal };
        self.kernel(launch).and_then(|kernel| check_group(&lock(kernel), launch)).err().unwrap_or(refusal)
    }
}

fn check_group(kernel: &Kernel, launch: &Launch) -> Result<(), Error> {
    let (group, largest) = (launch.local.iter().product::<u64>(), kernel.largest_group);
    if group > largest as u64 {
        return Err(Error::Unsupported(format!(
            "as built, {} takes work-groups of at most {largest} items, not {group}",
            launch.kernel
        )));
    }
    Ok(())
}

impl Operands<'_> {
    pub fn value(&self, argument: Argument) -> Value<'_> {
        match argument {
            Argument::Int(value) => Value::Int(value),
            Argument::Local(bytes) => Value::Local(bytes as usize),
            Argument::Buffer(BufferName::List) => Value::Buffer(self.list),
            Argument::Buffer(BufferName::Bias) => Value::Buffer(self.bias),
            Argument::Buffer(BufferName::A) => Value::Buffer(Some(self.buffers.a)),
            Argument::Buffer(BufferName::B) => Value::Buffer(Some(self.buffers.b)),
            Argument::Buffer(BufferName::C) => Value::Buffer(Some(self.buffers.c)),
            Argument::Buffer(name) => Value::Buffer(Some(self.scratch.buffer(name))),
            Argument::Scalar(name) => {
                let parts = if name == Scalar::Alpha { self.alpha } else { self.beta };
                match self.precision.accumulator() {
                    Precision::D => Value::Double(parts[0]),
                    Precision::C => Value::Float2(parts.map(|part| part as f32)),
                    Precision::Z => Value::Double2(parts),
                    _ => Value::Float(parts[0] as f32),
                }
            }
        }
    }
}
