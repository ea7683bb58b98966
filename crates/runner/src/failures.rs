//! A driver's errors, as a candidate's failures.

use gemmcrowd_core::{Failure, FailureKind};
use gemmcrowd_engine::Error;
use ocl::core::Status;

pub(crate) fn failure(error: Error) -> Failure {
    let kind = match &error {
        Error::Build(_) | Error::InvalidArgument(_) => FailureKind::BuildFailed,
        Error::WrongResult(_) => FailureKind::WrongResult,
        Error::Unsupported(_) => FailureKind::DoesNotFit,
        // These refuse a command before it runs, and so leave the context sound.
        Error::Driver {
            status:
                Some(
                    Status::CL_MEM_OBJECT_ALLOCATION_FAILURE
                    | Status::CL_INVALID_BUFFER_SIZE
                    | Status::CL_INVALID_WORK_GROUP_SIZE,
                ),
            ..
        } => FailureKind::DoesNotFit,
        _ => FailureKind::LaunchFailed,
    };
    Failure::new(kind, error)
}

pub(crate) fn does_not_fit(reason: impl ToString) -> Failure {
    Failure::new(FailureKind::DoesNotFit, reason)
}
