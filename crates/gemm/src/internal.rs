//! What the runner shares with the library, so that what is timed is what programs get.
//! Not part of the library's interface: it changes without notice.

mod compiled;
mod describe;
mod scratch;
mod table;

pub use compiled::{Compiled, Operands};
pub use describe::{describe, query};
pub use scratch::{Scratch, allocate};
pub use table::{TunedEntry, TunedTable, default_home};

use crate::Error;

/// Turns one of `ocl`'s banners into a sentence.
pub fn driver_error<E: Into<ocl::Error>>(call: &'static str) -> impl Fn(E) -> Error {
    move |error| {
        let error: ocl::Error = error.into();
        let status = error.api_status();
        let message = match &status {
            Some(status) => format!("{call} answered {status:?}"),
            None => format!("{call} failed: {}", error.to_string().trim()),
        };
        Error::Driver { message, status }
    }
}
