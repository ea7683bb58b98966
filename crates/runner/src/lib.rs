//! Checks and times kernels, and other libraries beside them. Internal to gemmcrowd: it changes without notice.
//!
//! Drivers crash and hang, so the client calls this crate in a worker process only.

mod case;
mod clocks;
mod copies;
mod device_ids;
mod devices;
mod energy;
mod failures;
mod fixture;
mod host_matrix;
mod launcher;
mod pacing;
mod peers;
mod programs;
mod reference;
mod runner;
mod sampling;
mod steps;

pub use case::Case;
pub use devices::{Found, devices, platforms};
pub use runner::{Caches, Implementation, Ready, Runner, Setup};
pub use sampling::Sampling;
