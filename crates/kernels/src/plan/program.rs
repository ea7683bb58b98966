//! A source, and how to build it.

use gemmcrowd_core::named_enum;

named_enum! {
    pub enum Build {
        Source = "source",
        /// Build the source, uncover the `//@` lines of its PTX, and build that for `sm_90a`.
        PtxSm90a = "ptx-sm90a",
    }
}

/// Configs that differ only in run-time arguments, such as split-K, share one program.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub source: String,
    pub options: String,
    pub build: Build,
}

/// One kernel that declares so many bytes. It takes a buffer of one word and a zero, and runs as one work-item.
pub fn local_memory_trial(bytes: u64) -> Program {
    let source = include_str!("../../cl/local_memory_trial.cl").to_owned();
    Program { source, options: format!("-DWORDS={}", bytes / 4), build: Build::Source }
}
