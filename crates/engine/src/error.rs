/// Why a multiplication was not enqueued. Each variant displays as a sentence for people.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size, leading dimension, offset or queue that cannot be used.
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
    /// Any other call to the driver failed.
    #[error("{message}")]
    #[non_exhaustive]
    Driver {
        /// Which call, and how.
        message: String,
        /// OpenCL's own, such as `CL_MEM_OBJECT_ALLOCATION_FAILURE`, where it gave one.
        status: Option<ocl::core::Status>,
        /// The same as a number, also where it is a driver's own.
        code: Option<i32>,
    },
}
