//! Other tools' files. Internal: it changes without notice.

mod cells;
mod clblast;
pub mod clblast_table;
pub mod clblast_tuner;
mod content;
pub mod import;
mod json;
pub mod kernel_tuner;
mod numbers;
#[cfg(test)]
mod samples;
pub mod shapes;
pub mod spreadsheet;
pub mod sweep;
pub mod t4;
