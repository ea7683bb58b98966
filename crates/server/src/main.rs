//! The server, and the commands with which an admin looks after it.
//!
//! Each folder imports only from those after it: `commands`, `http`, `datasets`, `scheduling`, `jobs`, `postgres`,
//! `store` (all SQL) and `rules` (pure functions).

mod commands;
mod datasets;
mod http;
mod jobs;
mod postgres;
mod rules;
mod scheduling;
mod store;

use std::process::ExitCode;

use clap::Parser;

/// Pages and hints are many small allocations, for which this is faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match commands::Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
