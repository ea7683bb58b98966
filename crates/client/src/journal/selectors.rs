//! This computer's selectors, which follow the journal's surveys.

use anyhow::Result;
use gemmcrowd_core::{
    Kind, Precision,
    observation::{Finding, Observation},
};
use gemmcrowd_gemm::internal::Tables;
use gemmcrowd_kernels::{
    Table,
    selector::{Selector, Surveyed, fit},
};
use uuid::Uuid;

use super::{Header, Label, read_runs, rewriting::Turn};
use crate::{
    device::Device,
    home::{Home, write_for_all},
};

/// Those from the runs that `is_wanted`.
pub(crate) fn surveys_of(
    home: &Home,
    precision: Precision,
    is_wanted: impl Fn(&Header) -> bool,
) -> Result<Vec<Observation>> {
    let mut surveys = Vec::new();
    let is_survey = |label: &Label| (label.observes, label.problem.precision) == (Some(Kind::Survey), precision);
    read_runs(&home.journal(), is_survey, |run| {
        if is_wanted(&run.header) {
            surveys.extend(run.observations.into_iter().filter(|observation| observation.validate().is_ok()));
        }
        Ok(())
    })?;
    Ok(surveys)
}

/// Fits one selector anew. Those of other devices and precisions stay, unless the file is damaged.
pub(crate) fn update_selector(home: &Home, device: &Device, precision: Precision) -> Result<Option<Selector>> {
    // A selector outlives a driver's update, and serves every card of its model.
    let is_alike = |Header { device: theirs, .. }: &Header| {
        (theirs.model(), theirs.stack()) == (device.record.model(), device.record.stack())
    };
    let observations = surveys_of(home, precision, is_alike)?;
    let mut surveys = Vec::new();
    for Observation { run, problem, finding, .. } in &observations {
        if let Finding::Survey(survey) = finding {
            surveys.push(Surveyed { volunteer: Uuid::nil(), sitting: *run, problem: *problem, survey });
        }
    }
    let Some(selector) = fit(&device.record, precision, &surveys, 1) else { return Ok(None) };

    let path = home.selectors();
    let Some(_turn) = Turn::to_rewrite(&path, Table::FORMAT) else { return Ok(Some(selector)) };
    let mut table = Tables::read_selectors(&path).unwrap_or_default();
    table.insert(&device.record, &selector);
    write_for_all(&path, &serde_json::to_vec(&table)?).map(|()| Some(selector))
}
