//! What this computer holds. It opens no device and asks no server.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::Args;
use gemmcrowd_core::{Origin, Precision, Problem};
use gemmcrowd_engine::Tables;
use indicatif::DecimalBytes;
use itertools::Itertools;
use serde::Serialize;
use walkdir::WalkDir;

use super::Context;
use crate::{
    journal::{count_imports, labels},
    sync::{Account, Ledger, unsent_runs},
    terminal::{count, note, print, print_json},
};

#[derive(Args)]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Status {
    home: PathBuf,
    tuned: Vec<TunedDevice>,
    selectors: Vec<LocalSelectors>,
    runs: usize,
    imports: usize,
    server: Option<String>,
    has_joined: bool,
    /// Those that this server lacks in whole or in part.
    unsent_runs: usize,
    journal_bytes: u64,
    cache_bytes: u64,
}

#[derive(Serialize)]
struct TunedDevice {
    device: String,
    driver: String,
    problems: usize,
    precisions: BTreeSet<Precision>,
}

#[derive(Serialize)]
struct LocalSelectors {
    model: String,
    stack: String,
    precisions: BTreeSet<Precision>,
}

impl Options {
    pub(super) fn run(&self, context: &Context) -> Result<()> {
        context.refuse_device("status covers every device")?;
        let home = &context.home;
        let (tables, faults) = Tables::usual(Some(home.folder()));
        faults.iter().for_each(note);
        let server = context.server_if_set()?;
        let account = server.as_ref().map(|api| Account::at(api, home));
        let token =
            account.as_ref().and_then(|account| account.token().inspect_err(|error| note(format!("{error}."))).ok()?);
        let ledger = account.map(|account| Ledger::read(&account, token.as_deref())).transpose()?.unwrap_or_default();
        let labels = labels(&home.journal())?;
        let status = Status {
            home: home.folder().to_owned(),
            tuned: tuned(&tables),
            selectors: selectors(&tables),
            runs: labels.len(),
            imports: count_imports(&home.journal())?,
            has_joined: token.is_some(),
            server: server.map(|api| api.address),
            unsent_runs: unsent_runs(&home.journal(), &labels, &ledger)?,
            journal_bytes: bytes_in(&home.journal()),
            cache_bytes: bytes_in(&home.cache()),
        };
        if self.json { print_json(&status) } else { Ok(print(&status)?) }
    }
}

fn tuned(tables: &Tables) -> Vec<TunedDevice> {
    let mut by_device = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in tables.tuned.entries().filter(|entry| entry.config.origin() == Origin::BuiltIn) {
        by_device.entry((entry.device.clone(), entry.driver.clone())).or_default().insert(entry.problem);
    }
    let of_device = |((device, driver), problems): (_, BTreeSet<Problem>)| TunedDevice {
        device,
        driver,
        problems: problems.len(),
        precisions: problems.iter().map(|problem| problem.precision).collect(),
    };
    by_device.into_iter().map(of_device).collect()
}

fn selectors(tables: &Tables) -> Vec<LocalSelectors> {
    let mut all = Vec::new();
    for model in &tables.local.models {
        for stack in model.selectors.iter().map(|selector| &selector.stack).unique() {
            let of_stack = model.selectors.iter().filter(|selector| selector.stack == *stack);
            let precisions = of_stack.filter_map(|selector| Some(selector.parse()?.precision)).collect();
            all.push(LocalSelectors { model: model.name.clone(), stack: stack.clone(), precisions });
        }
    }
    all
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    entries.filter(|about| about.is_file()).map(|about| about.len()).sum()
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let or = |lines: Vec<String>, advice: &str| {
            if lines.is_empty() { advice.to_owned() } else { lines.join("\n           ") }
        };
        let tuned = self.tuned.iter().map(|it| {
            format!(
                "{}, driver {}: {} ({})",
                it.device,
                it.driver,
                count(it.problems, "problem"),
                it.precisions.iter().format(" ")
            )
        });
        let selectors = self
            .selectors
            .iter()
            .map(|it| format!("{} under {}: {}", it.model, it.stack, it.precisions.iter().format(" ")));
        writeln!(f, "Home       {}", self.home.display())?;
        writeln!(f, "Tuned      {}", or(tuned.collect(), "nothing yet: `gemmcrowd tune` or `contribute` does that"))?;
        writeln!(f, "Selectors  {}", or(selectors.collect(), "none yet: `gemmcrowd tune --suite library` fits one"))?;
        let (runs, imports) = (count(self.runs, "run"), count(self.imports, "import"));
        writeln!(
            f,
            "Stored     {runs} and {imports} in {}; built programs take {}",
            DecimalBytes(self.journal_bytes),
            DecimalBytes(self.cache_bytes)
        )?;
        let site = match (&self.server, self.has_joined) {
            (Some(server), true) => format!("for {server}"),
            (Some(server), false) => format!("for {server}, which you have not joined"),
            (None, _) => "and no server is set".to_owned(),
        };
        write!(f, "Unsent     {}, {site}", count(self.unsent_runs, "run"))
    }
}
