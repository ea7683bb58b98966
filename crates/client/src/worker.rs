//! Child processes that talk to the driver, so that a crash or a hang costs one candidate.

mod builders;
mod handle;
mod listing;
mod messages;
mod process;
mod reports;
mod serve;

pub(crate) use builders::{Builders, Built};
pub(crate) use handle::{BUILD_DEADLINE, Worker, WorkerSettings};
pub(crate) use listing::Listing;
pub(crate) use messages::{Encoded, Request};
pub(crate) use process::{EndedFromOutside, await_the_killed};
pub(crate) use serve::serve;
