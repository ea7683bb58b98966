//! Other tools' files. Internal: it changes without notice.

pub mod clblast_table;
pub mod kernel_tuner;
