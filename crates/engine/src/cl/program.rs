//! Programs and their kernels.

use std::{
    ffi::CString,
    ptr::{self, null, null_mut},
};

use ocl::ffi;

use super::{
    Buffer, Device, Event, KernelHandle, ProgramHandle, Queue, Raw, ask_bytes, ask_value, check, create, text,
};
use crate::Error;

/// Built for one device.
pub struct Program {
    handle: ProgramHandle,
    device: Device,
}

pub struct Kernel {
    handle: KernelHandle,
    pub name: String,
    pub arguments: u32,
    /// What the driver says that it can launch. It falls as a kernel uses more registers.
    pub largest_group: usize,
    /// The whole numbers that its arguments hold, as setting one takes some drivers a tenth of a microsecond.
    ints: Vec<Option<u32>>,
}

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::Build("the source holds a NUL character".into()))
}

impl Program {
    pub fn from_source(queue: &Queue, source: &str, options: &str) -> Result<Self, Error> {
        let source = c_string(source)?;
        // SAFETY: there is one string, which ends with a NUL.
        let handle = create("clCreateProgramWithSource", |code| unsafe {
            ffi::clCreateProgramWithSource(queue.context.0, 1, &source.as_ptr(), null(), code)
        })
        .map(ProgramHandle)?;
        Self { handle, device: queue.device }.build(options)
    }

    pub fn from_binary(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        let (context, device) = (queue.context.0, queue.device.0);
        // SAFETY: there is one device, and one binary of that length.
        let handle = create("clCreateProgramWithBinary", |code| unsafe {
            ffi::clCreateProgramWithBinary(context, 1, &device, &binary.len(), &binary.as_ptr(), null_mut(), code)
        })
        .map(ProgramHandle)?;
        Self { handle, device: queue.device }.build("")
    }

    fn build(self, options: &str) -> Result<Self, Error> {
        let (program, device, options) = (self.handle.0, self.device.0, c_string(options)?);
        // SAFETY: there is one device, and without a callback the call returns when it is done.
        if unsafe { ffi::clBuildProgram(program, 1, &device, options.as_ptr(), None, null_mut()) } == ffi::CL_SUCCESS {
            return Ok(self);
        }
        // SAFETY: the driver writes at most `size` bytes.
        let log = ask_bytes("clGetProgramBuildInfo", |size, value, length| unsafe {
            ffi::clGetProgramBuildInfo(program, device, ffi::CL_PROGRAM_BUILD_LOG, size, value, length)
        });
        let log = log.ok().map(|log| text(&log)).filter(|log| !log.is_empty());
        Err(Error::Build(log.unwrap_or_else(|| "the compiler refused the kernel and gave no reason".into())))
    }

    fn ask_words(&self, request: u32) -> Result<Vec<usize>, Error> {
        // SAFETY: the driver writes at most `size` bytes.
        let bytes = ask_bytes("clGetProgramInfo", |size, value, length| unsafe {
            ffi::clGetProgramInfo(self.handle.0, request, size, value, length)
        })?;
        Ok(bytes.as_chunks().0.iter().map(|word| usize::from_ne_bytes(*word)).collect())
    }

    pub fn binary(&self) -> Result<Vec<u8>, Error> {
        // There is a binary for each device of the context, and only ours is built.
        let ours = self.ask_words(ffi::CL_PROGRAM_DEVICES)?.iter().position(|&id| id == self.device.0 as usize);
        let sizes = self.ask_words(ffi::CL_PROGRAM_BINARY_SIZES)?;
        let mut binaries: Vec<_> = sizes.iter().map(|&size| vec![0_u8; size]).collect();
        let mut places: Vec<_> = binaries.iter_mut().map(|binary| binary.as_mut_ptr()).collect();
        let (size, places) = (size_of_val(&places[..]), places.as_mut_ptr().cast());
        // SAFETY: each place has the room that the driver asked for.
        check("clGetProgramInfo", unsafe {
            ffi::clGetProgramInfo(self.handle.0, ffi::CL_PROGRAM_BINARIES, size, places, null_mut())
        })?;
        let binary = ours.and_then(|ours| binaries.into_iter().nth(ours)).filter(|binary| !binary.is_empty());
        binary.ok_or_else(|| Error::Driver { message: "the driver gave no binary".into(), status: None, code: None })
    }

