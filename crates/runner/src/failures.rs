//! A driver's errors, as a candidate's failures.

use gemmcrowd_core::{Failure, FailureKind};
use gemmcrowd_gemm::Error;

pub(crate) fn failure(error: Error) -> Failure {
    let kind = match &error {
        Error::Build(_) => FailureKind::BuildFailed,
        _ if error.to_string().contains("ALLOCATION_FAILURE") => FailureKind::DoesNotFit,
        _ => FailureKind::LaunchFailed,
    };
    Failure::new(kind, error)
}

/// A failed call to the driver, as a candidate's failure.
pub(crate) fn failed_call<E: Into<ocl::Error>>(call: &'static str) -> impl Fn(E) -> Failure {
    move |error| failure(gemmcrowd_gemm::internal::driver_error(call)(error))
}

pub(crate) fn does_not_fit(reason: impl ToString) -> Failure {
    Failure::new(FailureKind::DoesNotFit, reason)
}
