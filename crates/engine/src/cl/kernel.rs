//! A kernel: its arguments, and its launches.

use std::{
    ffi::c_void,
    ptr::{self, null, null_mut},
};

use ocl::ffi;

use super::{Buffer, Event, KernelHandle, Queue, Raw, check};
use crate::Error;

pub struct Kernel {
    handle: KernelHandle,
    /// The number of its parameters.
    pub parameters: usize,
    /// The largest work-group that the driver says it can launch. It falls as a kernel uses more registers.
    pub largest_group: usize,
    /// The integer arguments as last set. Setting one takes some drivers 0.1 µs, so an unchanged one is skipped.
    ints: Vec<Option<u32>>,
}

/// An argument, by the OpenCL C type of its parameter.
#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    Int(u32),
    Float(f32),
    Float2([f32; 2]),
    Double(f64),
    Double2([f64; 2]),
    /// A `__global` pointer. `None` is a null pointer.
    Buffer(Option<&'a Buffer>),
    /// A `__local` pointer to so many bytes.
    Local(usize),
}

impl Kernel {
    pub(super) fn new(handle: KernelHandle, parameters: usize, largest_group: usize) -> Self {
        Self { handle, parameters, largest_group, ints: vec![None; parameters] }
    }

    pub fn raw(&self) -> Raw {
        self.handle.0
    }

    /// # Safety
    /// The parameter at `index` must have the value's type. Drivers compare only sizes, so they would take a `Double`
    /// for a buffer's handle and dereference it, and a program that was loaded from a binary cannot be asked for types.
    pub unsafe fn set(&mut self, index: usize, value: Value) -> Result<(), Error> {
        fn bytes_of<T>(value: &T) -> (usize, *const c_void) {
            (size_of::<T>(), ptr::from_ref(value).cast())
        }
        let int = if let Value::Int(int) = value { Some(int) } else { None };
        if int.is_some() && self.ints.get(index) == Some(&int) {
            return Ok(());
        }
        let handle;
        let (size, address) = match &value {
            Value::Int(number) => bytes_of(number),
            Value::Float(number) => bytes_of(number),
            Value::Float2(vector) => bytes_of(vector),
            Value::Double(number) => bytes_of(number),
            Value::Double2(vector) => bytes_of(vector),
            Value::Buffer(buffer) => {
                handle = buffer.map_or(null_mut(), Buffer::raw);
                bytes_of(&handle)
            }
            Value::Local(bytes) => (*bytes, null()),
        };
        // SAFETY: the address is null or holds `size` bytes, which the driver copies. The caller vouches for the type.
        check("clSetKernelArg", unsafe { ffi::clSetKernelArg(self.handle.0, index as u32, size, address) })?;
        if let Some(last) = self.ints.get_mut(index) {
            *last = int;
        }
        Ok(())
    }

    /// Enqueues it to start after the events in `after`.
    ///
    /// # Safety
    /// Every buffer that was [set](Self::set) must still be alive, as a kernel holds no reference to it. With these
    /// arguments and work sizes, the kernel must stay within its buffers: on a CPU they are this process's memory.
    pub unsafe fn enqueue(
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
        // SAFETY: both sizes have three numbers, an `Event` is laid out as its handle, and the caller vouches for the rest.
        let code = unsafe {
            let (queue, kernel, global, local) = (queue.raw(), self.handle.0, global.as_ptr(), local.as_ptr());
            ffi::clEnqueueNDRangeKernel(queue, kernel, dimensions, null(), global, local, waits, wait_list, event_place)
        };
        check("clEnqueueNDRangeKernel", code).map(|()| wants_event.then(|| Event(event)))
    }
}
