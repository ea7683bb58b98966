//! Puts the server under load, and through crashes, on a database that is made for the purpose. Linux only.

mod api;
mod crash;
mod crowd;
mod measure;
mod postmaster;
mod report;
mod runs;
mod site;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use fastrand::Rng;
use tokio::signal::unix::{SignalKind, signal};

use crate::{report::Report, site::Site};

/// Tests gemmcrowd-server with a made-up crowd, on loopback and in a temporary database under TMPDIR.
///
/// Exits with 1 if a target is missed.
#[derive(Parser)]
#[command(name = "gemmcrowd-load", version)]
struct Cli {
    #[command(flatten)]
    site: site::Options,
    /// Decides the measurements, the requests and the moments of the kills
    #[arg(long, global = true, default_value_t = 1)]
    seed: u64,
    /// Print the figures as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure errors under load, upload speed, how requests slow as the table grows, and memory
    Measure(measure::Options),
    /// Kill servers and Postgres during uploads, then check that nothing was lost or counted twice
    Crash(crash::Options),
}

impl Cli {
    async fn test(&self) -> Result<Report> {
        let (site, rng) = (Site::new(&self.site)?, Rng::with_seed(self.seed));
        match &self.command {
            Command::Measure(options) => measure::run(&site, &Site::new(&self.site)?, options, rng).await,
            Command::Crash(options) => crash::run(&site, options, rng).await,
        }
    }

    async fn run(&self) -> Result<()> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        // Dropping the test stops its processes and removes its database.
        let report = tokio::select! {
            report = self.test() => report?,
            _ = interrupt.recv() => bail!("interrupted"),
            _ = terminate.recv() => bail!("terminated"),
            _ = hangup.recv() => bail!("the terminal closed"),
        };
        println!("{}", if self.json { serde_json::to_string_pretty(&report)? } else { report.to_string() });
        report.verdict()
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
