//! OpenCL's objects, owned. `ocl` panics on a status that it does not know, on a getter that fails and on a release
//! that fails, all of which drivers do. So only its declarations of the C functions are used here.
#![expect(unsafe_code, reason = "this module is the crossing into OpenCL")]

mod buffer;
mod device;
mod kernel;
mod program;
mod queue;

use std::{ffi::c_void, ptr};

pub use buffer::{Memory, Owner};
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
    DeviceHandle: clRetainDevice, clReleaseDevice;
    Context: clRetainContext, clReleaseContext;
    QueueHandle: clRetainCommandQueue, clReleaseCommandQueue;
    Buffer: clRetainMemObject, clReleaseMemObject;
    ProgramHandle: clRetainProgram, clReleaseProgram;
    KernelHandle: clRetainKernel, clReleaseKernel;
    Event: clRetainEvent, clReleaseEvent;
}

impl Context {
    /// The reference count, which OpenCL gives only as a hint.
    pub(crate) fn references(&self) -> Option<u32> {
        // SAFETY: the context lives, and the driver writes at most `size` bytes.
        let count = ask_value("clGetContextInfo", |size, value, length| unsafe {
            ffi::clGetContextInfo(self.0, ffi::CL_CONTEXT_REFERENCE_COUNT, size, value, length)
        });
        count.ok()
    }

    /// Whether each program adds one to [`Self::references`]. Some drivers count only the caller's own references.
    pub(crate) fn is_retained_by_programs(&self) -> bool {
        let before = self.references();
        // SAFETY: there is one string, which ends with a NUL.
        let probe = create("clCreateProgramWithSource", |code| unsafe {
            ffi::clCreateProgramWithSource(self.0, 1, &c"// Never built.".as_ptr(), ptr::null(), code)
        });
        probe.map(ProgramHandle).is_ok_and(|_probe| self.references() > before)
    }
}

/// When a launch began and ended by the device's timer, in nanoseconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Event {
    /// Zeros if the driver does not tell.
    pub fn span(&self) -> Span {
        self.try_span().unwrap_or_default()
    }

    pub fn try_span(&self) -> Result<Span, Error> {
        let at = |moment| {
            // SAFETY: the event lives, and the driver writes at most `size` bytes.
            ask_value("clGetEventProfilingInfo", |size, value, length| unsafe {
                ffi::clGetEventProfilingInfo(self.0, moment, size, value, length)
            })
        };
        Ok(Span { start: at(ffi::CL_PROFILING_COMMAND_START)?, end: at(ffi::CL_PROFILING_COMMAND_END)? })
    }

    pub fn wait(&self) -> Result<(), Error> {
        // SAFETY: there is one event, which lives.
        check("clWaitForEvents", unsafe { ffi::clWaitForEvents(1, &self.0) })
    }

    /// False also if its command has failed.
    pub(crate) fn is_complete(&self) -> bool {
        // SAFETY: the event lives, and the driver writes at most `size` bytes.
        let status = ask_value("clGetEventInfo", |size, value, length| unsafe {
            ffi::clGetEventInfo(self.0, ffi::CL_EVENT_COMMAND_EXECUTION_STATUS, size, value, length)
        });
        status == Ok(ffi::CL_COMPLETE)
    }

    /// Hands our reference to a C caller.
    pub fn into_raw(self) -> Raw {
        std::mem::ManuallyDrop::new(self).0
    }
}