    /// All of them. Apple's driver finishes compiling here, so a failure is the compiler's.
    pub fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        // SAFETY: the driver writes at most `size` bytes.
        let names = ask_bytes("clGetProgramInfo", |size, value, length| unsafe {
            ffi::clGetProgramInfo(self.handle.0, ffi::CL_PROGRAM_KERNEL_NAMES, size, value, length)
        })?;
        let kernel = |name: &str| self.kernel(name).map_err(|error| Error::Build(error.to_string()));
        text(&names).split(';').filter(|name| !name.is_empty()).map(kernel).collect()
    }

    fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let c_name = c_string(name)?;
        // SAFETY: the program is built, and the name ends with a NUL.
        let handle =
            create("clCreateKernel", |code| unsafe { ffi::clCreateKernel(self.handle.0, c_name.as_ptr(), code) })
                .map(KernelHandle)?;
        // SAFETY: the driver writes at most `size` bytes.
        let arguments = ask_value("clGetKernelInfo", |size, value, length| unsafe {
            ffi::clGetKernelInfo(handle.0, ffi::CL_KERNEL_NUM_ARGS, size, value, length)
        })?;
        // SAFETY: as above.
        let largest_group = ask_value("clGetKernelWorkGroupInfo", |size, value, length| unsafe {
            ffi::clGetKernelWorkGroupInfo(handle.0, self.device.0, ffi::CL_KERNEL_WORK_GROUP_SIZE, size, value, length)
        })?;
        Ok(Kernel { handle, name: name.to_owned(), arguments, largest_group, ints: vec![None; arguments as usize] })
    }
}

impl Kernel {
    fn set_raw(&mut self, index: u32, bytes: usize, value: *const std::ffi::c_void) -> Result<(), Error> {
        // SAFETY: the callers pass null or that many bytes, which the driver copies.
        check("clSetKernelArg", unsafe { ffi::clSetKernelArg(self.handle.0, index, bytes, value) })
    }

    /// A number, or an array that stands for a vector.
    pub fn set_value<T: Copy>(&mut self, index: u32, value: T) -> Result<(), Error> {
        self.set_raw(index, size_of::<T>(), ptr::from_ref(&value).cast())
    }

    pub fn set_int(&mut self, index: u32, value: u32) -> Result<(), Error> {
        if self.ints.get(index as usize) != Some(&Some(value)) {
            self.set_value(index, value)?;
            self.ints.get_mut(index as usize).into_iter().for_each(|held| *held = Some(value));
        }
        Ok(())
    }

    /// `None` is a null pointer in the kernel.
    pub fn set_buffer(&mut self, index: u32, buffer: Option<&Buffer>) -> Result<(), Error> {
        self.set_value::<Raw>(index, buffer.map_or(null_mut(), Buffer::raw))
    }

    pub fn set_local_memory(&mut self, index: u32, bytes: usize) -> Result<(), Error> {
        self.set_raw(index, bytes, null())
    }

    /// Enqueues it to start after `after`. Its arguments must keep it within their buffers: ours do so for a call that
    /// was checked, and anyone else's kernel runs in a worker process that may be lost.
    pub fn enqueue(
        &mut self,
        queue: &Queue,
        (global, local): (&[u64], &[u64]),
        after: &[Event],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let dimensions = global.len().min(3) as u32;
        let [global, local] =
            [global, local].map(|sizes| [0, 1, 2].map(|at| sizes.get(at).map_or(1, |&size| size as usize)));
        let (waits, wait_list) = (after.len() as u32, if after.is_empty() { null() } else { after.as_ptr().cast() });
        let mut event = null_mut();
        let event_place = if wants_event { &raw mut event } else { null_mut() };
        // SAFETY: both sizes have three numbers, and an `Event` is laid out as its handle.
        let code = unsafe {
            let (queue, kernel, global, local) = (queue.raw(), self.handle.0, global.as_ptr(), local.as_ptr());
            ffi::clEnqueueNDRangeKernel(queue, kernel, dimensions, null(), global, local, waits, wait_list, event_place)
        };
        check("clEnqueueNDRangeKernel", code).map(|()| wants_event.then(|| Event(event)))
    }
}
