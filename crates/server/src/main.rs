//! The server, and the commands with which an admin looks after it.

mod admin;
mod advice;
mod api;
mod app;
mod archive;
mod assigning;
mod cli;
mod cluster;
mod comparison;
mod database;
mod error;
mod pages;
mod query;
mod ranking;
mod service;
mod store;
mod survey;
mod tables;
mod token;

use std::process::ExitCode;

use clap::Parser;

/// Pages and hints are many small allocations, for which this is faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match cli::Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
