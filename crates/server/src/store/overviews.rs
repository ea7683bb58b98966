//! Summaries for the site. Each reads the summary tables, or a window of the latest measurements.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Problem, protocol::ANONYMOUS};
use serde::Serialize;
use sqlx::{AssertSqlSafe, FromRow, QueryBuilder, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    DeviceFilter, List, Model, Result, Span, Store, entries::by_problem, lists::Counted, volunteers::name_key,
};

#[derive(FromRow, Serialize, ToSchema)]
#[schema(as = Device)]
pub(crate) struct DeviceSummary {
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub model: Model,
    pub problems: i64,
    pub machines: i64,
    pub drivers: Vec<String>,
    pub stacks: Vec<String>,
    /// Files of other tools' results.
    pub imports: i64,
}

/// A problem that has entries.
#[derive(FromRow, Serialize, ToSchema)]
pub(crate) struct RankedProblem {
    #[sqlx(json)]
    pub problem: Problem,
    pub models: i64,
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
    /// Files of other tools' results.
    pub imports: i64,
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
    /// Those that are what the campaign asks for.
    pub answers: i64,
}

#[derive(FromRow, Serialize, ToSchema)]
pub(crate) struct FailureCount {
    pub stack: String,
    pub driver: String,
    pub failure: String,
    pub count: i64,
    /// The latest of them.
    pub example_id: Uuid,
}

impl Store {
    /// Only so many of the latest failures are counted, so a page's cost stays level.
    pub(crate) const FAILURES_COUNTED: i64 = 250;

    /// By slug. Those without a final are left out, unless all are wanted.
    pub(crate) async fn devices(
        &self,
        filter: &DeviceFilter,
        wants_all: bool,
        after: Option<&str>,
        span: Span,
    ) -> Result<List<DeviceSummary>> {
        let mut sql = QueryBuilder::new(
            "SELECT d.*, known.*, used.*,
                    (SELECT count(DISTINCT content_id) FROM counted_imports i
                     WHERE model_id = d.id AND EXISTS (SELECT FROM import_leaders WHERE import_id = i.id)) AS imports
             FROM (SELECT *, count(*) OVER () AS total FROM device_models d WHERE is_counted AND merged_into IS NULL AND slug > ",
        );
        sql.push_bind(after.unwrap_or_default());
        filter.restrict(&mut sql, "d.id");
        if !wants_all {
            sql.push(" AND EXISTS (SELECT FROM device_records WHERE model_id = d.id AND volunteers > 0)");
        }
        sql.push(" ORDER BY slug").push(span.as_sql()).push(
            ") d, LATERAL (
                 SELECT count(DISTINCT problem_id) AS problems, count(DISTINCT machine) AS machines FROM finals WHERE model_id = d.id
             ) known, LATERAL (
                 SELECT coalesce(array_agg(DISTINCT driver), '{}') AS drivers, coalesce(array_agg(DISTINCT stack), '{}') AS stacks
                 FROM device_records WHERE model_id = d.id AND volunteers > 0
             ) used ORDER BY slug",
        );
        sql.build_query_as::<Counted<_>>().fetch_all(&self.pool).await.map(List::from)
    }

    /// The models that have an entry, by name.
    pub(crate) async fn ranked_models(&self, limit: u32) -> Result<List<Model>> {
        let sql = "SELECT *, count(*) OVER () AS total FROM device_models d
                   WHERE EXISTS (SELECT FROM device_records WHERE model_id = d.id AND volunteers > 0) ORDER BY lower(title), slug LIMIT $1";
        sqlx::query_as::<_, Counted<_>>(sql).bind(i64::from(limit)).fetch_all(&self.pool).await.map(List::from)
    }

    /// Those with entries for the most models first.
    pub(crate) async fn ranked_problems(&self, span: Span) -> Result<List<RankedProblem>> {
        let sql = format!(
            "SELECT problem, ranked_models AS models, count(*) OVER () AS total FROM problems p WHERE ranked_models > 0
             ORDER BY ranked_models DESC, {} OFFSET $1 LIMIT $2",
            by_problem!()
        );
        let query = sqlx::query_as::<_, Counted<_>>(AssertSqlSafe(sql)).bind(i64::from(span.offset));
        query.bind(i64::from(span.limit)).fetch_all(&self.pool).await.map(List::from)
    }

