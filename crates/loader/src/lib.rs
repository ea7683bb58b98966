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

static LOADER: LazyLock<Option<&Library>> = LazyLock::new(|| {
    // SAFETY: a loader's initialisers only look for drivers.
    let opened = NAMES.iter().filter_map(|name| unsafe { Library::new(name) }.ok());
    // A loader may have started threads, so none is ever closed.
    let mut opened = opened.map(|library| &*Box::leak(Box::new(library))).peekable();
    let first = opened.peek().copied();
    // On Android, Termux has a loader that may know no platform, while the vendor's own library has one.
    opened.find(|loader| has_platform(loader)).or(first)
});

fn has_platform(loader: &Library) -> bool {
    type GetPlatformIds = unsafe extern "system" fn(u32, *mut c_void, *mut u32) -> i32;
    let mut count = 0;
    // SAFETY: that is the function's signature, and it only writes the count.
    let status =
        unsafe { loader.get::<GetPlatformIds>(b"clGetPlatformIDs").map(|ask| ask(0, ptr::null_mut(), &mut count)) };
    status.is_ok_and(|status| status == 0) && count > 0
}

pub fn is_installed() -> bool {
    LOADER.is_some()
}
