//! What follows from measurements. Nothing here touches the database, the network or a clock.

pub(crate) mod ranking;
pub(crate) mod search_summary;
