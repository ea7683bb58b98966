//! The device that the tests run on.

use std::sync::LazyLock;

use gemmcrowd_gemm::ocl::{Buffer, Context, Device, OclPrm, Platform, Queue};

/// Found once, as loaders and drivers do not all survive two threads that start them together.
static DEVICE: LazyLock<(Platform, Device)> = LazyLock::new(|| {
    let is_pocl = |platform: &Platform| platform.name().is_ok_and(|name| name == "Portable Computing Language");
    let platform = Platform::list().into_iter().find(is_pocl).expect("these tests need PoCL: install pocl-opencl-icd");
    (platform, Device::first(platform).unwrap())
});

/// A queue in a context of its own.
pub(crate) fn queue() -> Queue {
    let (platform, device) = *DEVICE;
    Queue::new(&Context::builder().platform(platform).devices(device).build().unwrap(), device, None).unwrap()
}

pub(crate) fn upload<T: OclPrm>(queue: &Queue, data: &[T]) -> Buffer<T> {
    Buffer::builder().queue(queue.clone()).len(data.len()).copy_host_slice(data).build().unwrap()
}

pub(crate) fn download<T: OclPrm>(buffer: &Buffer<T>) -> Vec<T> {
    let mut data = vec![T::default(); buffer.len()];
    buffer.read(&mut data).enq().unwrap();
    data
}
