//! Chooses, builds, checks and launches kernels. The libraries and the runner share it, so that what is timed is what
//! programs get. Internal to gemmcrowd: it changes without notice.

mod cache;
mod call_log;
mod choice;
pub mod cl;
mod compiled;
mod describe;
mod engine;
mod error;
mod home;
mod local_memory;
mod product;
mod queue_state;
mod scratch;
mod self_check;
pub mod shared;
mod tuned;

use std::io::Write;

pub use cache::Cache;
pub use choice::{Candidate, Choices, Source, Tables};
pub use compiled::{Compiled, Operands};
pub use describe::describe;
pub use engine::Engine;
pub use error::Error;
pub use home::default_home;
pub use local_memory::with_usable_local_memory;
pub use product::{Layout, Matrices, Product, Steps};
pub use queue_state::{Events, QueueState};
pub use scratch::Scratch;
pub use tuned::{TunedEntry, TunedTable};

/// For a fault in what an environment variable asks for, of which the program itself knows nothing.
pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "gemmcrowd: {}", gemmcrowd_core::plain(message));
}