    /// Those with a final or an import, the most finals first, going on after a number of finals and an id.
    /// Each of `words` must be in the name, or begin the id.
    pub(crate) async fn contributors(
        &self,
        words: &[String],
        after: Option<(i64, Uuid)>,
        span: Span,
    ) -> Result<List<Contributor>> {
        let sql = "WITH files AS (
                       SELECT volunteer_id, count(*) AS imports FROM counted_imports i
                       WHERE EXISTS (SELECT FROM import_leaders WHERE import_id = i.id) GROUP BY 1
                   ), given AS (
                       SELECT volunteer_id, coalesce(finals, 0) AS finals, coalesce(imports, 0) AS imports
                       FROM (SELECT volunteer_id, count(*) AS finals FROM finals GROUP BY 1) held FULL JOIN files USING (volunteer_id)
                   )
                   SELECT v.*, page.finals, page.imports, page.total, variety.* FROM (
                       SELECT *, count(*) OVER () AS total FROM given
                       WHERE ($1::bigint IS NULL OR (finals, volunteer_id) < ($1, $2)) AND (cardinality($5::text[]) = 0 OR EXISTS (
                           SELECT FROM volunteers, unnest($5, $6::text[]) AS typed (word, alike) WHERE id = volunteer_id
                           HAVING bool_and(starts_with(id::text, lower(word)) OR strpos(coalesce(name_key, $7), alike) > 0)
                       )) ORDER BY finals DESC, volunteer_id DESC OFFSET $3 LIMIT $4
                   ) page JOIN shown_volunteers v ON v.id = volunteer_id, LATERAL (
                       SELECT count(DISTINCT model_id) AS models, count(DISTINCT machine) AS machines FROM finals WHERE volunteer_id = v.id
                   ) variety ORDER BY finals DESC, id DESC";
        let (finals, id) = after.unzip();
        let query = sqlx::query_as::<_, Counted<_>>(sql).bind(finals).bind(id).bind(i64::from(span.offset));
        let query =
            query.bind(i64::from(span.limit)).bind(words).bind(Vec::from_iter(words.iter().map(|it| name_key(it))));
        query.bind(name_key(ANONYMOUS)).fetch_all(&self.pool).await.map(List::from)
    }

    /// Also one without a final, but nobody who is banned.
    pub(crate) async fn contributor(&self, id: Uuid) -> Result<Option<Contributor>> {
        let sql = "SELECT id, name, trusted, registered_at, models, machines, finals, imports FROM public.contributors WHERE id = $1 AND NOT banned";
        sqlx::query_as(sql).bind(id).fetch_optional(&self.pool).await
    }

    /// In the campaign's own order.
    pub(crate) async fn coverage(&self, campaign: &str, span: Span) -> Result<List<Covered>> {
        let sql = "SELECT p.problem, done.*, total FROM (
                 SELECT c.id, c.name, position, problem_id, count(*) OVER () AS total
                 FROM campaigns c JOIN campaign_problems ON campaign_id = c.id WHERE c.name = $1 ORDER BY position OFFSET $2 LIMIT $3
             ) c JOIN problems p ON p.id = c.problem_id, LATERAL (
                 SELECT count(DISTINCT model_id) AS models, count(DISTINCT volunteer_id) AS volunteers, count(*) AS finals,
                        count(*) FILTER (WHERE is_answer OR c.name = 'default') AS answers
                 FROM finals f WHERE f.problem_id = p.id AND (f.campaign_id = c.id OR c.name = 'default')
             ) done ORDER BY c.position";
        let query = sqlx::query_as::<_, Counted<_>>(sql).bind(campaign).bind(i64::from(span.offset));
        query.bind(i64::from(span.limit)).fetch_all(&self.pool).await.map(List::from)
    }

    pub(crate) async fn failures(&self, model: i64) -> Result<Vec<FailureCount>> {
        let sql = "SELECT stack, driver, status AS failure, count(*),
                          (array_agg(m.id ORDER BY position DESC))[1] AS example_id
                   FROM (SELECT id, position, status, record_id FROM counted_measurements
                         WHERE model_id = $1 AND median_ms IS NULL ORDER BY position DESC LIMIT $2) m
                   JOIN device_records r ON r.id = record_id GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3";
        sqlx::query_as(sql).bind(model).bind(Self::FAILURES_COUNTED).fetch_all(&self.pool).await
    }
}
