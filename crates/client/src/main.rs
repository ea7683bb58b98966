//! The volunteer's client.

mod account;
mod advice;
mod api;
mod backoff;
mod choice;
mod commands;
mod consent;
mod device;
mod drivers;
mod environment;
mod files;
#[cfg(test)]
mod fuzz;
mod home;
mod interrupt;
mod journal;
mod knowledge;
mod options;
mod plotting;
mod power;
mod prompt;
mod terminal;
mod tuning;
mod uploads;
mod work;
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
    ExitCode::from(if error.is::<options::Usage>() { 2 } else { 1 })
}
