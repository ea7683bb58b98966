//! The device that the tests run on: PoCL's, unless a test has chosen another runtime.

use std::sync::LazyLock;

use gemmcrowd_gemm::ocl::{Buffer, Context, Device, OclPrm, Platform, Queue};

/// Found once, as loaders and drivers do not all survive two threads that start them together.
static DEVICE: LazyLock<(Platform, Device)> = LazyLock::new(|| {
    let is_pocl = |platform: &Platform| platform.name().is_ok_and(|name| name == "Portable Computing Language");
    let platform = match Platform::list()[..] {
        [chosen] => chosen,
        ref all => all.iter().copied().find(is_pocl).expect("these tests need PoCL"),
    };
    (platform, Device::first(platform).unwrap())
});

/// A queue in a context of its own.
pub(crate) fn queue() -> Queue {
    let (platform, device) = *DEVICE;
    let context = Context::builder().platform(platform).devices(device).build().unwrap();
    // Intel's runtime ends a context at its last release, and `ocl`'s queue holds no reference.
    Queue::new(Box::leak(Box::new(context)), device, None).unwrap()
}

pub(crate) fn upload<T: OclPrm>(queue: &Queue, data: &[T]) -> Buffer<T> {
    Buffer::builder().queue(queue.clone()).len(data.len()).copy_host_slice(data).build().unwrap()
}

pub(crate) fn download<T: OclPrm>(buffer: &Buffer<T>) -> Vec<T> {
    let mut data = vec![T::default(); buffer.len()];
    buffer.read(&mut data).enq().unwrap();
    data
}
