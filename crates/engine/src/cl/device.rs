//! Platforms and their devices.

use std::ptr;

use ocl::ffi;

use super::{DeviceHandle, Raw, ask_bytes, ask_value, check, text};
use crate::Error;

#[derive(Debug, Clone, Copy)]
pub struct Platform(pub(super) Raw);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(pub(super) Raw);

// SAFETY: a device's id is only a handle, which any thread may use.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

/// Asks a function that lists ids, first for their number.
fn list(call: &'static str, ask: impl Fn(u32, *mut Raw, *mut u32) -> i32) -> Result<Vec<Raw>, Error> {
    let mut count = 0;
    match ask(0, ptr::null_mut(), &mut count) {
        ffi::CL_DEVICE_NOT_FOUND | ffi::CL_PLATFORM_NOT_FOUND_KHR => return Ok(Vec::new()),
        code => check(call, code)?,
    }
    let mut ids = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        check(call, ask(count, ids.as_mut_ptr(), ptr::null_mut()))?;
    }
    Ok(ids)
}

impl Platform {
    pub fn all() -> Result<Vec<Self>, Error> {
        // SAFETY: there is room for `count` ids.
        let ids = list("clGetPlatformIDs", |count, ids, found| unsafe { ffi::clGetPlatformIDs(count, ids, found) })?;
        Ok(ids.into_iter().map(Self).collect())
    }

    pub fn devices(self) -> Result<Vec<Device>, Error> {
        // SAFETY: there is room for `count` ids.
        let ids = list("clGetDeviceIDs", |count, ids, found| unsafe {
            ffi::clGetDeviceIDs(self.0, ffi::CL_DEVICE_TYPE_ALL, count, ids, found)
        })?;
        Ok(ids.into_iter().map(Device).collect())
    }

    pub fn name(self) -> Result<String, Error> {
        // SAFETY: the driver writes at most `size` bytes.
        let name = ask_bytes("clGetPlatformInfo", |size, value, length| unsafe {
            ffi::clGetPlatformInfo(self.0, ffi::CL_PLATFORM_NAME, size, value, length)
        })?;
        Ok(text(&name))
    }
}

impl Device {
    pub fn raw(self) -> Raw {
        self.0
    }

    /// Keeps a sub-device alive. It takes OpenCL 1.2.
    pub(crate) fn retain(self) -> Result<DeviceHandle, Error> {
        // SAFETY: a device comes from a platform, or from a queue that keeps it alive.
        unsafe { DeviceHandle::adopt(self.0) }
    }

    pub fn platform(self) -> Result<Platform, Error> {
        // SAFETY: the driver writes at most `size` bytes.
        let id = ask_value("clGetDeviceInfo", |size, value, length| unsafe {
            ffi::clGetDeviceInfo(self.0, ffi::CL_DEVICE_PLATFORM, size, value, length)
        })?;
        Ok(Platform(id))
    }

    /// The device that this one is a sub-device of.
    pub(super) fn parent(self) -> Option<Self> {
        self.number(ffi::CL_DEVICE_PARENT_DEVICE).filter(|&id| id != 0).map(|id| Self(id as Raw))
    }

    /// `None` if the driver has no answer.
    pub fn bytes(self, request: u32) -> Option<Vec<u8>> {
        // SAFETY: the driver writes at most `size` bytes.
        let answer = ask_bytes("clGetDeviceInfo", |size, value, length| unsafe {
            ffi::clGetDeviceInfo(self.0, request, size, value, length)
        });
        answer.ok()
    }

    pub fn text(self, request: u32) -> Option<String> {
        Some(text(&self.bytes(request)?)).filter(|text| !text.is_empty())
    }

    /// An answer of 32 or 64 bits.
    pub fn number(self, request: u32) -> Option<u64> {
        let bytes = self.bytes(request)?;
        let narrow = || bytes[..].try_into().ok().map(|bytes| u32::from_ne_bytes(bytes).into());
        bytes[..].try_into().ok().map(u64::from_ne_bytes).or_else(narrow)
    }

    /// The device, if it has the extension. Some drivers crash on another vendor's query.
    pub fn with_extension(self, name: &str) -> Option<Self> {
        self.text(ffi::CL_DEVICE_EXTENSIONS)?.split(' ').any(|extension| extension == name).then_some(self)
    }
}
