//! The library's table of winners, which follows the journal.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmcrowd_core::{Config, Problem, Revisions, ranking::Standing};
use gemmcrowd_engine::{TunedEntry, TunedTable};
use gemmcrowd_kernels::Origin;
use itertools::Itertools;

use super::{Header, Label, Record, read_runs, rewriting::Rewriting};
use crate::home::{Home, write_for_all};

/// Brings one problem up to date, for the devices that the journal knows. A missing or damaged table is made afresh.
pub(crate) fn update_table(home: &Home, problem: &Problem) -> Result<()> {
    let file = TunedTable::file_for(problem);
    let path = home.folder().join(file);
    let Some(_rewriting) = Rewriting::begin(&path, TunedTable::NEWEST_FORMAT) else { return Ok(()) };
    let earlier = TunedTable::read(&path).ok();

    let mut tuned = BTreeMap::new();
    let is_wanted = |label: &Label| {
        let is_due = label.problem == *problem || (earlier.is_none() && TunedTable::file_for(&label.problem) == file);
        is_due && label.observes.is_none()
    };
    read_runs(&home.journal(), is_wanted, |run| {
        let Header { device, problem, .. } = &run.header;
        let chip = (device.name.clone(), device.architecture.clone(), device.compute_units);
        let key = (chip, device.driver.clone(), *problem);
        tuned.entry(key).or_insert_with(|| (device.clone(), Record::default())).1.add(run);
        Ok(())
    })?;
    let mut table = earlier.unwrap_or_default();
    for ((.., problem), (device, record)) in tuned {
        let entry = |Standing { config, tally }| {
            TunedEntry::new(&device, problem, Config::clone(&config), problem.gflops(tally.time_ms.median))
        };
        let winners = winners(&record, &problem).map(entry);
        table.replace(&device, &problem, winners);
    }
    write_for_all(&path, &serde_json::to_vec_pretty(&table)?)
}

/// The best first.
fn winners(record: &Record, problem: &Problem) -> impl Iterator<Item = Standing> + use<> {
    let is_ours = |config: &Config| config.origin() == Origin::BuiltIn;
    let first_release = Revisions::of_first_release();
    let winners = [
        record.winner(is_ours),
        // Programs that were built with the first release pass over a winner that they do not know.
        record.winner(|config| problem.is_plain() && is_ours(config) && first_release.can_run(config)),
        // This one is for `bench`. The libraries pass over it.
        record.winner(|config| config.origin() == Origin::Clblast),
    ];
    winners.into_iter().flatten().unique_by(|winner| winner.config.clone())
}
