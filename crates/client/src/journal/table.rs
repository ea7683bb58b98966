//! The library's table of winners, which follows the journal.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmcrowd_core::{Config, Problem, ranking::Standing};
use gemmcrowd_engine::{TunedEntry, TunedTable};
use gemmcrowd_kernels::Origin;

use super::{Header, Label, Record, read_runs, rewriting::Rewriting};
use crate::home::{Home, remove_if_present, write_for_all};

/// Brings one problem up to date, for the devices that the journal knows. A missing or damaged table is made afresh.
pub(crate) fn update_table(home: &Home, problem: &Problem) -> Result<()> {
    let (path, old_path) = (home.table(), home.folder().join(TunedTable::OLD_FILE));
    let Some(_rewriting) = Rewriting::begin(&path, TunedTable::FORMAT) else { return Ok(()) };
    let earlier = TunedTable::of_home(home.folder());
    let is_afresh = earlier.is_err() || !path.exists();
    let is_wanted = |label: &Label| (is_afresh || label.problem == *problem) && label.observes.is_none();
    let mut tuned = BTreeMap::new();
    read_runs(&home.journal(), is_wanted, |run| {
        let Header { device, problem, .. } = &run.header;
        let chip = (device.name.clone(), device.architecture.clone(), device.compute_units);
        let key = (chip, device.driver.clone(), *problem);
        tuned.entry(key).or_insert_with(|| (device.clone(), Record::default())).1.add(run);
        Ok(())
    })?;
    // Winners that were copied in are not in the journal, so a damaged file must not cost the other its entries.
    let mut table =
        earlier.or_else(|_| TunedTable::read(&path)).or_else(|_| TunedTable::read(&old_path)).unwrap_or_default();
    for ((.., problem), (device, record)) in tuned {
        let entry = |Standing { config, tally }| {
            TunedEntry::new(&device, problem, Config::clone(&config), problem.gflops(tally.time_ms.median))
        };
        let winners = winners(&record).map(entry);
        table.replace(&device, &problem, winners);
    }
    write_for_all(&path, &serde_json::to_vec_pretty(&table)?)?;
    // Its entries are in the table now.
    remove_if_present(&old_path)
}

/// Ours for the libraries, and CLBlast's for `bench`.
fn winners(record: &Record) -> impl Iterator<Item = Standing> {
    [Origin::BuiltIn, Origin::Clblast]
        .into_iter()
        .filter_map(|origin| record.winner(|config| config.origin() == origin))
}
