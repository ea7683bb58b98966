use std::collections::BTreeMap;

use gemmcrowd_kernels::{BufferName, Schedule};

use super::cl::{Buffer, Queue};
use crate::Error;

/// Buffers for a schedule's copies and partial sums. They only grow.
#[derive(Default)]
pub struct Scratch(BTreeMap<BufferName, (Buffer, u64)>);

impl Scratch {
    pub fn reserve(&mut self, queue: &Queue, schedule: &Schedule) -> Result<(), Error> {
        for (&name, &bytes) in &schedule.scratch {
            if self.0.get(&name).is_none_or(|(_, reserved)| *reserved < bytes) {
                // The driver keeps the old buffer until the launches that use it are done.
                self.0.remove(&name);
                self.0.insert(name, (queue.allocate(bytes as usize)?, bytes));
            }
        }
        Ok(())
    }

    /// Panics unless it was reserved.
    pub fn buffer(&self, name: BufferName) -> &Buffer {
        &self.0[&name].0
    }
}
