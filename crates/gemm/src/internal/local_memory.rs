//! Finding out how much local memory a kernel really gets.

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use gemmcrowd_kernels::{local_memory_to_try, local_memory_trial};

use super::{
    Cache,
    cl::{Program, Queue},
};
use crate::Error;

const KEY: &[&str] = &["usable local memory"];

/// The record with the largest amount that builds and launches. `open` is called only if that is not known yet.
pub fn with_usable_local_memory(
    record: DeviceRecord,
    cache: &Cache,
    open: impl FnOnce() -> Result<Queue, Error>,
) -> DeviceRecord {
    // A CPU's local memory is ordinary memory, and its kernels use none.
    if record.kind == DeviceKind::Cpu {
        return record;
    }
    let remembered = cache.read(KEY).and_then(|bytes| Some(u64::from_le_bytes(bytes.try_into().ok()?)));
    let usable_local_memory_bytes = remembered.or_else(|| {
        let queue = open().ok()?;
        let bytes = local_memory_to_try(&record).into_iter().find(|&bytes| launch_with(&queue, bytes).is_ok())?;
        cache.write(KEY, &bytes.to_le_bytes());
        Some(bytes)
    });
    DeviceRecord { usable_local_memory_bytes, ..record }
}

fn launch_with(queue: &Queue, bytes: u64) -> Result<(), Error> {
    let trial = local_memory_trial(bytes);
    let answer = queue.allocate(size_of::<u32>())?;
    for mut kernel in Program::from_source(queue, &trial.source, &trial.options)?.kernels()? {
        kernel.set_buffer(0, Some(&answer))?;
        kernel.set_value(1, 0_u32)?;
        kernel.enqueue(queue, (&[1], &[1]), &[], false)?;
    }
    queue.finish()
}
