//! The client as a volunteer runs it: the real binary on the CPU's OpenCL, and a mock for the server.
//!
//! The machine may be busy, so no test asserts a speed or a duration. One that needs a steady final scripts the clock.

mod bad_input;
mod clblast;
mod consent;
#[cfg(target_os = "linux")]
mod faults;
mod files;
#[cfg(target_os = "linux")]
mod finals;
mod journal;

mod mock;
mod networks;
mod output;
mod own;
mod plot;
#[cfg(target_os = "linux")]
mod runtimes;
mod samples;
mod server;
mod shapes;
#[cfg(target_os = "linux")]
mod signals;
mod stored;
mod tuning;
mod volunteer;
