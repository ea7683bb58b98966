//! A built program, and enqueueing a schedule's launches.

use gemmcrowd_core::{DeviceRecord, Precision, Stack};
use gemmcrowd_kernels::{Argument, BufferName, Build, Launch, Program, Scalar};

use super::{
    Scratch,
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
    pub scratch: &'a Scratch,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
}

impl Compiled {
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

    /// From what [`Self::binary`] gave for this device, in any process.
    pub fn load(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        Self::new(cl::Program::from_binary(queue, binary)?)
    }

    fn new(program: cl::Program) -> Result<Self, Error> {
        Ok(Self { kernels: program.kernels()?, program })
    }

    pub fn binary(&self) -> Result<Vec<u8>, Error> {
        self.program.binary()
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

    /// Enqueues every launch, and adds an event for each to `events`. Each waits for the one before, also in a queue
    /// that is out of order. The buffers must hold the call that they were scheduled for.
    pub fn enqueue(
        &mut self,
        queue: &Queue,
        launches: &[Launch],
        operands: &Operands,
        mut events: Option<&mut Vec<Event>>,
    ) -> Result<(), Error> {
        for launch in launches {
            let position = self.position(launch)?;
            let kernel = &mut self.kernels[position];
            for (index, argument) in (0..).zip(&launch.args) {
                operands.set(kernel, index, *argument)?;
            }
            let earlier = events.as_deref().and_then(|events| events.last()).filter(|_| !queue.is_in_order);
            let after = earlier.map_or(&[][..], std::slice::from_ref);
            let enqueued = kernel.enqueue(queue, (&launch.global, &launch.local), after, events.is_some());
            let event = enqueued.map_err(|refusal| check_group(kernel, launch).err().unwrap_or(refusal))?;
            if let Some(events) = &mut events {
                events.extend(event);
            }
        }
        Ok(())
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
            Argument::Int(value) => kernel.set_value(index, value),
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
