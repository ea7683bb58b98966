//! The functions of `include/gemmcrowd.h`, which documents them. Their names and types never change.
#![expect(unsafe_code, reason = "this crate is the crossing from C")]

pub mod product;
mod status;

use std::{
    ffi::{CStr, c_char, c_int},
    path::Path,
    slice,
};

use gemmcrowd_engine::{
    Error, Events, Tables,
    cl::{Event, QueueHandle, Raw},
    shared,
};

use crate::{product::CProduct, status::status_of};

fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidArgument(message.into())
}

/// # Safety
/// As for [`gemmcrowd_enqueue_batch`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_enqueue(
    queue: Raw,
    product: Option<&CProduct>,
    wait_count: u32,
    wait_list: *const Raw,
    event: *mut Raw,
) -> c_int {
    // SAFETY: the caller makes the same promises.
    unsafe { gemmcrowd_enqueue_batch(queue, product, 1, wait_count, wait_list, event) }
}

/// # Safety
/// Each handle must be null or live, and each pointer null or as the header describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_enqueue_batch(
    queue: Raw,
    product: Option<&CProduct>,
    batch: usize,
    wait_count: u32,
    wait_list: *const Raw,
    event: *mut Raw,
) -> c_int {
    status_of(|| {
        if queue.is_null() {
            return Err(invalid("the queue is NULL"));
        }
        // SAFETY: the caller keeps the queue alive during the call.
        let queue = unsafe { QueueHandle::borrow_one(&queue) };
        let product = product.ok_or_else(|| invalid("the product is NULL"))?;
        // SAFETY: the caller vouches for the product's buffers and lists.
        let product = unsafe { product.read(batch) }?;
        // SAFETY: the caller vouches for the list.
        let after = unsafe { events_in(wait_list, wait_count) }?;

        if let Some(done) = shared::enqueue(queue, &product, Events { after, wants_one: !event.is_null() })? {
            // SAFETY: there is an event only if the caller gave a place for one.
            unsafe { event.write(done.into_raw()) };
        }
        Ok(())
    })
}

/// # Safety
/// `list` must be null, or hold `count` events that are null or stay alive.
unsafe fn events_in<'a>(list: *const Raw, count: u32) -> Result<&'a [Event], Error> {
    if count == 0 {
        return Ok(&[]);
    }
    if list.is_null() {
        return Err(invalid(format!("the wait list is NULL, and its count is {count}")));
    }
    // SAFETY: the caller vouches for the list.
    let events = unsafe { Event::borrow(slice::from_raw_parts(list, count as usize)) };
    match events.iter().position(|event| event.raw().is_null()) {
        Some(position) => Err(invalid(format!("event {position} of the wait list is NULL"))),
        None => Ok(events),
    }
}

/// # Safety
/// `path` must be null, or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_use_crowd_table(path: *const c_char) -> c_int {
    status_of(|| {
        if path.is_null() {
            return Err(invalid("the path is NULL"));
        }
        // SAFETY: the caller vouches for the NUL.
        let path = path_of(unsafe { CStr::from_ptr(path) })?;
        Tables::read_selectors(path).map(shared::use_crowd_table)
    })
}

#[cfg(unix)]
fn path_of(path: &CStr) -> Result<&Path, Error> {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    Ok(OsStr::from_bytes(path.to_bytes()).as_ref())
}

#[cfg(not(unix))]
fn path_of(path: &CStr) -> Result<&Path, Error> {
    path.to_str().map(Path::new).map_err(|_| invalid("the path is not UTF-8"))
}

#[unsafe(no_mangle)]
pub extern "C" fn gemmcrowd_release(context: Raw) {
    status_of(|| {
        shared::release(context);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn gemmcrowd_error_message() -> *const c_char {
    status::last_message()
}

#[unsafe(no_mangle)]
pub extern "C" fn gemmcrowd_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
