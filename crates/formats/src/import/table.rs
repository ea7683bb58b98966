//! The tables of CLBlast's client as imports.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Invalid,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
};

use super::{Given, Reading, facts::Facts};
use crate::clblast_table::{self, Entry, Lacking, Table};

pub(super) fn read(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let (tables, others): (Vec<_>, Vec<_>) = clblast_table::find(text).into_iter().partition(Table::is_gemm);
    if tables.is_empty() {
        let reason = match others[..] {
            [] => "not a CLBlast table, a CLBlast tuner's file or a Kernel Tuner cache",
            _ => "CLBlast's table of another routine than GEMM",
        };
        return Ok(Reading::Skipped(reason.into()));
    }
    // Each doubt is told once, with the first line that raises it.
    let mut doubts = BTreeMap::new();
    doubts.extend(others.first().map(|table| ("a table of another routine than GEMM is left out", table.line)));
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
        let rows = table.entries(Lacking { precision, k, trans: given.trans })?;
        for (doubt, line) in doubts_of(table, given, rows.contradiction) {
            doubts.entry(doubt).or_insert(line);
        }
        let import = imports.entry(device.name.clone()).or_insert_with(|| Import {
            tool: Tool::ClblastClient,
            statistic: Statistic::Minimum,
            scope: Scope::Routine,
            device,
            results: Vec::new(),
        });
        for Entry { problem, library, time_ms } in rows.entries {
            facts.k(Some(problem.k));
            facts.trans(Some(problem.trans));
            import.results.push(Imported { problem, library: library.to_lowercase(), config: [].into(), time_ms });
        }
    }
    let warnings = doubts.into_iter().map(|(doubt, line)| format!("line {line}: {doubt}")).collect();
    facts.conclude(imports.into_values().collect(), warnings)
}

fn doubts_of(table: &Table, given: &Given, contradiction: Option<u64>) -> impl Iterator<Item = (&'static str, u64)> {
    let header_if = |holds: bool| holds.then_some(table.line);
    let has_transposes = given.trans.is_some() || table.states("transa") && table.states("transb");
    [
        ("a rate does not follow from its time, which is used: is the precision right?", contradiction),
        ("the table gives no layout, so the client's default, row-major, is taken", header_if(!table.states("layout"))),
        (
            "the table lacks a transpose, so the client's default, none, is taken: --trans gives another",
            header_if(!has_transposes),
        ),
        ("`bench` wrote this table, so its times are medians, not minima", header_if(table.device_name().is_some())),
    ]
    .into_iter()
    .filter_map(|(doubt, line)| Some((doubt, line?)))
}
