//! The admin's commands that work on an open store.

use std::io::{self, Write};

use anyhow::{Result, bail};
use clap::Subcommand;
use gemmcrowd_core::{plain, statistics::format_rate};
use uuid::Uuid;

use super::{
    campaign, device, draw, snapshot,
    terminal::{last_segment, table},
    volunteer,
};
use crate::store::{Entry, EntryFilter, Order, Span, Store};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print every entry
    Leaderboard,
    /// Choose what the crowd tunes
    #[command(subcommand)]
    Campaign(campaign::Command),
    /// Vouch for volunteers, or undo them
    #[command(subcommand)]
    Volunteer(volunteer::Command),
    /// Set single results aside
    #[command(subcommand)]
    Result(ResultCommand),
    /// Mend which devices count as one model
    #[command(subcommand)]
    Device(device::Command),
    /// Pick a month's prize winner
    Draw(draw::Options),
    /// Write a dated archive of all public data, for a paper to cite
    Snapshot(snapshot::Options),
    /// Derive the leaderboard anew from the measurements
    Rebuild {
        /// Change how many volunteers must agree for `reproduced` [at first: 2]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
        quorum: Option<u16>,
    },
}

#[derive(Subcommand)]
pub(crate) enum ResultCommand {
    /// Hide results and remove their influence
    Withdraw {
        /// Ids of results, of observations, of imported results or of whole imports, or the addresses of pages
        #[arg(required = true, value_parser = result_id)]
        results: Vec<Uuid>,
    },
    /// Undo a withdrawal
    Restore {
        #[arg(required = true, value_parser = result_id)]
        results: Vec<Uuid>,
    },
}

fn result_id(text: &str) -> Result<Uuid, uuid::Error> {
    last_segment(text).parse()
}

impl Command {
    pub(crate) async fn run(&self, store: &Store) -> Result<()> {
        let report = match self {
            Self::Leaderboard => leaderboard(store).await?,
            Self::Campaign(command) => command.run(store).await?,
            Self::Volunteer(command) => command.run(store).await?,
            Self::Device(command) => command.run(store).await?,
            Self::Snapshot(options) => options.run(store).await?,
            Self::Draw(options) => options.run(store).await?,
            Self::Rebuild { quorum } => {
                format!("Rebuilt: the leaderboard has {} entries.", store.rebuild(*quorum).await?)
            }
            Self::Result(command @ (ResultCommand::Withdraw { results } | ResultCommand::Restore { results })) => {
                let withdrawn = matches!(command, ResultCommand::Withdraw { .. });
                if let Some(unknown) = store.set_withdrawn(results, withdrawn).await? {
                    bail!("there is no result {unknown}, so nothing was changed");
                }
                format!("{}: {}.", if withdrawn { "Withdrawn" } else { "Restored" }, results.len())
            }
        };
        match writeln!(io::stdout(), "{}", plain(&report)) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

async fn leaderboard(store: &Store) -> Result<String> {
    let entries = store.entries(&EntryFilter { order: Order::Problem, ..EntryFilter::ANY }, Span::ALL).await?.rows;
    let row = |entry: &Entry| {
        let best = &entry.standing;
        let rate = format_rate(entry.timing(best).gflops.median);
        vec![
            entry.problem.to_string(),
            entry.model.title.clone(),
            rate,
            match &best.tally {
                tally if tally.is_default => "default".to_owned(),
                tally if tally.ties_default => "tie".to_owned(),
                tally => format!("{:.2}x", tally.gain),
            },
            best.config.family.clone(),
            best.tally.evidence.to_string(),
            entry.stack.to_string(),
        ]
    };
    Ok(table(&["Problem", "Device", "GFLOP/s", "Gain", "Family", "Evidence", "Stack"], entries.iter().map(row)))
}
