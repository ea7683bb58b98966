//! The functions of `include/gemmcrowd.h`, which documents them. Their names and types never change.
#![expect(unsafe_code, reason = "this crate is the crossing from C")]

pub mod product;
mod status;

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_int},
    mem::MaybeUninit,
    path::{self, Path},
    ptr::null_mut,
    slice,
    sync::Arc,
};

use gemmcrowd_engine::{
    CrowdTable, Dispatcher, Error, Events, KernelSource, Launched,
    cl::{Event, QueueHandle, Raw},
    shared,
};

use crate::{product::CProduct, status::status_of};

fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidArgument(message.into())
}

/// The header defines this name inline, to pass the size of the caller's `gemmcrowd_product`. The symbol is for callers
/// without the header, and reads the fields that every release has.
///
/// # Safety
/// As for [`gemmcrowd_enqueue_timed`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_enqueue(
    queue: Raw,
    product: *const CProduct,
    wait_count: u32,
    wait_list: *const Raw,
    event: *mut Raw,
) -> c_int {
    // SAFETY: the caller makes the same promises.
    unsafe { gemmcrowd_enqueue_batch(queue, product, 1, wait_count, wait_list, event) }
}

/// Likewise.
///
/// # Safety
/// As for [`gemmcrowd_enqueue_timed`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_enqueue_batch(
    queue: Raw,
    product: *const CProduct,
    batch: usize,
    wait_count: u32,
    wait_list: *const Raw,
    event: *mut Raw,
) -> c_int {
    // SAFETY: the caller makes the same promises.
    unsafe {
        gemmcrowd_enqueue_timed(queue, product, CProduct::LEAST_SIZE, batch, wait_count, wait_list, null_mut(), event)
    }
}

/// # Safety
/// Each handle must be null or live, and each pointer null or as the header describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_enqueue_timed(
    queue: Raw,
    product: *const CProduct,
    product_size: usize,
    batch: usize,
    wait_count: u32,
    wait_list: *const Raw,
    first_event: *mut Raw,
    event: *mut Raw,
) -> c_int {
    status_of(|| {
        // SAFETY: the caller vouches for the queue, the product and the list.
        let (dispatcher, product, after) = unsafe {
            (dispatcher(queue)?, CProduct::copy_from(product, product_size)?, events_in(wait_list, wait_count)?)
        };
        // SAFETY: the caller vouches for the product's buffers and lists.
        let product = unsafe { product.read(batch) }?;
        let events = Events { after, wants_first: !first_event.is_null(), wants_last: !event.is_null() };
        let Launched { first, last } = dispatcher.plan(&product)?.enqueue(events)?;
        for (place, event) in [(first_event, first), (event, last)] {
            // SAFETY: there is an event only if the caller gave a place for it.
            event.into_iter().for_each(|event| unsafe { place.write(event.into_raw()) });
        }
        Ok(())
    })
}

/// # Safety
/// As for [`gemmcrowd_enqueue_timed`]. There must be `count` products, and as many batches unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_prepare(
    queue: Raw,
    products: *const CProduct,
    product_size: usize,
    batches: *const usize,
    count: usize,
) -> c_int {
    status_of(|| {
        // SAFETY: the caller vouches for the queue.
        let dispatcher = unsafe { dispatcher(queue) }?;
        (0..count).try_for_each(|index| {
            // SAFETY: the caller vouches for both arrays. Null is refused at the first product.
            let (product, batch) = unsafe {
                let product = CProduct::copy_from(products.byte_add(index * product_size), product_size)?;
                (product, if batches.is_null() { 1 } else { batches.add(index).read() })
            };
            // SAFETY: the caller vouches for the product's lists.
            let prepared = unsafe { product.read_without_buffers(batch) }.and_then(|it| dispatcher.prepare(&it));
            prepared.map_err(|error| match error {
                Error::InvalidArgument(cause) => invalid(format!("in product {index}, {cause}")),
                other => other,
            })
        })
    })
}

/// # Safety
/// As for [`gemmcrowd_enqueue_timed`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_describe(
    queue: Raw,
    product: *const CProduct,
    product_size: usize,
    batch: usize,
    source: Option<&mut MaybeUninit<c_int>>,
    kernel: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    thread_local! {
        static KERNEL: RefCell<CString> = RefCell::default();
    }
    status_of(|| {
        // SAFETY: the caller vouches for the queue, the product and its lists.
        let description = unsafe {
            dispatcher(queue)?.describe(&CProduct::copy_from(product, product_size)?.read_without_buffers(batch)?)?
        };
        if let Some(source) = source {
            source.write(match description.source {
                KernelSource::Tuned => 1,
                KernelSource::Table => 2,
                _ => 3,
            });
        }
        if let Some(kernel) = kernel {
            KERNEL.set(CString::new(description.kernel).unwrap_or_default());
            kernel.write(KERNEL.with_borrow(|text| text.as_ptr()));
        }
        Ok(())
    })
}

/// # Safety
/// The queue must be null or live.
unsafe fn dispatcher(queue: Raw) -> Result<Arc<Dispatcher>, Error> {
    if queue.is_null() {
        return Err(invalid("the queue is NULL"));
    }
    // SAFETY: the caller keeps the queue alive during the call.
    shared::dispatcher(unsafe { QueueHandle::borrow_one(&queue) })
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
        CrowdTable::read(path).map(shared::use_crowd_table)
    })
}

/// # Safety
/// `path` must be null, or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmcrowd_set_cache_folder(path: *const c_char) -> c_int {
    status_of(|| {
        // SAFETY: the caller vouches for the NUL.
        let folder = (!path.is_null()).then(|| path_of(unsafe { CStr::from_ptr(path) })).transpose()?;
        // The program may change its working directory later.
        let folder =
            folder.map(path::absolute).transpose().map_err(|cause| invalid(format!("the cache folder: {cause}")))?;
        shared::set_cache_folder(folder.as_deref());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gemmcrowd_set_scratch_limit(bytes: usize) -> c_int {
    status_of(|| {
        shared::set_scratch_limit(bytes as u64);
        Ok(())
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
