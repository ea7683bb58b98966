//! The tables of CLBlast's client, and those that `bench` writes like them, as imports.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Invalid,
    import::{Import, Imported, Scope, Statistic, Tool},
};

use super::{Given, Reading, facts::Facts};
use crate::clblast_table::{self, Fallbacks, LibraryTime, Table};

pub(super) fn read(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let (tables, others): (Vec<_>, Vec<_>) = clblast_table::find(text).into_iter().partition(Table::is_gemm);
    if tables.is_empty() {
        let reason = match others[..] {
            [] => "not a table, a tuner's file or the database of CLBlast, a Kernel Tuner cache or T4 results",
            _ => "CLBlast's table of another routine than GEMM",
        };
        return Ok(Reading::Skipped(reason.into()));
    }
    let mut warnings = Warnings::default();
    if let Some(other) = others.first() {
        warnings.add(other.line, "a table of another routine than GEMM is left out");
    }
    let mut facts = Facts::new(given);
    let mut imports = BTreeMap::new();
    for table in &tables {
        let device = facts.device(table.device());
        let precision = facts.precision(table.precision()?);
        let k = if table.has_column("k") { None } else { facts.k(None) };
        let (Some(device), Some(precision)) = (device, precision) else { continue };
        if k.is_none() && !table.has_column("k") {
            continue;
        }
        let found = table.read(Fallbacks { precision, k, trans: given.trans })?;
        if let Some(line) = found.contradiction {
            warnings.add(line, "a rate does not follow from its time, which is used: is the precision right?");
        }
        warnings.add_for_header(table, given);
        let (tool, statistic) = if table.is_ours() {
            (Tool::Gemmcrowd, Statistic::Median)
        } else {
            (Tool::ClblastClient, Statistic::Minimum)
        };
        let import = imports.entry((device.clone(), tool)).or_insert_with(|| Import {
            tool,
            statistic,
            scope: Scope::Routine,
            device,
            results: Vec::new(),
        });
        for LibraryTime { problem, library, time_ms } in found.times {
            facts.compare(&problem);
            import.results.push(Imported { problem, library: library.to_lowercase(), config: [].into(), time_ms });
        }
    }
    facts.conclude(imports.into_values().collect(), warnings.into_sentences())
}

/// Each warning is given once, with the first line that raises it.
#[derive(Default)]
struct Warnings {
    first_lines: BTreeMap<&'static str, u64>,
}

impl Warnings {
    fn add(&mut self, line: u64, warning: &'static str) {
        self.first_lines.entry(warning).or_insert(line);
    }

    fn add_for_header(&mut self, table: &Table, given: &Given) {
        let mut warn = |warning| self.add(table.line, warning);
        if !table.states("layout") {
            warn("the table gives no layout, so the client's default, row-major, is taken");
        }
        let states_transposes = table.states("transa") && table.states("transb");
        if !states_transposes && given.trans.is_none() {
            warn("the table lacks a transpose, so the client's default, none, is taken: --trans gives another");
        }
    }

    fn into_sentences(self) -> Vec<String> {
        self.first_lines.into_iter().map(|(warning, line)| format!("line {line}: {warning}")).collect()
    }
}
