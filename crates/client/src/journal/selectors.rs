//! This computer's selectors, which follow the journal's surveys.

use anyhow::Result;
use gemmcrowd_core::{
    DeviceRecord, ModelKey, Precision, Stack,
    observation::FindingKind,
    observation::{Finding, Observation},
};
use gemmcrowd_engine::Tables;
use gemmcrowd_kernels::{
    Table,
    selector::{Selector, Surveyed, fit},
};
use itertools::Itertools;
use uuid::Uuid;

use super::{Header, Label, read_runs, rewriting::Rewriting};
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
    let is_survey = |label: &Label| (label.observes, label.problem.precision) == (Some(FindingKind::Survey), precision);
    read_runs(&home.journal(), is_survey, |run| {
        if is_wanted(&run.header) {
            surveys.extend(run.observations.into_iter().filter(|observation| observation.validate().is_ok()));
        }
        Ok(())
    })?;
    Ok(surveys)
}

/// Fits one selector anew. Those of other devices and precisions stay. A missing or damaged file is made afresh.
pub(crate) fn update_selector(home: &Home, device: &Device, precision: Precision) -> Result<Option<Selector>> {
    let Some(selector) = fit_to_journal(home, &device.record, precision)? else { return Ok(None) };
    let path = home.selectors();
    let Some(_rewriting) = Rewriting::begin(&path, Table::FORMAT) else { return Ok(Some(selector)) };
    let mut table = Tables::read_selectors(&path).or_else(|_| other_selectors(home, &device.record, precision))?;
    table.insert(&device.record, &selector);
    write_for_all(&path, &serde_json::to_vec(&table)?).map(|()| Some(selector))
}

/// All that the journal has surveys for, but the one for this device and precision.
fn other_selectors(home: &Home, device: &DeviceRecord, precision: Precision) -> Result<Table> {
    let mut surveyed = Vec::new();
    let is_survey = |label: &Label| label.observes == Some(FindingKind::Survey);
    read_runs(&home.journal(), is_survey, |run| {
        surveyed.push((run.header.device, run.header.problem.precision));
        Ok(())
    })?;
    let fitted = (pool_of(device), precision);
    surveyed.retain(|(device, precision)| (pool_of(device), *precision) != fitted);
    let mut table = Table::default();
    for (device, precision) in surveyed.iter().unique_by(|(device, precision)| (pool_of(device), *precision)) {
        if let Some(selector) = fit_to_journal(home, device, *precision)? {
            table.insert(device, &selector);
        }
    }
    Ok(table)
}

/// A selector outlives a driver's update, and serves every card of its model.
fn pool_of(device: &DeviceRecord) -> (ModelKey, Stack) {
    (device.model(), device.stack())
}

fn fit_to_journal(home: &Home, device: &DeviceRecord, precision: Precision) -> Result<Option<Selector>> {
    let observations = surveys_of(home, precision, |header| pool_of(&header.device) == pool_of(device))?;
    let mut surveys = Vec::new();
    for Observation { run, problem, finding, .. } in &observations {
        if let Finding::Survey(survey) = finding {
            surveys.push(Surveyed { volunteer: Uuid::nil(), survey_run: *run, problem: *problem, survey });
        }
    }
    Ok(fit(device, precision, &surveys, 1))
}
