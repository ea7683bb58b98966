//! A Config's program, scratch buffers and launches.

pub(crate) mod call;
pub(crate) mod epilogue;
pub(crate) mod expr;
mod grid;
pub(crate) mod peak;
pub(crate) mod program;
pub(crate) mod recipe;
pub(crate) mod routine;
pub(crate) mod schedule;
pub(crate) mod split;
pub(crate) mod tiling;
