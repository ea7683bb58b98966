//! Other tools' files. Internal: it changes without notice.

pub mod kernel_tuner;
