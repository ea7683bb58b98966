//! Keeping the selectors and the crowd tables current, in the background. Requests only read what this has stored.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::Result;
use gemmcrowd_core::Evidence;
use gemmcrowd_kernels::selector::{Surveyed, fit};
use tokio::time::{Instant, sleep, sleep_until};

use super::table_files::TableFiles;
use crate::store::{Stale, Store, StoredSurveys};

/// The most fits between two looks at what is out of date.
const FITS_AT_A_TIME: i64 = 256;
const SHORTEST_ROUND: Duration = Duration::from_millis(500);
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_secs(5);
/// Looking for work and writing the tables take at most this share of the time, however large the site grows.
const OVERHEAD_SHARE: f64 = 0.1;

pub(crate) async fn keep_current(store: Store, files: Arc<TableFiles>) -> Infallible {
    loop {
        if let Err(error) = round(&store, &files).await {
            tracing::warn!("the crowd table is not being updated: {error:#}");
            sleep(PAUSE_AFTER_AN_ERROR).await;
        }
    }
}

/// Publishes what has been fitted, and then fits until it is time to do that again.
async fn round(store: &Store, files: &TableFiles) -> Result<()> {
    let started = Instant::now();
    let all_stale = store.stale_selectors(FITS_AT_A_TIME).await?;
    files.update(store).await?;
    let end = started + SHORTEST_ROUND.max(started.elapsed().div_f64(OVERHEAD_SHARE));
    for stale in all_stale.into_iter().take_while(|_| Instant::now() < end) {
        refit(store, stale).await?;
    }
    sleep_until(end).await;
    Ok(())
}

async fn refit(store: &Store, stale: Stale) -> Result<()> {
    let (stored, precision) = (store.surveys_of(&stale.surveyors).await?, stale.wanted.precision);
    let fewest_volunteers = if stale.wanted.evidence == Evidence::Reproduced { store.quorum().await? } else { 1 };
    let fitting = tokio::task::spawn_blocking(move || {
        let surveys = stored.iter().flat_map(|StoredSurveys { volunteer, device, problem, surveys }| {
            surveys.iter().map(|(run, survey)| Surveyed {
                volunteer: *volunteer,
                survey_run: *run,
                device,
                problem: *problem,
                survey,
            })
        });
        fit(precision, &surveys.collect::<Vec<_>>(), fewest_volunteers)
    });
    // A fit that panics is stored as none, or it would be tried for ever.
    let fitted = fitting.await.inspect_err(|error| tracing::error!("a selector cannot be fitted: {error}"));
    Ok(store.keep_selector(&stale, fitted.ok().flatten()).await?)
}
