//! Turning an error or a panic into a status, and a message for the thread that called.

use std::{
    any::Any,
    cell::RefCell,
    ffi::{CString, c_char, c_int},
    panic::{AssertUnwindSafe, catch_unwind},
};

use gemmcrowd_engine::Error;

const SUCCESS: c_int = 0;
const INVALID_ARGUMENT: c_int = 1;
const BUFFER_TOO_SHORT: c_int = 2;
const UNSUPPORTED: c_int = 3;
const UNREADABLE_TABLE: c_int = 4;
const BUILD_FAILED: c_int = 5;
const INTERNAL_ERROR: c_int = 6;
const WRONG_RESULT: c_int = 7;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Does the work of one of the header's functions. No panic gets past it.
pub(crate) fn status_of(work: impl FnOnce() -> Result<(), Error>) -> c_int {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return SUCCESS,
        Ok(Err(error)) => (code_of(&error), error.to_string()),
        Err(panic) => (INTERNAL_ERROR, format!("a fault in gemmcrowd: {}", text_of(&*panic))),
    };
    let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
    // A thread that is ending has no storage left, and gets only the status.
    let _ = MESSAGE.try_with(|last| last.replace(message));
    status
}

pub(crate) fn last_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

fn code_of(error: &Error) -> c_int {
    match error {
        Error::InvalidArgument(_) => INVALID_ARGUMENT,
        Error::BufferTooShort(_) => BUFFER_TOO_SHORT,
        Error::Unsupported(_) => UNSUPPORTED,
        Error::Table(_) => UNREADABLE_TABLE,
        Error::Build(_) => BUILD_FAILED,
        Error::WrongResult(_) => WRONG_RESULT,
        Error::Driver { code: Some(code), .. } if *code < 0 => *code,
        _ => INTERNAL_ERROR,
    }
}

fn text_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no reason was given")
}

#[cfg(test)]
mod tests {
    use std::{ffi::CStr, thread};

    use super::*;

    fn message() -> String {
        // SAFETY: it ends with a NUL, and no call fails on this thread meanwhile.
        unsafe { CStr::from_ptr(last_message()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message_for_its_own_thread() {
        assert_eq!(status_of(|| panic!("out\0of range")), INTERNAL_ERROR);
        assert_eq!(status_of(|| Ok(())), SUCCESS);
        assert_eq!(message(), "a fault in gemmcrowd: out of range");
        assert_eq!(thread::spawn(message).join().unwrap(), "");
    }
}
