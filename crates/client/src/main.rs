//! The volunteer's client.

mod commands;
mod device;
mod files;
#[cfg(test)]
mod fuzz;
mod home;
mod interrupt;
mod journal;
mod plotting;
mod sync;
mod terminal;
mod tuning;
mod usage;
mod worker;

use std::{io, process::ExitCode};

use clap::Parser;

fn main() -> ExitCode {
    let result = commands::Cli::parse().run();
    worker::await_the_killed();
    let Err(error) = result else { return ExitCode::SUCCESS };
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    terminal::note(format!("error: {error:#}"));
    ExitCode::from(if error.is::<usage::Usage>() { 2 } else { 1 })
}
