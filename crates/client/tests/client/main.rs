//! The client as a volunteer runs it: the real binary on the CPU's OpenCL, and a mock for the server.
//!
//! The machine may be busy, so no test asserts a speed, a duration or a steady final.

mod bad_input;
mod clblast;
#[cfg(target_os = "linux")]
mod faults;
mod files;
mod journal;
mod mock;
mod networks;
mod output;
mod own;
mod plot;
mod samples;
mod server;
#[cfg(target_os = "linux")]
mod signals;
mod stored;
mod tuning;
mod volunteer;
