//! The JSON files of CLBlast's tuners, and the C call that applies their parameters.

mod call;
#[cfg(test)]
mod tests;
mod write;

pub use call::{CALL_FILE, kernel_name, override_call, overrides};
pub use write::{NOT_FOR_UPSTREAM, TunerFile, write};

pub use crate::clblast::precision_code;
