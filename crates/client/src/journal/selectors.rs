//! This computer's selectors and probes, which follow the journal's surveys.

use anyhow::Result;
use gemmcrowd_core::{
    DeviceRecord, ModelKey, Precision, Problem, Stack,
    observation::{Finding, FindingKind, Survey},
};
use gemmcrowd_engine::Tables;
use gemmcrowd_kernels::{
    Table,
    selector::{Fitted, Selector, Surveyed, fit},
};
use itertools::Itertools;
use uuid::Uuid;

use super::{Header, Label, read_runs, rewriting::Rewriting};
use crate::home::{Home, write_for_all};

pub(crate) struct SurveyRun {
    id: Uuid,
    device: DeviceRecord,
    pub problem: Problem,
    pub surveys: Vec<Survey>,
}

/// Those from the runs that `is_wanted`.
pub(crate) fn surveys_of(
    home: &Home,
    precision: Precision,
    is_wanted: impl Fn(&Header) -> bool,
) -> Result<Vec<SurveyRun>> {
    let mut runs = Vec::new();
    let is_survey = |label: &Label| (label.observes, label.problem.precision) == (Some(FindingKind::Survey), precision);
    read_runs(&home.journal(), is_survey, |run| {
        if is_wanted(&run.header) {
            let valid = run.observations.into_iter().filter(|observation| observation.validate().is_ok());
            let surveys =
                valid.filter_map(|it| if let Finding::Survey(survey) = it.finding { Some(survey) } else { None });
            let Header { id, device, problem, .. } = run.header;
            runs.push(SurveyRun { id, device, problem, surveys: surveys.collect() });
        }
        Ok(())
    })?;
    Ok(runs)
}

/// Fits one selector anew. Those of other devices and precisions stay.
pub(crate) fn update_selector(home: &Home, device: &DeviceRecord, precision: Precision) -> Result<Option<Selector>> {
    let Some(Fitted { selector, .. }) = fit_to_journal(home, device, precision)? else { return Ok(None) };
    rewrite(home, Some((device, precision)), |table| {
        table.insert(device, &selector);
        table.insert_probe(device);
    })?;
    Ok(Some(selector))
}

/// Gives the record's probe to this computer's programs.
pub(crate) fn keep_probe(home: &Home, device: &DeviceRecord) -> Result<()> {
    rewrite(home, None, |table| table.insert_probe(device))
}

/// A missing or damaged file is made afresh, but for the selector that `change` will insert.
fn rewrite(home: &Home, inserted: Option<(&DeviceRecord, Precision)>, change: impl FnOnce(&mut Table)) -> Result<()> {
    let path = home.selectors();
    let Some(_rewriting) = Rewriting::begin(&path, Table::FORMAT) else { return Ok(()) };
    let mut table = Tables::read_selectors(&path).or_else(|_| other_selectors(home, inserted))?;
    change(&mut table);
    write_for_all(&path, &serde_json::to_vec(&table)?)
}

/// All that the journal has surveys for.
fn other_selectors(home: &Home, except: Option<(&DeviceRecord, Precision)>) -> Result<Table> {
    let mut surveyed = Vec::new();
    let is_survey = |label: &Label| label.observes == Some(FindingKind::Survey);
    read_runs(&home.journal(), is_survey, |run| {
        surveyed.push((run.header.device, run.header.problem.precision));
        Ok(())
    })?;
    let except = except.map(|(device, precision)| (pool_of(device), precision));
    surveyed.retain(|(device, precision)| Some((pool_of(device), *precision)) != except);
    let mut table = Table::default();
    for (device, precision) in surveyed.iter().unique_by(|(device, precision)| (pool_of(device), *precision)) {
        if let Some(Fitted { selector, probed, .. }) = fit_to_journal(home, device, *precision)? {
            table.insert(device, &selector);
            table.insert_probe(&DeviceRecord { probed, ..device.clone() });
        }
    }
    Ok(table)
}

/// A selector outlives a driver's update, and serves every card of its model.
fn pool_of(device: &DeviceRecord) -> (ModelKey, Stack) {
    (device.model(), device.stack())
}

fn fit_to_journal(home: &Home, device: &DeviceRecord, precision: Precision) -> Result<Option<Fitted>> {
    let runs = surveys_of(home, precision, |header| pool_of(&header.device) == pool_of(device))?;
    let surveys = runs.iter().flat_map(|SurveyRun { id, device, problem, surveys }| {
        surveys.iter().map(|survey| Surveyed {
            volunteer: Uuid::nil(),
            survey_run: *id,
            device,
            problem: *problem,
            survey,
        })
    });
    Ok(fit(precision, &surveys.collect_vec(), 1))
}
