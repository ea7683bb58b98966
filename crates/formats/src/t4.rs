//! T4, the auto-tuning community's format for results.

mod read;
mod write;

pub(crate) use read::{Ours, Results, read};
pub use write::write;
