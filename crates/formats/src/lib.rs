//! Other tools' files. Internal: it changes without notice.

pub mod clblast_table;
pub mod kernel_tuner;
pub mod spreadsheet;
pub mod sweep;
pub mod t4;
