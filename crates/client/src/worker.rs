//! Child processes that talk to the driver, so that a crash or a hang costs one candidate.

mod builders;
mod complaints;
mod handle;
mod listing;
mod messages;
mod pool;
mod priority;
mod process;
mod reports;
mod serve;

pub(crate) use builders::{Builders, Built, Order};
pub(crate) use handle::{BUILD_DEADLINE, Worker, WorkerSettings};
pub(crate) use listing::Listing;
pub(crate) use messages::Request;
pub(crate) use pool::WorkerPool;
pub(crate) use priority::Priority;
pub(crate) use process::{EndedFromOutside, await_the_killed};
pub(crate) use serve::serve;
