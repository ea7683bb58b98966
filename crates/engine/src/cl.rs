//! OpenCL's objects, owned. `ocl` panics on a status that it does not know, on a getter that fails and on a release
//! that fails, all of which drivers do. So only its declarations of the C functions are used here.
#![expect(unsafe_code, reason = "this module is the crossing into OpenCL")]

mod device;
mod kernel;
mod program;
mod queue;

use std::{ffi::c_void, ptr};

pub use device::{Device, Platform};
pub use kernel::{Kernel, Value};
use num_traits::FromPrimitive;
use ocl::{core::Status, ffi};
pub use program::Program;
pub use queue::Queue;

use crate::Error;

pub type Raw = *mut c_void;

fn check(call: &'static str, code: i32) -> Result<(), Error> {
    if code == ffi::CL_SUCCESS {
        return Ok(());
    }
    let status = Status::from_i32(code);
    let name = status.map_or_else(|| format!("status {code}"), |status| format!("{status:?}"));
    Err(Error::Driver { message: format!("{call} answered {name}"), status, code: Some(code) })
}

/// Asks one of the `clGet..Info` functions, whose last three arguments `ask` takes, for an answer of any length.
fn ask_bytes(call: &'static str, ask: impl Fn(usize, Raw, *mut usize) -> i32) -> Result<Vec<u8>, Error> {
    let mut length = 0;
    check(call, ask(0, ptr::null_mut(), &mut length))?;
    let mut bytes = vec![0; length];
    if length > 0 {
        check(call, ask(length, bytes.as_mut_ptr().cast(), ptr::null_mut()))?;
    }
    Ok(bytes)
}

/// The same for a number or a handle.
fn ask_value<T: Default>(call: &'static str, ask: impl Fn(usize, Raw, *mut usize) -> i32) -> Result<T, Error> {
    let mut value = T::default();
    check(call, ask(size_of::<T>(), ptr::from_mut(&mut value).cast(), ptr::null_mut()))?;
    Ok(value)
}

/// Calls a `clCreate..` function, whose last argument `create` takes. The caller owns the reference.
fn create(call: &'static str, create: impl FnOnce(*mut i32) -> Raw) -> Result<Raw, Error> {
    let mut code = ffi::CL_SUCCESS;
    let raw = create(&mut code);
    check(call, code).map(|()| raw)
}

/// A C string's text.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).split('\0').next().unwrap_or_default().trim().to_owned()
}

/// Declares an owned handle of a reference-counted object.
macro_rules! counted {
    ($($name:ident: $retain:ident, $release:ident;)+) => {$(
        #[derive(Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(Raw);

        // SAFETY: OpenCL's objects belong to no thread. Only a kernel's arguments must not be set from two at once.
        unsafe impl Send for $name {}
        // SAFETY: as above, and setting an argument takes `&mut`.
        unsafe impl Sync for $name {}

        impl $name {
            /// Takes a reference of its own to someone else's object.
            ///
            /// # Safety
            /// `raw` must be null, or a live object of this kind.
            pub unsafe fn adopt(raw: Raw) -> Result<Self, Error> {
                // SAFETY: the caller vouches for it, and OpenCL refuses null.
                check(stringify!($retain), unsafe { ffi::$retain(raw) }).map(|()| Self(raw))
            }

            /// Borrows someone else's handles, without retaining them.
            ///
            /// # Safety
            /// Each must be null, or an object of this kind that outlives the borrow.
            pub unsafe fn borrow(raw: &[Raw]) -> &[Self] {
                // SAFETY: it is laid out as its handle, and what is borrowed is not dropped.
                unsafe { std::slice::from_raw_parts(raw.as_ptr().cast(), raw.len()) }
            }

            /// The same for one object.
            ///
            /// # Safety
            /// It must be null, or an object of this kind that outlives the borrow.
            pub unsafe fn borrow_one(raw: &Raw) -> &Self {
                // SAFETY: the caller vouches for it.
                unsafe { &Self::borrow(std::slice::from_ref(raw))[0] }
            }

            pub fn raw(&self) -> Raw {
                self.0
            }
        }

        impl Clone for $name {
            fn clone(&self) -> Self {
                // SAFETY: we hold a reference, so the object lives.
                unsafe { ffi::$retain(self.0) };
                Self(self.0)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this is our own reference. If the release fails, as in a lost context, nothing can be done.
                unsafe { ffi::$release(self.0) };
            }
        }
    )+};
}

counted! {
    Context: clRetainContext, clReleaseContext;
    QueueHandle: clRetainCommandQueue, clReleaseCommandQueue;
    Buffer: clRetainMemObject, clReleaseMemObject;
    ProgramHandle: clRetainProgram, clReleaseProgram;
    KernelHandle: clRetainKernel, clReleaseKernel;
    Event: clRetainEvent, clReleaseEvent;
}

impl Buffer {
    fn ask<T: Default>(&self, request: u32) -> Result<T, Error> {
        // SAFETY: the buffer lives, and the driver writes at most `size` bytes.
        ask_value("clGetMemObjectInfo", |size, value, length| unsafe {
            ffi::clGetMemObjectInfo(self.0, request, size, value, length)
        })
    }

    pub fn bytes(&self) -> Result<usize, Error> {
        self.ask(ffi::CL_MEM_SIZE)
    }

    pub fn belongs_to(&self, context: &Context) -> Result<bool, Error> {
        self.ask(ffi::CL_MEM_CONTEXT).map(|owner: Raw| owner == context.0)
    }

    /// A buffer that shares this one's bytes from `origin` on.
    pub fn tail(&self, origin: usize) -> Result<Self, Error> {
        let region = ffi::cl_buffer_region { origin, size: self.bytes()? - origin };
        // SAFETY: the buffer lives, and the region is what this kind of sub-buffer takes.
        create("clCreateSubBuffer", |code| unsafe {
            let kind = ffi::CL_BUFFER_CREATE_TYPE_REGION;
            ffi::clCreateSubBuffer(self.0, ffi::CL_MEM_READ_WRITE, kind, ptr::from_ref(&region).cast(), code)
        })
        .map(Self)
    }
}

/// When a launch began and ended by the device's timer, in nanoseconds. A driver that does not tell gives zeros.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Event {
    pub fn span(&self) -> Span {
        let at = |moment| {
            // SAFETY: the event lives, and the driver writes at most `size` bytes.
            ask_value("clGetEventProfilingInfo", |size, value, length| unsafe {
                ffi::clGetEventProfilingInfo(self.0, moment, size, value, length)
            })
        };
        Span {
            start: at(ffi::CL_PROFILING_COMMAND_START).unwrap_or(0),
            end: at(ffi::CL_PROFILING_COMMAND_END).unwrap_or(0),
        }
    }

    /// Hands our reference to a C caller.
    pub fn into_raw(self) -> Raw {
        std::mem::ManuallyDrop::new(self).0
    }
}
