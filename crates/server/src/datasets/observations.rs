//! Single observations.

use super::{
    columns::{Column, DEVICE, PROBLEM, STACK},
    dataset::{Dataset, with_cursors},
    error::Result,
    query::Query,
};
use crate::store::{ObservationFilter, PublishedObservation, Span, Store};

pub(crate) struct Observations(pub ObservationFilter);

impl Dataset for Observations {
    const NAME: &str = "observations";
    const ABOUT: &str = "What volunteers measured besides candidates, the latest to arrive first. None of it votes";
    const FILTERS: &[&[&str]] = &[&["device", "kind", "problem", "contributor"]];
    const COLUMNS: &[&[Column]] = &[
        &[("id", "/id", "By which the admin can withdraw it"), ("kind", "/finding/kind", "What was observed")],
        DEVICE,
        STACK,
        &[("driver", "/driver", "The driver's version"), ("contributor", "/contributor", "The volunteer's id")],
        PROBLEM,
        &[("finding", "/finding", "As a JSON object"), ("measured_at", "/measured_at", "When it was observed")],
    ];

    type Row = PublishedObservation;
    type Cursor = i64;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self(ObservationFilter {
            model: query.model("device", store).await?.map(|model| model.id),
            kind: query.get("kind")?,
            problem: query.problem_if_named()?,
            contributor: query.get("contributor")?,
            before: None,
        }))
    }

    async fn rows(&self, store: &Store, after: Option<i64>, limit: u32) -> Result<Vec<(PublishedObservation, i64)>> {
        let filter = ObservationFilter { before: after, ..self.0.clone() };
        Ok(with_cursors(store.observations(&filter, Span::first(limit)).await?.rows, |row| row.position))
    }
}
