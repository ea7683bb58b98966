//! A source, and how to build it.

use gemmcrowd_core::named_enum;

named_enum! {
    pub enum Build {
        Source = "source",
        /// Build the source, uncover the `//@` lines of its PTX, and build that for `sm_90a`.
        PtxSm90a = "ptx-sm90a",
    }
}

/// Many Configs can share one program: their other parameters only shape the launches.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub source: String,
    pub options: String,
    pub build: Build,
}
