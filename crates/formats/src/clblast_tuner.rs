//! The JSON files of CLBlast's tuners, and the C call that applies their parameters.

mod call;
#[cfg(test)]
mod tests;
mod write;

pub use call::override_call;
pub use write::{TunerFile, write};
