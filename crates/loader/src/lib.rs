//! Opens the system's OpenCL at run time, so that the client builds without an SDK and starts without a
//! driver. Internal to gemmcrowd: it changes without notice.
#![expect(unsafe_code, reason = "this crate is the crossing into the OpenCL loader")]

#[cfg(not(target_vendor = "apple"))]
mod forward;

use std::{ffi::c_void, ptr, sync::LazyLock};

use libloading::Library;

const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so", "/vendor/lib64/libOpenCL.so"]
};

// SAFETY: the loader's initialisers only look for drivers.
static LOADER: LazyLock<Option<Library>> =
    LazyLock::new(|| NAMES.iter().find_map(|name| unsafe { Library::new(name) }.ok()));

/// The number of OpenCL platforms, or `None` without a loader. Ask this first: where there is no
/// platform, `ocl` waits ten seconds and then panics.
pub fn platform_count() -> Option<u32> {
    type GetPlatformIds = unsafe extern "system" fn(u32, *mut c_void, *mut u32) -> i32;
    let mut count = 0;
    // SAFETY: that is the function's signature, and it only writes the count.
    let status =
        unsafe { LOADER.as_ref()?.get::<GetPlatformIds>(b"clGetPlatformIDs").ok()?(0, ptr::null_mut(), &mut count) };
    Some(if status == 0 { count } else { 0 })
}
