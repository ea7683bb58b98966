//! Checks and times kernels, and other libraries beside them. Internal to gemmcrowd: it changes without notice.
//!
//! Drivers crash and hang, so the client calls this crate in a worker process only.

mod case;
mod clocks;
mod devices;
mod fixture;
mod host_matrix;
mod launcher;
mod pacing;
mod peers;
mod programs;
mod reference;
mod runner;

pub use case::Case;
pub use devices::{Found, devices};
use gemmcrowd_core::{Failure, FailureKind};
use gemmcrowd_gemm::Error;
pub use peers::Peer;
pub use runner::{Binary, Entrant, Entry, Runner, Sampling, Setup};

fn failure(error: Error) -> Failure {
    let kind = match &error {
        Error::Build(_) => FailureKind::BuildFailed,
        _ if error.to_string().contains("ALLOCATION_FAILURE") => FailureKind::DoesNotFit,
        _ => FailureKind::LaunchFailed,
    };
    Failure::new(kind, error)
}

/// A failed call to the driver, as a candidate's failure.
fn failed_call<E: Into<ocl::Error>>(call: &'static str) -> impl Fn(E) -> Failure {
    move |error| failure(gemmcrowd_gemm::internal::driver_error(call)(error))
}
