//! A queue, and the commands that move bytes.

use std::ptr::{self, null, null_mut};

use ocl::ffi;

use super::{Buffer, Context, Device, Event, QueueHandle, Raw, ask_value, check, create};
use crate::Error;

/// It retains its context too: Intel's CPU runtime destroys a context at its last release, even if queues remain.
#[derive(Debug, Clone)]
pub struct Queue {
    handle: QueueHandle,
    pub context: Context,
    pub device: Device,
    pub is_in_order: bool,
}

fn ask<T: Default>(queue: &QueueHandle, request: u32) -> Result<T, Error> {
    // SAFETY: the queue lives, and the driver writes at most `size` bytes.
    ask_value("clGetCommandQueueInfo", |size, value, length| unsafe {
        ffi::clGetCommandQueueInfo(queue.0, request, size, value, length)
    })
}

impl Queue {
    /// An in-order queue in a new context.
    pub fn open(device: Device) -> Result<Self, Error> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, device.platform()?.0 as isize, 0];
        // SAFETY: the properties end with a zero, and there is one device.
        let context = create("clCreateContext", |code| unsafe {
            ffi::clCreateContext(properties.as_ptr(), 1, &device.0, None, null_mut(), code)
        })
        .map(Context)?;
        Self::within(context, device, 0)
    }

    /// Another queue for the same device and buffers, which is in order and waits for none of this one's commands.
    pub fn sibling(&self) -> Result<Self, Error> {
        Self::within(self.context.clone(), self.device, 0)
    }

    /// The same, with profiling enabled.
    pub fn profiled(&self) -> Result<Self, Error> {
        Self::within(self.context.clone(), self.device, ffi::CL_QUEUE_PROFILING_ENABLE)
    }

    fn within(context: Context, device: Device, properties: u64) -> Result<Self, Error> {
        // SAFETY: the context lives, and has this device.
        let handle = create("clCreateCommandQueue", |code| unsafe {
            ffi::clCreateCommandQueue(context.0, device.0, properties, code)
        })
        .map(QueueHandle)?;
        Ok(Self { handle, context, device, is_in_order: true })
    }

    pub fn holding(handle: QueueHandle) -> Result<Self, Error> {
        // SAFETY: the driver has just named it as the queue's.
        let context = unsafe { Context::adopt(ask(&handle, ffi::CL_QUEUE_CONTEXT)?) }?;
        let device = Device(ask(&handle, ffi::CL_QUEUE_DEVICE)?);
        let properties: u64 = ask(&handle, ffi::CL_QUEUE_PROPERTIES)?;
        Ok(Self { handle, context, device, is_in_order: properties & ffi::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 })
    }

    pub fn of(queue: &ocl::Queue) -> Result<Self, Error> {
        // SAFETY: `ocl` holds a reference to it.
        Self::holding(unsafe { QueueHandle::adopt(queue.as_core().as_ptr()) }?)
    }

    pub fn raw(&self) -> Raw {
        self.handle.0
    }

    /// The reference count, which OpenCL gives only as a hint.
    pub(crate) fn references(&self) -> Option<u32> {
        ask(&self.handle, ffi::CL_QUEUE_REFERENCE_COUNT).ok()
    }

    pub fn flush(&self) -> Result<(), Error> {
        // SAFETY: the queue lives.
        check("clFlush", unsafe { ffi::clFlush(self.raw()) })
    }

    pub fn finish(&self) -> Result<(), Error> {
        // SAFETY: the queue lives.
        check("clFinish", unsafe { ffi::clFinish(self.raw()) })
    }

    /// An event that completes after those in `after`, or without any after all commands so far.
    pub fn marker(&self, after: &[Event]) -> Result<Event, Error> {
        let (mut event, wait_list) = (null_mut(), if after.is_empty() { null() } else { after.as_ptr().cast() });
        // SAFETY: the queue lives, and the driver writes one event.
        let code = unsafe { ffi::clEnqueueMarkerWithWaitList(self.raw(), after.len() as u32, wait_list, &mut event) };
        check("clEnqueueMarkerWithWaitList", code).map(|()| Event(event))
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        // SAFETY: no host memory is handed over.
        create("clCreateBuffer", |code| unsafe {
            ffi::clCreateBuffer(self.context.0, ffi::CL_MEM_READ_WRITE, bytes, null_mut(), code)
        })
        .map(Buffer)
    }

    /// A buffer that begins as a copy of `bytes`. It waits for no command.
    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer, Error> {
        let flags = ffi::CL_MEM_READ_WRITE | ffi::CL_MEM_COPY_HOST_PTR;
        // SAFETY: with these flags the driver only reads the bytes, and before it returns.
        create("clCreateBuffer", |code| unsafe {
            ffi::clCreateBuffer(self.context.0, flags, bytes.len(), bytes.as_ptr().cast_mut().cast(), code)
        })
        .map(Buffer)
    }

    /// A batch's list of offsets, as kernels read it.
    pub fn upload_offsets(&self, offsets: &[u32]) -> Result<Buffer, Error> {
        self.upload(&offsets.iter().flat_map(|offset| offset.to_ne_bytes()).collect::<Vec<_>>())
    }

    pub fn write(&self, buffer: &Buffer, bytes: &[u8]) -> Result<(), Error> {
        let from = bytes.as_ptr().cast();
        // SAFETY: the transfer blocks, so `bytes` outlives it.
        check("clEnqueueWriteBuffer", unsafe {
            ffi::clEnqueueWriteBuffer(self.raw(), buffer.0, ffi::CL_TRUE, 0, bytes.len(), from, 0, null(), null_mut())
        })
    }

    pub fn read(&self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let (length, to) = (bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: the transfer blocks, so `bytes` outlives it.
        check("clEnqueueReadBuffer", unsafe {
            ffi::clEnqueueReadBuffer(self.raw(), buffer.0, ffi::CL_TRUE, offset, length, to, 0, null(), null_mut())
        })
    }

    /// Sets the first `length` bytes, which must be an even number.
    pub fn fill(&self, buffer: &Buffer, length: usize, byte: u8) -> Result<(), Error> {
        // Filling byte by byte is slow on some drivers.
        let (pattern, width) = ([byte; 4], if length.is_multiple_of(4) { 4 } else { 2 });
        let pattern = ptr::from_ref(&pattern).cast();
        // SAFETY: the driver copies the pattern before it returns.
        check("clEnqueueFillBuffer", unsafe {
            ffi::clEnqueueFillBuffer(self.raw(), buffer.0, pattern, width, 0, length, 0, null(), null_mut())
        })
    }
}
