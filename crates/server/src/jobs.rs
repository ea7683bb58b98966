//! Work that takes longer than a query.

pub(crate) mod selectors;
pub(crate) mod table_files;
pub(crate) mod upkeep;
