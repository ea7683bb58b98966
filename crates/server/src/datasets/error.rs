//! Why a dataset cannot be given.

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    BadParameter(String),
    /// A parameter names something that does not exist.
    #[error("{0}")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] sqlx::Error),
}

pub(super) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(super) fn bad_parameter(detail: impl ToString) -> Self {
        Self::BadParameter(detail.to_string())
    }

    pub(super) fn not_found(detail: impl ToString) -> Self {
        Self::NotFound(detail.to_string())
    }
}
