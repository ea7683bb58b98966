//! Summaries for the site. Each reads the summary tables, or a window of the latest measurements.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{DeviceKind, Problem};
use serde::Serialize;
use sqlx::{FromRow, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{EntryFilter, Model, Result, Store};

#[derive(FromRow, Serialize, ToSchema)]
#[schema(as = Device)]
pub(crate) struct DeviceSummary {
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub model: Model,
    pub problems: i64,
    pub machines: i64,
    pub drivers: Vec<String>,
}

#[derive(FromRow, Serialize, ToSchema)]
pub(crate) struct Contributor {
    pub id: Uuid,
    pub name: Option<String>,
    pub trusted: bool,
    pub registered_at: DateTime<Utc>,
    pub models: i64,
    pub machines: i64,
    pub finals: i64,
}

/// How well one problem of a campaign is known.
#[derive(FromRow, Serialize, ToSchema)]
#[schema(as = Coverage)]
pub(crate) struct Covered {
    #[schema(value_type = Problem)]
    pub problem: Json<Problem>,
    pub models: i64,
    pub volunteers: i64,
    pub finals: i64,
}

#[derive(FromRow, Serialize, ToSchema)]
pub(crate) struct FailureCount {
    pub driver: String,
    pub failure: String,
    pub count: i64,
    /// The latest of them.
    pub example_id: Uuid,
}

impl Store {
    /// Only so many of the latest failures are counted, so a page's cost stays level.
    pub(crate) const FAILURES_COUNTED: i64 = 250;

    /// The models that have a final, by slug.
    pub(crate) async fn devices(
        &self,
        filter: &EntryFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<DeviceSummary>> {
        let sql = "SELECT d.*, known.* FROM device_models d, LATERAL (
                       SELECT count(DISTINCT problem_id) AS problems, count(DISTINCT (volunteer_id, machine)) AS machines,
                              array_agg(DISTINCT r.driver) AS drivers
                       FROM coverage k JOIN device_records r ON r.id = k.record_id WHERE k.model_id = d.id
                   ) known
                   WHERE known.problems > 0 AND d.slug > coalesce($1, '') AND d.id = coalesce($2, d.id) AND d.kind = coalesce($3, d.kind)
                     AND lower(d.vendor) = lower(coalesce($4, d.vendor)) AND strpos(lower(d.title), lower(coalesce($5, ''))) > 0
                   ORDER BY d.slug LIMIT $6";
        let query = sqlx::query_as(sql).bind(after).bind(filter.model).bind(filter.kind.map(DeviceKind::as_str));
        query.bind(&filter.vendor).bind(&filter.name).bind(i64::from(limit)).fetch_all(&self.pool).await
    }

    /// The models that have an entry, by name.
    pub(crate) async fn ranked_models(&self, limit: u32) -> Result<Vec<Model>> {
        let sql = "SELECT * FROM device_models d WHERE EXISTS (SELECT FROM standings WHERE model_id = d.id)
                   ORDER BY lower(title), slug LIMIT $1";
        sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(&self.pool).await
    }

    /// Those with the most finals first, going on after a number of finals and an id.
    pub(crate) async fn contributors(&self, after: Option<(i64, Uuid)>, limit: u32) -> Result<Vec<Contributor>> {
        let sql = "SELECT v.id, v.name, v.trusted, v.registered_at,
                          count(DISTINCT model_id) AS models, count(DISTINCT machine) AS machines, sum(finals) AS finals
                   FROM coverage k JOIN volunteers v ON v.id = k.volunteer_id GROUP BY v.id
                   HAVING $1::bigint IS NULL OR (sum(finals), v.id) < ($1, $2)
                   ORDER BY sum(finals) DESC, v.id DESC LIMIT $3";
        let (finals, id) = after.unzip();
        sqlx::query_as(sql).bind(finals).bind(id).bind(i64::from(limit)).fetch_all(&self.pool).await
    }

    /// In the campaign's own order.
    pub(crate) async fn coverage(&self, campaign: &str, offset: u32, limit: u32) -> Result<Vec<Covered>> {
        let sql = "SELECT p.problem, done.*
                   FROM campaigns c JOIN campaign_problems cp ON cp.campaign_id = c.id JOIN problems p ON p.id = cp.problem_id, LATERAL (
                       SELECT count(DISTINCT model_id) AS models, count(DISTINCT volunteer_id) AS volunteers,
                              coalesce(sum(finals), 0) AS finals
                       FROM coverage k WHERE k.problem_id = p.id AND (k.campaign_id = c.id OR c.name = 'default')
                   ) done
                   WHERE c.name = $1 AND cp.position > $2 ORDER BY cp.position LIMIT $3";
        sqlx::query_as(sql).bind(campaign).bind(i64::from(offset)).bind(i64::from(limit)).fetch_all(&self.pool).await
    }

    pub(crate) async fn failures(&self, model: i64) -> Result<Vec<FailureCount>> {
        let sql = "SELECT (SELECT driver FROM device_records WHERE id = record_id), status AS failure, count(*),
                          (array_agg(id ORDER BY position DESC))[1] AS example_id
                   FROM (SELECT id, position, status, record_id FROM counted_measurements
                         WHERE model_id = $1 AND median_ms IS NULL ORDER BY position DESC LIMIT $2) m
                   GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 100";
        sqlx::query_as(sql).bind(model).bind(Self::FAILURES_COUNTED).fetch_all(&self.pool).await
    }
}
