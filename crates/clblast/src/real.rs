//! Finding the real CLBlast's functions.

use std::{
    ffi::{CStr, CString, c_void},
    mem,
};

const LIBRARY: &CStr = c"libclblast.so.1";

/// The function that ours of this name stands in for, if CLBlast is installed.
///
/// # Safety
/// `F` must be a pointer to a function of that one's type.
pub(crate) unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    let address = address_of(&CString::new(name).ok()?);
    // SAFETY: the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
}

fn address_of(name: &CStr) -> *mut c_void {
    // SAFETY: the name ends with a NUL.
    let next = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
    if !next.is_null() {
        return next;
    }
    // That misses a CLBlast which a plug-in loaded for itself, as pyclblast does, or which the linker dropped as unused.
    // SAFETY: CLBlast's initialisers only fill its tables. It is never closed, so its functions stay.
    let library = unsafe { libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_LAZY) };
    if library.is_null() {
        return library;
    }
    // SAFETY: the library is open, and the name ends with a NUL.
    unsafe { libc::dlsym(library, name.as_ptr()) }
}
