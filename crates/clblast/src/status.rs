//! CLBlast's status codes. Those that it shares with OpenCL have OpenCL's numbers.

use std::ffi::c_int;

use gemmcrowd_core::PerOperand;
use gemmcrowd_engine::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const BUILD_PROGRAM_FAILURE: Self = Self(-11);
    pub(crate) const INVALID_VALUE: Self = Self(-30);
    pub(crate) const INVALID_COMMAND_QUEUE: Self = Self(-36);
    pub(crate) const NOT_IMPLEMENTED: Self = Self(-1024);
    pub(crate) const INVALID_DIMENSION: Self = Self(-1017);
    pub(crate) const INVALID_BATCH_COUNT: Self = Self(-2049);
    pub(crate) const NO_DOUBLE_PRECISION: Self = Self(-2044);
    pub(crate) const UNKNOWN_ERROR: Self = Self(-2040);
    pub(crate) const UNEXPECTED_ERROR: Self = Self(-2039);

    // These are for A, B and C.
    pub(crate) const INVALID_MATRIX: PerOperand<Self> = PerOperand { a: Self(-1022), b: Self(-1021), c: Self(-1020) };
    pub(crate) const INVALID_LEADING_DIMENSION: PerOperand<Self> =
        PerOperand { a: Self(-1016), b: Self(-1015), c: Self(-1014) };
    pub(crate) const INSUFFICIENT_MEMORY: PerOperand<Self> =
        PerOperand { a: Self(-1011), b: Self(-1010), c: Self(-1009) };

    /// For an error in a call that is sound by CLBlast's rules.
    pub(crate) fn of(error: &Error, is_double: bool) -> Self {
        match error {
            Error::Driver { code: Some(code), .. } => Self(*code),
            Error::Build(_) => Self::BUILD_PROGRAM_FAILURE,
            Error::Unsupported(_) if is_double => Self::NO_DOUBLE_PRECISION,
            Error::Unsupported(_) | Error::InvalidArgument(_) => Self::NOT_IMPLEMENTED,
            _ => Self::UNKNOWN_ERROR,
        }
    }
}
