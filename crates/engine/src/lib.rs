//! Chooses, builds, checks and launches kernels. The libraries and the runner share it, so that what is timed is what
//! programs get. Internal to gemmcrowd: it changes without notice.

mod blocks;
mod cache;
mod call_log;
mod check;
mod choice;
pub mod cl;
mod compiled;
mod crowd_table;
mod describe;
mod dispatcher;
pub mod elements;
mod engine;
mod error;
mod home;
mod local_memory;
mod product;
mod programs;
mod scratch;
pub mod shared;
mod tuned;

use std::{
    env,
    io::Write,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

pub use cache::Cache;
pub use check::Check;
pub use choice::{Candidate, Choices, Description, KernelSource, Source, Tables};
pub use compiled::{Compiled, Operands};
pub use crowd_table::CrowdTable;
pub use describe::describe;
pub use dispatcher::{Dispatcher, Events, Launched, Planned};
pub use engine::Engine;
pub use error::Error;
pub use gemmcrowd_kernels::{Activation, BiasAxis};
pub use home::default_home;
pub use local_memory::with_usable_local_memory;
pub use product::{Bias, Layout, Matrices, Product, Steps};
pub use scratch::Scratch;
pub use tuned::{TunedEntry, TunedTable};

/// Reports a fault that no caller can be told of, such as an unreadable file that an environment variable names.
pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "gemmcrowd: {}", gemmcrowd_core::plain(message));
}

/// Writes a line to standard error if `GEMMCROWD_VERBOSE` asks for that.
fn verbose(line: impl FnOnce() -> String) {
    static IS_ON: LazyLock<bool> =
        LazyLock::new(|| env::var_os("GEMMCROWD_VERBOSE").is_some_and(|value| !value.is_empty() && value != "0"));
    if *IS_ON {
        warn(&line());
    }
}

/// Ignores poisoning: a panic in one call is that call's error, and must not fail all later ones.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
