//! Fitting the crowd's selectors. Each is fitted when someone asks, and kept until what it was fitted to changes.

use gemmcrowd_core::{DeviceKind, DeviceRecord, Evidence, Precision, observation::Finding};
use gemmcrowd_kernels::{
    TableModel, TableSelector,
    selector::{Selector, Surveyed, fit},
};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::store::{Model, Result, Span, Store, StoredSurvey, Wanted};

pub(crate) async fn selector(store: &Store, wanted: Wanted) -> Result<Option<Selector>> {
    let surveyors = store.surveyors(wanted).await?;
    if surveyors.is_empty() {
        return Ok(None);
    }
    let records = store.records_of(Some(wanted.model), Span::ALL).await?.rows;
    let Some(device) = records.into_iter().map(|used| used.record).find(|it| it.stack() == wanted.stack) else {
        return Ok(None);
    };
    let fewest_volunteers = if wanted.evidence == Evidence::Reproduced { store.quorum().await? } else { 1 };
    let input = (env!("CARGO_PKG_VERSION"), &device, fewest_volunteers, &surveyors);
    let fitted_to = Sha256::digest(serde_json::to_vec(&input).expect("it is plain data"));
    if let Some(kept) = store.kept_selector(wanted, &fitted_to).await? {
        return Ok(kept);
    }
    // Fits take turns, and whoever waited may find theirs done.
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await.expect("it is never closed");
    if let Some(kept) = store.kept_selector(wanted, &fitted_to).await? {
        return Ok(kept);
    }
    let surveys = store.surveys_of(&surveyors).await?;
    let fit = move || (fit_to(&device, wanted.precision, &surveys, fewest_volunteers), turn);
    let (selector, _turn) = tokio::task::spawn_blocking(fit).await.expect("a fit does not panic");
    store.keep_selector(wanted, &fitted_to, selector.as_ref()).await.map(|()| selector)
}

/// The next model of the crowd table after the one with this id, and its own id.
pub(crate) async fn table_model(store: &Store, after: i64, evidence: Evidence) -> Result<Option<(i64, TableModel)>> {
    let merged = store.next_merged_models(after).await?;
    let Some(model) = merged.first() else { return Ok(None) };
    let mut selectors = Vec::new();
    for (stack, precision) in store.surveyed(model.id).await? {
        let fitted = selector(store, Wanted { model: model.id, stack, precision, evidence }).await?;
        selectors.extend(fitted.map(|selector| TableSelector::new(stack, evidence, &selector)));
    }
    let (keys, aliases) = (merged.iter().map(Model::key).collect(), store.aliases(&merged).await?);
    let kind = model.kind.parse().ok().map(|kind: DeviceKind| kind.to_string());
    Ok(Some((model.id, TableModel { name: model.title.clone(), kind, keys, aliases, selectors })))
}

fn fit_to(
    device: &DeviceRecord,
    precision: Precision,
    stored: &[StoredSurvey],
    fewest_volunteers: usize,
) -> Option<Selector> {
    let mut surveys = Vec::new();
    for StoredSurvey { volunteer_id, run, problem, finding } in stored {
        if let Finding::Survey(survey) = finding {
            surveys.push(Surveyed { volunteer: *volunteer_id, survey_run: *run, problem: *problem, survey });
        }
    }
    fit(device, precision, &surveys, fewest_volunteers)
}
