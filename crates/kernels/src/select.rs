//! Which Config to run or to try: defaults, search regions, selectors and the tables that hold them.

pub(crate) mod defaults;
mod portfolio;
pub(crate) mod regions;
pub(crate) mod rough_time;
pub(crate) mod sampling;
pub mod selector;
pub mod suite;
pub(crate) mod table;
