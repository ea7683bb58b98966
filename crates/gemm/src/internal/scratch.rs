#![expect(unsafe_code, reason = "ocl marks buffer creation unsafe")]

use std::collections::BTreeMap;

use gemmcrowd_kernels::{BufferName, Schedule};
use ocl::{
    Queue,
    core::{self, Mem, MemFlags},
};

use super::driver_error;
use crate::Error;

/// Buffers for a schedule's copies and partial sums. They only grow.
#[derive(Default)]
pub struct Scratch(BTreeMap<BufferName, (Mem, u64)>);

impl Scratch {
    pub fn reserve(&mut self, queue: &Queue, schedule: &Schedule) -> Result<(), Error> {
        for (&name, &bytes) in &schedule.scratch {
            if self.0.get(&name).is_none_or(|(_, reserved)| *reserved < bytes) {
                // The driver keeps the old buffer until the launches that use it are done.
                self.0.remove(&name);
                self.0.insert(name, (allocate(queue, bytes as usize)?, bytes));
            }
        }
        Ok(())
    }

    /// Panics unless it was reserved.
    pub fn buffer(&self, name: BufferName) -> &Mem {
        &self.0[&name].0
    }
}

pub fn allocate(queue: &Queue, bytes: usize) -> Result<Mem, Error> {
    // SAFETY: no host pointer is handed over.
    unsafe { core::create_buffer::<_, u8>(&queue.context(), MemFlags::READ_WRITE, bytes, None) }
        .map_err(driver_error("clCreateBuffer"))
}
