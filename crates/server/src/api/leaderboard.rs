use axum::{Json, extract::State};
use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, Evidence, Problem, protocol::DeviceLink, statistics::Timing};
use serde::Serialize;
use uuid::Uuid;

use crate::{
    app::App,
    error::{Error, Result},
    query::Query,
    ranking::Standing,
    store::{Entry, EntryFilter, Order},
};

const USUAL_LIMIT: u32 = 100;
const MOST: u32 = 1_000;

#[derive(Serialize)]
pub(super) struct Leaderboard {
    entries: Vec<Listed>,
    next_cursor: Option<String>,
}

#[derive(Serialize)]
struct Listed {
    device: DeviceLink,
    problem: Problem,
    #[serde(flatten)]
    best: Figures,
    ties: Vec<Figures>,
    unconfirmed: Vec<Figures>,
}

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    config: Config,
    #[serde(flatten)]
    timing: Timing,
    gain: f64,
    evidence: Evidence,
    volunteers: usize,
    machines: usize,
    result_id: Uuid,
    measured_at: DateTime<Utc>,
}

impl From<&Entry> for Listed {
    fn from(entry: &Entry) -> Self {
        let figures = |standing: &Standing| Figures {
            config: standing.config.clone(),
            timing: entry.timing(standing),
            gain: standing.gain,
            evidence: standing.evidence,
            volunteers: standing.volunteers,
            machines: standing.machines,
            result_id: standing.result,
            measured_at: standing.measured_at,
        };
        Self {
            device: entry.model.link(),
            problem: entry.problem,
            best: figures(&entry.standing),
            ties: entry.ties.iter().map(figures).collect(),
            unconfirmed: entry.claims.iter().map(figures).collect(),
        }
    }
}

/// The fastest first.
pub(super) async fn list(State(App { store, .. }): State<App>, query: Query) -> Result<Json<Leaderboard>> {
    let limit = query.get("limit")?.unwrap_or(USUAL_LIMIT);
    if !(1..=MOST).contains(&limit) {
        return Err(Error::bad_request(format!("limit={limit}: choose from 1 to {MOST}")));
    }
    let model = match query.get::<String>("device")? {
        Some(slug) => Some(
            store
                .public_model(&slug)
                .await?
                .ok_or_else(|| Error::not_found(format!("device={slug}: there is no such device")))?
                .id,
        ),
        None => None,
    };
    let filter = EntryFilter { model, order: Order::Speed, ..query.entry_filter()? };
    let mut entries = store.entries(&filter, query.get("cursor")?, 0, limit + 1).await?;
    let has_more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let next_cursor = entries.last().filter(|_| has_more).map(|last| last.cursor().to_string());
    Ok(Json(Leaderboard { entries: entries.iter().map(Listed::from).collect(), next_cursor }))
}
