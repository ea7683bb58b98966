//! What a buffer is, and where its bytes lie.

use std::ptr;

use ocl::ffi;

use super::{Buffer, Context, Raw, ask_value, create};
use crate::Error;

/// Where a buffer's bytes lie, and what kernels may do with them.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub owner: Owner,
    /// The buffer's first byte within its owner.
    pub start: usize,
    pub is_readable: bool,
    pub is_writable: bool,
}

/// Two buffers can share bytes only if they have the same owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The handle of the buffer itself, or of a sub-buffer's parent.
    Buffer(Raw),
    /// The program's address space, for `CL_MEM_USE_HOST_PTR`.
    Host,
}

impl Buffer {
    /// A null handle, for a call that does not look at its buffers.
    pub fn none() -> &'static Self {
        static NONE: Buffer = Buffer(ptr::null_mut());
        &NONE
    }

    pub fn of(buffer: &ocl::core::Mem) -> Result<Self, Error> {
        // SAFETY: `ocl` holds a reference to it.
        unsafe { Self::adopt(buffer.as_ptr()) }
    }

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

    pub fn memory(&self) -> Result<Memory, Error> {
        let (flags, parent): (u64, Raw) = (self.ask(ffi::CL_MEM_FLAGS)?, self.ask(ffi::CL_MEM_ASSOCIATED_MEMOBJECT)?);
        let (is_readable, is_writable) = (flags & ffi::CL_MEM_WRITE_ONLY == 0, flags & ffi::CL_MEM_READ_ONLY == 0);
        let (owner, start) = if !parent.is_null() {
            // SAFETY: a sub-buffer keeps its parent alive.
            let whole = unsafe { Self::borrow_one(&parent) }.memory()?;
            (whole.owner, whole.start + self.ask::<usize>(ffi::CL_MEM_OFFSET)?)
        } else if flags & ffi::CL_MEM_USE_HOST_PTR != 0 {
            (Owner::Host, self.ask(ffi::CL_MEM_HOST_PTR)?)
        } else {
            (Owner::Buffer(self.0), 0)
        };
        Ok(Memory { owner, start, is_readable, is_writable })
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
