//! A built program, and enqueueing a schedule's launches.

use gemmcrowd_core::{DeviceRecord, Precision, Stack};
use gemmcrowd_kernels::{Argument, BufferName, Build, Launch, Program, Scalar};
use ocl::core::Status;

use super::{
    Cache, Scratch,
    cl::{self, Buffer, Event, Kernel, Queue},
};
use crate::Error;

/// A program that is built for one queue's device.
pub struct Compiled {
    program: cl::Program,
    kernels: Vec<Kernel>,
}

/// What a schedule's arguments stand for.
pub struct Operands<'a> {
    pub precision: Precision,
    /// A, B and C.
    pub buffers: [&'a Buffer; 3],
    /// A batch's offsets, where it lists them.
    pub list: Option<&'a Buffer>,
    pub scratch: &'a Scratch,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
}

impl Compiled {
    /// From the cache, or else built and put there. A binary that the driver refuses only costs a build.
    pub fn cached(queue: &Queue, program: &Program, cache: &Cache) -> Result<Self, Error> {
        let key = Cache::key_of(program);
        if let Some(loaded) = cache.read(&key).and_then(|binary| Self::load(queue, &binary).ok()) {
            return Ok(loaded);
        }
        let built = Self::build(queue, program)?;
        // A driver need not give out its binaries.
        if let Some(binary) = cache.keeps_anything().then(|| built.program.binary().ok()).flatten() {
            cache.write(&key, &binary);
        }
        Ok(built)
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

    fn load(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        Self::new(cl::Program::from_binary(queue, binary)?)
    }

    fn new(program: cl::Program) -> Result<Self, Error> {
        Ok(Self { kernels: program.kernels()?, program })
    }

    /// Refuses launches that the built kernels cannot make, before any of them is enqueued.
    pub fn check(&self, launches: &[Launch], device: &DeviceRecord) -> Result<(), Error> {
        for launch in launches {
            let kernel = &self.kernels[self.position(launch)?];
            let (arguments, given) = (kernel.arguments as usize, launch.args.len());
            if arguments != given {
                return Err(Error::InvalidArgument(format!(
                    "the kernel takes {arguments} arguments, and the descriptor gives {given}"
                )));
            }
            // These two give one number for all kernels (256, and 32 in Mesa 22), and launch larger groups all the same.
            if !matches!(device.stack(), Stack::Nvidia | Stack::Rusticl) {
                check_group(kernel, launch)?;
            }
        }
        Ok(())
    }

    fn position(&self, launch: &Launch) -> Result<usize, Error> {
        let position = self.kernels.iter().position(|kernel| kernel.name == launch.kernel);
        position.ok_or_else(|| Error::Build(format!("the source has no kernel named {}", launch.kernel)))
    }

    /// Enqueues one launch to start after `after`. The buffers must hold the call that it was scheduled for.
    pub fn enqueue(
        &mut self,
        queue: &Queue,
        launch: &Launch,
        operands: &Operands,
        after: &[Event],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let position = self.position(launch)?;
        let kernel = &mut self.kernels[position];
        for (index, argument) in (0..).zip(&launch.args) {
            operands.set(kernel, index, *argument)?;
        }
        kernel.enqueue(queue, (&launch.global, &launch.local), after, wants_event)
    }

    /// Why the driver refused a launch. NVIDIA's says only "out of resources" to a group that lacks registers.
    pub fn explain(&self, launch: &Launch, refusal: Error) -> Error {
        let Error::Driver { status: Some(Status::CL_OUT_OF_RESOURCES), .. } = refusal else { return refusal };
        self.position(launch).and_then(|at| check_group(&self.kernels[at], launch)).err().unwrap_or(refusal)
    }
}

fn check_group(Kernel { name, largest_group, .. }: &Kernel, launch: &Launch) -> Result<(), Error> {
    let group = launch.local.iter().product::<u64>();
    if group > *largest_group as u64 {
        return Err(Error::Unsupported(format!(
            "as built, {name} takes work-groups of at most {largest_group} items, not {group}"
        )));
    }
    Ok(())
}

impl Operands<'_> {
    fn set(&self, kernel: &mut Kernel, index: u32, argument: Argument) -> Result<(), Error> {
        match argument {
            Argument::Int(value) => kernel.set_int(index, value),
            Argument::Local(bytes) => kernel.set_local_memory(index, bytes as usize),
            Argument::Buffer(BufferName::List) => kernel.set_buffer(index, self.list),
            Argument::Buffer(name) if name < BufferName::PackedA => {
                kernel.set_buffer(index, Some(self.buffers[name as usize]))
            }
            Argument::Buffer(name) => kernel.set_buffer(index, Some(self.scratch.buffer(name))),
            Argument::Scalar(name) => {
                let parts = if name == Scalar::Alpha { self.alpha } else { self.beta };
                match self.precision {
                    Precision::H | Precision::S => kernel.set_value(index, parts[0] as f32),
                    Precision::D => kernel.set_value(index, parts[0]),
                    Precision::C => kernel.set_value(index, parts.map(|part| part as f32)),
                    Precision::Z => kernel.set_value(index, parts),
                }
            }
        }
    }
}
