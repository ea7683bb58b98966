use ocl::core::Status;

/// Why a multiplication was not enqueued. Each variant displays as a sentence for people.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size, leading dimension, offset, buffer or queue that cannot be used, or a C that overlaps another matrix.
    #[error("{0}")]
    InvalidArgument(String),
    /// A matrix reaches past the end of its buffer.
    #[error("{0}")]
    BufferTooShort(String),
    /// The device lacks the precision or OpenCL 1.2, or can launch none of the kernels.
    #[error("{0}")]
    Unsupported(String),
    /// The table of tuned kernels exists but cannot be read.
    #[error("{0}")]
    Table(String),
    /// The driver's compiler refused the kernel. This holds its log.
    #[error("{0}")]
    Build(String),
    /// No kernel passed its check: under this driver they compute wrong results.
    #[error("{0}")]
    WrongResult(String),
    /// Any other call to the driver failed.
    #[error("{message}")]
    #[non_exhaustive]
    Driver {
        /// Which call, and how.
        message: String,
        /// OpenCL's own, such as `CL_MEM_OBJECT_ALLOCATION_FAILURE`, where it gave one.
        status: Option<Status>,
        /// The same as a number, also where it is a driver's own.
        code: Option<i32>,
    },
}

impl Error {
    /// Whether memory ran out, which says nothing about the kernel and may pass.
    pub(crate) fn is_transient(&self) -> bool {
        const OUT_OF_MEMORY: [Status; 2] = [Status::CL_MEM_OBJECT_ALLOCATION_FAILURE, Status::CL_OUT_OF_HOST_MEMORY];
        matches!(self, Self::Driver { status: Some(status), .. } if OUT_OF_MEMORY.contains(status))
    }
}
