use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::Context;
use crate::{
    journal::{count_imports, header_of, labels},
    sync::{Account, Joining, Outbox},
    terminal::{note, print},
};

/// A cluster's journal may hold hundreds of machines.
const MOST_LINKS: usize = 8;

#[derive(Args)]
pub(super) struct Options {
    /// Journal files, folders of them, or homes from other computers [default: this one's]
    #[arg(value_name = "JOURNAL")]
    journals: Vec<PathBuf>,
    /// Also send what otherwise stays on this computer
    #[arg(long, value_delimiter = ',', value_name = "KIND,..", ignore_case = true)]
    include: Vec<Private>,
    /// Send everything once more, also what was sent or erased before
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    joining: Joining,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Private {
    /// Other tools' results, from `import`
    Imports,
    /// The times and parameters of your own kernels, never their source
    Own,
}

impl Options {
    pub(super) fn run(mut self, context: &Context) -> Result<()> {
        context.refuse_device("upload sends whole journals, and `export --format journal` writes one device's")?;
        let home = &context.home;
        if self.journals.is_empty() {
            self.journals.push(home.journal());
        }
        let outbox = Outbox {
            journals: self.journals,
            with_imports: self.include.contains(&Private::Imports),
            with_all_own: self.include.contains(&Private::Own),
            own_families: Vec::new(),
            again: self.again,
        };
        let (mut device, mut machines) = (None, Vec::new());
        for journal in &outbox.journals {
            let (labels, imports) = (labels(journal)?, count_imports(journal)?);
            let runs = labels.len();
            machines.extend(labels.iter().rev().map(|label| label.identity.machine));
            if let Some(latest) = labels.last() {
                device = header_of(journal, latest.id)?.map(|header| header.device);
            }
            ensure!(
                runs + imports > 0,
                "there is no journal that can be read at {}: check the path, or run `gemmcrowd tune` first",
                journal.display()
            );
            if imports > 0 && !outbox.with_imports {
                note("Imports stay here without --include imports.");
            }
        }
        if self.dry_run {
            let api = context.server_if_set()?;
            self.joining.show_dry_run(api.as_ref(), home)?;
            return outbox.show_dry_run(api.map(|api| Account::at(&api, home)).as_ref());
        }
        let api = context.server()?.with_retries();
        let token = self.joining.token(&api, home, device.as_ref())?;
        let account = Account::at(&api, home);
        let sent = outbox.send(&api, &account, &token).context("the rest waits in the journal")?;
        print(&sent)?;
        let summarized = machines.into_iter().unique().take(MOST_LINKS).filter_map(|id| Some((id, api.machine(id)?)));
        let own_pages: Vec<_> = summarized.map(|(id, summary)| (summary.device.name, api.machine_page(id))).collect();
        let others = sent.pages.clone().into_iter().filter(|(name, _)| own_pages.iter().all(|(own, _)| own != name));
        for (name, page) in others.chain(own_pages.clone()) {
            print(format!("{name} is at {page}"))?;
        }
        ensure!(!sent.has_refusals(), "the server refused some measurements; they stay in the journal");
        Ok(())
    }
}
