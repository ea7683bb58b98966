//! What follows from measurements, besides the ranking that `core` has. Nothing here touches the database, the
//! network or a clock.

pub(crate) mod answers;
pub(crate) mod default_campaign;
pub(crate) mod description;
pub(crate) mod kept_votes;
pub(crate) mod portability;
pub(crate) mod search_summary;
pub(crate) mod stacks;
pub(crate) mod tickets;
