#![expect(unsafe_code, reason = "a kernel launch is unsafe in ocl")]

use std::{
    borrow::Cow,
    collections::{HashMap, hash_map::Entry},
    ffi::CString,
};

use gemmcrowd_core::Precision;
use gemmcrowd_kernels::{Argument, BufferName, Build, Launch, Program, Scalar};
use ocl::{
    Queue,
    core::{
        self, ArgVal, Event, Kernel, Mem, ProgramBuildInfo, ProgramBuildInfoResult, ProgramBuildStatus, ProgramInfo,
        ProgramInfoResult,
    },
    prm::{Double2, Float2},
};

use super::{Scratch, driver_error};
use crate::Error;

/// A program that is built for one queue's device.
pub struct Compiled {
    program: core::Program,
    kernels: HashMap<Cow<'static, str>, Kernel>,
}

/// What a schedule's arguments stand for.
pub struct Operands<'a> {
    pub precision: Precision,
    /// A, B and C.
    pub buffers: [&'a Mem; 3],
    pub scratch: &'a Scratch,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
}

impl Compiled {
    pub fn build(queue: &Queue, program: &Program) -> Result<Self, Error> {
        let text = |text: &str| CString::new(text).map_err(|_| Error::Build("the source holds a NUL character".into()));
        let unbuilt = core::create_program_with_source(&queue.context(), &[text(&program.source)?])
            .map_err(driver_error("clCreateProgramWithSource"))?;
        let built = Self::finish(queue, unbuilt, &text(&program.options)?)?;
        match program.build {
            Build::Source => Ok(built),
            Build::PtxSm90a => {
                let ptx = String::from_utf8_lossy(&built.binary(queue)?)
                    .replace("//@", "")
                    .replace(".target sm_90", ".target sm_90a");
                Self::load(queue, ptx.as_bytes())
            }
        }
    }

    /// From what [`Self::binary`] gave for this device, in any process.
    pub fn load(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        let unbuilt = core::create_program_with_binary(&queue.context(), &[queue.device()], &[binary])
            .map_err(driver_error("clCreateProgramWithBinary"))?;
        Self::finish(queue, unbuilt, &CString::default())
    }

    fn finish(queue: &Queue, program: core::Program, options: &CString) -> Result<Self, Error> {
        let result = core::build_program(&program, Some(&[queue.device()]), options, None, None);
        // ocl answers Ok for a failed build whose log is empty.
        let info = |kind| core::get_program_build_info(&program, queue.device(), kind);
        if result.is_ok()
            && matches!(
                info(ProgramBuildInfo::BuildStatus),
                Ok(ProgramBuildInfoResult::BuildStatus(ProgramBuildStatus::Success))
            )
        {
            return Ok(Self { program, kernels: HashMap::new() });
        }
        Err(Error::Build(match info(ProgramBuildInfo::BuildLog) {
            Ok(ProgramBuildInfoResult::BuildLog(log)) if !log.trim().is_empty() => log.trim().to_owned(),
            _ => "the compiler refused the kernel and gave no reason".into(),
        }))
    }

    pub fn binary(&self, queue: &Queue) -> Result<Vec<u8>, Error> {
        let info = |kind| core::get_program_info(&self.program, kind).map_err(driver_error("clGetProgramInfo"));
        // There is a binary for each device of the context, and only ours is built.
        let (ProgramInfoResult::Devices(devices), ProgramInfoResult::Binaries(binaries)) =
            (info(ProgramInfo::Devices)?, info(ProgramInfo::Binaries)?)
        else {
            unreachable!("ocl answers a query in its own kind");
        };
        let ours = devices
            .iter()
            .zip(binaries)
            .find(|(device, binary)| *device == queue.device().as_core() && !binary.is_empty());
        ours.map(|(_, binary)| binary)
            .ok_or_else(|| Error::Driver { message: "the driver gave no binary".into(), status: None })
    }

    /// Enqueues every launch, and adds an event for each to `events`. The buffers must hold the call
    /// that they were scheduled for.
    pub fn enqueue(
        &mut self,
        queue: &Queue,
        launches: &[Launch],
        operands: &Operands,
        mut events: Option<&mut Vec<Event>>,
    ) -> Result<(), Error> {
        for launch in launches {
            let kernel = self.kernel(launch, operands)?;
            let sizes =
                |sizes: &[u64]| [0, 1, 2].map(|dimension| sizes.get(dimension).map_or(1, |&size| size as usize));
            let (global, local) = (sizes(&launch.global), sizes(&launch.local));
            let mut event = Event::null();
            let wanted = events.is_some().then_some(&mut event);
            // SAFETY: our kernels stay within buffers that the caller has checked against the call. Anyone
            // else's run in a worker process that may be lost.
            unsafe {
                core::enqueue_kernel(
                    queue,
                    kernel,
                    launch.global.len() as u32,
                    None,
                    &global,
                    Some(local),
                    None::<Event>,
                    wanted,
                )
            }
            .map_err(driver_error("clEnqueueNDRangeKernel"))?;
            if let Some(events) = &mut events {
                events.push(event);
            }
        }
        Ok(())
    }

    /// The launch's kernel, with its arguments set.
    fn kernel(&mut self, launch: &Launch, operands: &Operands) -> Result<&Kernel, Error> {
        let kernel = match self.kernels.entry(launch.kernel.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(core::create_kernel(&self.program, &*launch.kernel).map_err(driver_error("clCreateKernel"))?)
            }
        };
        for (index, argument) in (0..).zip(&launch.args) {
            let set =
                |value: ArgVal| core::set_kernel_arg(kernel, index, value).map_err(driver_error("clSetKernelArg"));
            match *argument {
                Argument::Int(value) => set(ArgVal::scalar(&value)),
                Argument::Buffer(name) if name < BufferName::PackedA => {
                    set(ArgVal::mem(operands.buffers[name as usize]))
                }
                Argument::Buffer(name) => set(ArgVal::mem(operands.scratch.buffer(name))),
                Argument::Scalar(name) => {
                    let [real, imaginary] = if name == Scalar::Alpha { operands.alpha } else { operands.beta };
                    match operands.precision {
                        Precision::H | Precision::S => set(ArgVal::scalar(&(real as f32))),
                        Precision::D => set(ArgVal::scalar(&real)),
                        Precision::C => set(ArgVal::vector(&Float2::new(real as f32, imaginary as f32))),
                        Precision::Z => set(ArgVal::vector(&Double2::new(real, imaginary))),
                    }
                }
            }?;
        }
        Ok(kernel)
    }
}
