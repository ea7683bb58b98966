//! The OpenCL 1.2 functions that `ocl` links against, each passed on to the loader.
//!
//! Arguments are only handed through, so they are declared by their width alone.

use std::{ffi::c_void, ptr, sync::LazyLock};

use crate::LOADER;

type Ptr = *mut c_void;

/// What a function that the loader lacks returns.
trait Absent {
    const ABSENT: Self;
}

impl Absent for i32 {
    /// `CL_INVALID_OPERATION`
    const ABSENT: Self = -59;
}

impl Absent for Ptr {
    const ABSENT: Self = ptr::null_mut();
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $kind),*) -> $result {
            type Function = unsafe extern "system" fn($($kind),*) -> $result;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is the specification's, and the loader is never closed.
                unsafe { LOADER.as_ref()?.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller keeps the contract of the function that it called by this name.
            FUNCTION.map_or(<$result>::ABSENT, |function| unsafe { function($($argument),*) })
        }
    )+};
}

forward! {
    clBuildProgram(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr, f: Ptr) -> i32;
    clCompileProgram(a: Ptr, b: u32, c: Ptr, d: Ptr, e: u32, f: Ptr, g: Ptr, h: Ptr, i: Ptr) -> i32;
    clCreateBuffer(a: Ptr, b: u64, c: usize, d: Ptr, e: Ptr) -> Ptr;
    clCreateCommandQueue(a: Ptr, b: Ptr, c: u64, d: Ptr) -> Ptr;
    clCreateContext(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr, f: Ptr) -> Ptr;
    clCreateContextFromType(a: Ptr, b: u64, c: Ptr, d: Ptr, e: Ptr) -> Ptr;
    clCreateImage(a: Ptr, b: u64, c: Ptr, d: Ptr, e: Ptr, f: Ptr) -> Ptr;
    clCreateImage2D(a: Ptr, b: u64, c: Ptr, d: usize, e: usize, f: usize, g: Ptr, h: Ptr) -> Ptr;
    clCreateImage3D(a: Ptr, b: u64, c: Ptr, d: usize, e: usize, f: usize, g: usize, h: usize, i: Ptr, j: Ptr) -> Ptr;
    clCreateKernel(a: Ptr, b: Ptr, c: Ptr) -> Ptr;
    clCreateKernelsInProgram(a: Ptr, b: u32, c: Ptr, d: Ptr) -> i32;
    clCreateProgramWithBinary(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr, f: Ptr, g: Ptr) -> Ptr;
    clCreateProgramWithBuiltInKernels(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr) -> Ptr;
    clCreateProgramWithSource(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr) -> Ptr;
    clCreateSampler(a: Ptr, b: u32, c: u32, d: u32, e: Ptr) -> Ptr;
    clCreateSubBuffer(a: Ptr, b: u64, c: u32, d: Ptr, e: Ptr) -> Ptr;
    clCreateSubDevices(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr) -> i32;
    clCreateUserEvent(a: Ptr, b: Ptr) -> Ptr;
    clEnqueueBarrier(a: Ptr) -> i32;
    clEnqueueBarrierWithWaitList(a: Ptr, b: u32, c: Ptr, d: Ptr) -> i32;
    clEnqueueCopyBuffer(a: Ptr, b: Ptr, c: Ptr, d: usize, e: usize, f: usize, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueCopyBufferRect(a: Ptr, b: Ptr, c: Ptr, d: Ptr, e: Ptr, f: Ptr, g: usize, h: usize, i: usize, j: usize, k: u32, l: Ptr, m: Ptr) -> i32;
    clEnqueueCopyBufferToImage(a: Ptr, b: Ptr, c: Ptr, d: usize, e: Ptr, f: Ptr, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueCopyImage(a: Ptr, b: Ptr, c: Ptr, d: Ptr, e: Ptr, f: Ptr, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueCopyImageToBuffer(a: Ptr, b: Ptr, c: Ptr, d: Ptr, e: Ptr, f: usize, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueFillBuffer(a: Ptr, b: Ptr, c: Ptr, d: usize, e: usize, f: usize, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueFillImage(a: Ptr, b: Ptr, c: Ptr, d: Ptr, e: Ptr, f: u32, g: Ptr, h: Ptr) -> i32;
    clEnqueueMapBuffer(a: Ptr, b: Ptr, c: u32, d: u64, e: usize, f: usize, g: u32, h: Ptr, i: Ptr, j: Ptr) -> Ptr;
    clEnqueueMapImage(a: Ptr, b: Ptr, c: u32, d: u64, e: Ptr, f: Ptr, g: Ptr, h: Ptr, i: u32, j: Ptr, k: Ptr, l: Ptr) -> Ptr;
    clEnqueueMarker(a: Ptr, b: Ptr) -> i32;
    clEnqueueMarkerWithWaitList(a: Ptr, b: u32, c: Ptr, d: Ptr) -> i32;
    clEnqueueMigrateMemObjects(a: Ptr, b: u32, c: Ptr, d: u64, e: u32, f: Ptr, g: Ptr) -> i32;
    clEnqueueNDRangeKernel(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: Ptr, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueNativeKernel(a: Ptr, b: Ptr, c: Ptr, d: usize, e: u32, f: Ptr, g: Ptr, h: u32, i: Ptr, j: Ptr) -> i32;
    clEnqueueReadBuffer(a: Ptr, b: Ptr, c: u32, d: usize, e: usize, f: Ptr, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueReadBufferRect(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: Ptr, g: usize, h: usize, i: usize, j: usize, k: Ptr, l: u32, m: Ptr, n: Ptr) -> i32;
    clEnqueueReadImage(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: usize, g: usize, h: Ptr, i: u32, j: Ptr, k: Ptr) -> i32;
    clEnqueueTask(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr) -> i32;
    clEnqueueUnmapMemObject(a: Ptr, b: Ptr, c: Ptr, d: u32, e: Ptr, f: Ptr) -> i32;
    clEnqueueWaitForEvents(a: Ptr, b: u32, c: Ptr) -> i32;
    clEnqueueWriteBuffer(a: Ptr, b: Ptr, c: u32, d: usize, e: usize, f: Ptr, g: u32, h: Ptr, i: Ptr) -> i32;
    clEnqueueWriteBufferRect(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: Ptr, g: usize, h: usize, i: usize, j: usize, k: Ptr, l: u32, m: Ptr, n: Ptr) -> i32;
    clEnqueueWriteImage(a: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: usize, g: usize, h: Ptr, i: u32, j: Ptr, k: Ptr) -> i32;
    clFinish(a: Ptr) -> i32;
    clFlush(a: Ptr) -> i32;
    clGetCommandQueueInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetContextInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetDeviceIDs(a: Ptr, b: u64, c: u32, d: Ptr, e: Ptr) -> i32;
    clGetDeviceInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetEventInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetEventProfilingInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetExtensionFunctionAddressForPlatform(a: Ptr, b: Ptr) -> Ptr;
    clGetImageInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetKernelArgInfo(a: Ptr, b: u32, c: u32, d: usize, e: Ptr, f: Ptr) -> i32;
    clGetKernelInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetKernelWorkGroupInfo(a: Ptr, b: Ptr, c: u32, d: usize, e: Ptr, f: Ptr) -> i32;
    clGetMemObjectInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetPlatformIDs(a: u32, b: Ptr, c: Ptr) -> i32;
    clGetPlatformInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetProgramBuildInfo(a: Ptr, b: Ptr, c: u32, d: usize, e: Ptr, f: Ptr) -> i32;
    clGetProgramInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetSamplerInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32;
    clGetSupportedImageFormats(a: Ptr, b: u64, c: u32, d: u32, e: Ptr, f: Ptr) -> i32;
    clLinkProgram(a: Ptr, b: u32, c: Ptr, d: Ptr, e: u32, f: Ptr, g: Ptr, h: Ptr, i: Ptr) -> Ptr;
    clReleaseCommandQueue(a: Ptr) -> i32;
    clReleaseContext(a: Ptr) -> i32;
    clReleaseDevice(a: Ptr) -> i32;
    clReleaseEvent(a: Ptr) -> i32;
    clReleaseKernel(a: Ptr) -> i32;
    clReleaseMemObject(a: Ptr) -> i32;
    clReleaseProgram(a: Ptr) -> i32;
    clReleaseSampler(a: Ptr) -> i32;
    clRetainCommandQueue(a: Ptr) -> i32;
    clRetainContext(a: Ptr) -> i32;
    clRetainDevice(a: Ptr) -> i32;
    clRetainEvent(a: Ptr) -> i32;
    clRetainKernel(a: Ptr) -> i32;
    clRetainMemObject(a: Ptr) -> i32;
    clRetainProgram(a: Ptr) -> i32;
    clRetainSampler(a: Ptr) -> i32;
    clSetEventCallback(a: Ptr, b: i32, c: Ptr, d: Ptr) -> i32;
    clSetKernelArg(a: Ptr, b: u32, c: usize, d: Ptr) -> i32;
    clSetMemObjectDestructorCallback(a: Ptr, b: Ptr, c: Ptr) -> i32;
    clSetUserEventStatus(a: Ptr, b: i32) -> i32;
    clUnloadCompiler() -> i32;
    clWaitForEvents(a: u32, b: Ptr) -> i32;
}
