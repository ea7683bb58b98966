//! Building a program, and creating its kernels.

use std::{
    ffi::{CStr, CString},
    iter,
    ptr::{null, null_mut},
};

use ocl::ffi;

use super::{Device, Kernel, KernelHandle, ProgramHandle, Queue, ask_bytes, ask_value, check, create, text};
use crate::Error;

/// Built for one device.
pub struct Program {
    handle: ProgramHandle,
    device: Device,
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
        Self { handle, device: queue.device }.build(Some(&c_string(options)?))
    }

    pub fn from_binary(queue: &Queue, binary: &[u8]) -> Result<Self, Error> {
        let (context, device) = (queue.context.0, queue.device.0);
        // SAFETY: there is one device, and one binary of that length.
        let handle = create("clCreateProgramWithBinary", |code| unsafe {
            ffi::clCreateProgramWithBinary(context, 1, &device, &binary.len(), &binary.as_ptr(), null_mut(), code)
        })
        .map(ProgramHandle)?;
        // Only null options build a binary as it was first built. An empty string does not.
        Self { handle, device: queue.device }.build(None)
    }

    fn build(self, options: Option<&CStr>) -> Result<Self, Error> {
        let (program, device, options) = (self.handle.0, self.device.0, options.map_or(null(), CStr::as_ptr));
        // SAFETY: there is one device, and without a callback the call returns when it is done.
        match check("clBuildProgram", unsafe { ffi::clBuildProgram(program, 1, &device, options, None, null_mut()) }) {
            Ok(()) => return Ok(self),
            Err(error) if error.is_transient() => return Err(error),
            Err(_) => {}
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
        // There is a binary for each device of the context. PoCL lists the root device in place of a sub-device.
        let devices = self.ask_words(ffi::CL_PROGRAM_DEVICES)?;
        let ours = iter::successors(Some(self.device), |device| device.parent())
            .find_map(|device| devices.iter().position(|&id| id == device.0 as usize));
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

    pub fn kernel_names(&self) -> Result<Vec<String>, Error> {
        // SAFETY: the driver writes at most `size` bytes.
        let names = ask_bytes("clGetProgramInfo", |size, value, length| unsafe {
            ffi::clGetProgramInfo(self.handle.0, ffi::CL_PROGRAM_KERNEL_NAMES, size, value, length)
        })?;
        Ok(text(&names).split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let c_name = c_string(name)?;
        // SAFETY: the program is built, and the name ends with a NUL.
        let handle =
            create("clCreateKernel", |code| unsafe { ffi::clCreateKernel(self.handle.0, c_name.as_ptr(), code) })
                .map(KernelHandle)?;
        // SAFETY: the driver writes at most `size` bytes.
        let parameters: u32 = ask_value("clGetKernelInfo", |size, value, length| unsafe {
            ffi::clGetKernelInfo(handle.0, ffi::CL_KERNEL_NUM_ARGS, size, value, length)
        })?;
        // SAFETY: as above.
        let largest_group = ask_value("clGetKernelWorkGroupInfo", |size, value, length| unsafe {
            ffi::clGetKernelWorkGroupInfo(handle.0, self.device.0, ffi::CL_KERNEL_WORK_GROUP_SIZE, size, value, length)
        })?;
        Ok(Kernel::new(handle, parameters as usize, largest_group))
    }
}
