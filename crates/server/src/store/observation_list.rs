//! Reading single observations.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Problem,
    observation::{Finding, FindingKind},
    protocol::DeviceLink,
};
use serde::Serialize;
use sqlx::{FromRow, Postgres, QueryBuilder, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{List, Result, Span, Store};

#[derive(FromRow, Serialize, ToSchema)]
pub(crate) struct PublishedObservation {
    pub id: Uuid,
    #[sqlx(json)]
    pub device: DeviceLink,
    pub stack: String,
    pub driver: String,
    pub contributor: Uuid,
    /// Of a survey only the precision and the transposes count, and of a peak only the precision.
    #[sqlx(json)]
    pub problem: Problem,
    #[sqlx(json)]
    pub finding: Finding,
    pub measured_at: DateTime<Utc>,
    #[serde(skip)]
    pub volunteer_name: Option<String>,
    #[serde(skip)]
    pub position: i64,
}

#[derive(Clone)]
pub(crate) struct ObservationFilter {
    pub model: Option<i64>,
    pub kind: Option<FindingKind>,
    pub problem: Option<Problem>,
    pub contributor: Option<Uuid>,
    /// The position of the observation before the first.
    pub before: Option<i64>,
}

impl ObservationFilter {
    fn push_rows(&self, sql: &mut QueryBuilder<Postgres>) {
        sql.push(" FROM supported_observations WHERE model_id IN (SELECT id FROM device_models WHERE is_counted)");
        if let Some(model) = self.model {
            sql.push(" AND model_id = ").push_bind(model);
        }
        if let Some(kind) = self.kind {
            sql.push(" AND kind = ").push_bind(kind.as_str());
        }
        if let Some(problem) = self.problem {
            sql.push(" AND problem_id = (SELECT id FROM problems WHERE problem = ").push_bind(Json(problem)).push(")");
        }
        if let Some(volunteer) = self.contributor {
            sql.push(" AND volunteer_id = ").push_bind(volunteer);
        }
        if let Some(position) = self.before {
            sql.push(" AND position < ").push_bind(position);
        }
    }
}

impl Store {
    /// The latest to arrive first.
    pub(crate) async fn observations(
        &self,
        filter: &ObservationFilter,
        span: Span,
    ) -> Result<List<PublishedObservation>> {
        let mut sql = QueryBuilder::new(
            "SELECT o.id, json_build_object('name', d.title, 'slug', d.slug) AS device, o.stack, r.driver, volunteer_id AS contributor,
                    p.problem, finding, measured_at, position, (SELECT name FROM shown_volunteers WHERE id = volunteer_id) AS volunteer_name
             FROM (SELECT *",
        );
        filter.push_rows(&mut sql);
        sql.push(" ORDER BY position DESC").push(span.as_sql()).push(
            ") o JOIN device_models d ON d.id = o.model_id JOIN device_records r ON r.id = record_id
             JOIN problems p ON p.id = problem_id ORDER BY position DESC",
        );
        let rows = sql.build_query_as().persistent(false).fetch_all(&self.pool).await?;
        span.counted_ahead(&self.pool, rows, |sql| filter.push_rows(sql)).await
    }
}
