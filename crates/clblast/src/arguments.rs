//! The handles and pointers that a caller passes.

use std::{ptr, slice};

use gemmcrowd_engine::{
    Steps,
    cl::{Buffer, QueueHandle, Raw},
};

use crate::{
    call::{Answer, Placed},
    status::Status,
};

/// CLBlast takes the address of a queue.
pub(crate) type QueuePlace<'a> = Option<&'a QueueHandle>;

/// A `cl_mem` that the caller keeps alive during the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct CallersBuffer(Raw);

impl CallersBuffer {
    pub(crate) const NONE: Self = Self(ptr::null_mut());

    pub(crate) fn operand<'a>(&'a self, offset: usize, leading: usize, steps: Steps<'a>) -> Placed<'a> {
        // SAFETY: this type comes only from a caller, who vouches for it, or is null.
        Placed { buffer: unsafe { Buffer::borrow_one(&self.0) }, offset, leading, steps }
    }
}

/// A list that the caller keeps alive during the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct CallersList<T>(*const T);

impl<T> CallersList<T> {
    /// # Safety
    /// It must be null, or that long.
    pub(crate) unsafe fn read(&self, length: usize) -> Result<&[T], Status> {
        // A negative count arrives as one that no list can have.
        if length == 0 || length > isize::MAX as usize / size_of::<T>() {
            return Err(Status::INVALID_BATCH_COUNT);
        }
        if self.0.is_null() {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: the caller vouches for the length.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }
}

/// Where the caller wants an event, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct EventPlace(*mut Raw);

impl EventPlace {
    pub(crate) fn is_given(self) -> bool {
        !self.0.is_null()
    }

    pub(crate) fn deliver(self, answer: Answer) -> Status {
        if let Some(event) = answer.event.filter(|_| self.is_given()) {
            // SAFETY: this type comes only from a caller, who vouches for it, and it is not null.
            unsafe { self.0.write(event.into_raw()) };
        }
        answer.status
    }
}
