//! Finding out how much local memory a kernel really gets.
#![expect(unsafe_code, reason = "the trial launches a kernel")]

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use gemmcrowd_kernels::{local_memory_to_try, local_memory_trial};

use super::{
    Cache,
    cl::{Program, Queue, Value},
};
use crate::Error;

const KEY: &[&str] = &["usable local memory"];

/// The record with the largest amount that builds and launches. `open` is called only if that is not known yet.
pub fn with_usable_local_memory(
    record: DeviceRecord,
    cache: &Cache,
    open: impl FnOnce() -> Result<Queue, Error>,
) -> DeviceRecord {
    // A CPU's local memory is ordinary memory, so the reported size holds.
    if record.kind == DeviceKind::Cpu {
        return record;
    }
    let remembered = cache.read(KEY).and_then(|bytes| Some(u64::from_le_bytes(bytes.try_into().ok()?)));
    let usable_local_memory_bytes = remembered.or_else(|| {
        let queue = open().ok()?;
        let bytes = largest_that_launches(&queue, &record)?;
        cache.write(KEY, &bytes.to_le_bytes());
        Some(bytes)
    });
    DeviceRecord { usable_local_memory_bytes, ..record }
}

/// `None` after a failure that says nothing of the amount, such as a full device, which must not be remembered.
fn largest_that_launches(queue: &Queue, record: &DeviceRecord) -> Option<u64> {
    for bytes in local_memory_to_try(record) {
        match launch_with(queue, bytes) {
            Ok(()) => return Some(bytes),
            Err(error) if error.is_transient() => return None,
            Err(_) => {}
        }
    }
    None
}

fn launch_with(queue: &Queue, bytes: u64) -> Result<(), Error> {
    let trial = local_memory_trial(bytes);
    let answer = queue.allocate(size_of::<u32>())?;
    let program = Program::from_source(queue, &trial.source, &trial.options)?;
    for name in program.kernel_names()? {
        let mut kernel = program.kernel(&name)?;
        // SAFETY: the trial's kernel takes a buffer and an int, and its one work-item writes one word.
        unsafe {
            kernel.set(0, Value::Buffer(Some(&answer)))?;
            kernel.set(1, Value::Int(0))?;
            kernel.enqueue(queue, (&[1], &[1]), &[], false)?;
        }
    }
    queue.finish()
}
