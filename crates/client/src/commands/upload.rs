use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Args;

use super::Context;
use crate::{account::Account, consent::Joining, journal::read_runs, terminal::print, uploads};

#[derive(Args)]
pub(super) struct Options {
    /// Journal files, folders of them, or homes from other machines [default: this one's]
    #[arg(value_name = "JOURNAL")]
    journals: Vec<PathBuf>,
    #[command(flatten)]
    joining: Joining,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Options {
    pub(super) fn run(mut self, context: &Context) -> Result<()> {
        let home = &context.home;
        if self.journals.is_empty() {
            self.journals.push(home.journal());
        }
        let mut device = None;
        for journal in &self.journals {
            let mut runs = 0;
            read_runs(
                journal,
                |_| true,
                |run| {
                    runs += 1;
                    device = Some(run.header.device);
                    Ok(())
                },
            )?;
            ensure!(
                runs > 0,
                "there is no journal at {}: check the path, or run `gemmcrowd tune` first",
                journal.display()
            );
        }
        if self.dry_run {
            return uploads::rehearse(
                &self.journals,
                context.server_if_set()?.map(|api| Account::at(&api, home)).as_ref(),
            );
        }
        let api = context.server()?;
        let token = self.joining.token(&api, home, device.as_ref())?;
        let sent = uploads::send(&self.journals, &api, &Account::at(&api, home), &token)
            .context("the rest waits in the journal")?;
        print(&sent)?;
        for (name, page) in &sent.pages {
            print(format!("{name} is at {page}"))?;
        }
        ensure!(!sent.has_refusals(), "the server refused some measurements; they stay in the journal");
        Ok(())
    }
}
