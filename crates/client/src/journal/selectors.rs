//! This computer's selectors, which follow the journal's surveys.

use std::fs::File;

use anyhow::Result;
use gemmcrowd_core::{
    Kind, Precision,
    observation::{Finding, Observation},
};
use gemmcrowd_gemm::internal::Tables;
use gemmcrowd_kernels::selector::{Selector, Surveyed, fit};
use uuid::Uuid;

use super::{Label, read_runs};
use crate::{
    device::Device,
    home::{Home, write_for_all},
};

/// Those of this machine and driver.
pub(crate) fn surveys_of(home: &Home, device: &Device, precision: Precision) -> Result<Vec<Observation>> {
    let (identity, mut surveys) = (device.identity(), Vec::new());
    let is_wanted = |label: &Label| {
        (&label.identity, label.observes, label.problem.precision) == (&identity, Some(Kind::Survey), precision)
    };
    read_runs(&home.journal(), is_wanted, |run| {
        surveys.extend(run.observations.into_iter().filter(|observation| observation.validate().is_ok()));
        Ok(())
    })?;
    Ok(surveys)
}

/// Fits one selector anew. Those of other devices and precisions stay, unless the file is damaged.
pub(crate) fn update_selector(home: &Home, device: &Device, precision: Precision) -> Result<Option<Selector>> {
    let observations = surveys_of(home, device, precision)?;
    let mut surveys = Vec::new();
    for Observation { run, problem, finding, .. } in &observations {
        if let Finding::Survey(survey) = finding {
            surveys.push(Surveyed { volunteer: Uuid::nil(), sitting: *run, problem: *problem, survey });
        }
    }
    let Some(selector) = fit(&device.record, precision, &surveys, 1) else { return Ok(None) };

    let path = home.selectors();
    let _turn = File::create(path.with_extension("lock")).inspect(|file| drop(fs4::FileExt::lock(file)));
    let mut table = Tables::read_selectors(&path).unwrap_or_default();
    table.insert(&device.record, &selector);
    write_for_all(&path, &serde_json::to_vec(&table)?).map(|()| Some(selector))
}
