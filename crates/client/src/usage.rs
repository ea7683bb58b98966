//! Mistakes in how the client was called.

/// A mistake in the command line that only shows after parsing. The exit status is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

impl Usage {
    pub(crate) fn of(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
