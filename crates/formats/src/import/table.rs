//! The tables of CLBlast's client as imports.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Invalid,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
};

use super::{Given, Reading, facts::Facts};
use crate::clblast_table::{self, Fallbacks, LibraryTime, Table};

pub(super) fn read(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let (tables, others): (Vec<_>, Vec<_>) = clblast_table::find(text).into_iter().partition(Table::is_gemm);
    if tables.is_empty() {
        let reason = match others[..] {
            [] => "not a CLBlast table, a CLBlast tuner's file or a Kernel Tuner cache",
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
        let name = table.device_name().unwrap_or_default().into();
        let device = facts.device(ImportedDevice { name, ..ImportedDevice::default() });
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
        let import = imports.entry(device.name.clone()).or_insert_with(|| Import {
            tool: Tool::ClblastClient,
            statistic: Statistic::Minimum,
            scope: Scope::Routine,
            device,
            results: Vec::new(),
        });
        for LibraryTime { problem, library, time_ms } in found.times {
            // These warn of a flag that the row overrules.
            facts.k(Some(problem.k));
            facts.trans(Some(problem.trans));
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
        if table.device_name().is_some() {
            warn("`bench` wrote this table, so its times are medians, not minima");
        }
    }

    fn into_sentences(self) -> Vec<String> {
        self.first_lines.into_iter().map(|(warning, line)| format!("line {line}: {warning}")).collect()
    }
}
