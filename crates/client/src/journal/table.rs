//! The library's table of winners, which follows the journal.

use std::{collections::BTreeMap, fs::File};

use anyhow::Result;
use gemmcrowd_core::{Config, Problem, ranking::Standing};
use gemmcrowd_gemm::internal::{TunedEntry, TunedTable};
use gemmcrowd_kernels::Origin;

use super::{Header, Label, Record, read_runs};
use crate::{
    home::{Home, write_for_all},
    terminal::note,
};

/// Brings one problem up to date, for the devices that the journal knows. A missing or damaged table is made afresh.
pub(crate) fn update_table(home: &Home, problem: &Problem) -> Result<()> {
    let file = TunedTable::file_for(problem);
    let path = home.folder().join(file);
    // A file system without locks only risks an entry that another client writes at this very moment.
    let _turn = File::create(path.with_extension("lock")).inspect(|file| drop(fs4::FileExt::lock(file)));
    if TunedTable::is_newer(&path) {
        note(format!("{} is from a newer release, so it stays as it is.", path.display()));
        return Ok(());
    }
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
        // CLBlast's entry is for `bench`. The library passes over it.
        let winners = [Origin::BuiltIn, Origin::Clblast].into_iter().filter_map(|origin| {
            let Standing { config, tally } = record.winner(|config| config.origin() == origin)?;
            Some(TunedEntry::new(&device, problem, Config::clone(&config), problem.gflops(tally.time_ms.median)))
        });
        table.replace(&device, &problem, winners);
    }
    write_for_all(&path, &serde_json::to_vec_pretty(&table)?)
}
