//! What the observations say, for each model. The views `observed_…` work it out, for SQL's readers too.

use gemmcrowd_core::{Config, Precision, Problem, observation::FindingKind, protocol::DeviceLink};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::{AssertSqlSafe, FromRow, types::Json};
use utoipa::ToSchema;

use super::{List, Model, Result, Span, Store, entries::by_problem, lists::Counted};

/// A row of one of the views.
pub(crate) trait Answer: DeserializeOwned + Send + Unpin + 'static {
    /// What it is made from.
    const KIND: FindingKind;
    /// The view as `o`, joined to its problem `p`.
    const ROWS: &str;
    /// What it has besides the view's columns and its device, as JSON.
    const NAMED: &str = "jsonb_build_object('problem', p.problem)";
    /// After the stack and the problem.
    const ORDER: &str;
}

const WITH_CONFIG: &str =
    "jsonb_build_object('problem', p.problem) || (SELECT config FROM configs WHERE id = config_id)";

/// Where something was observed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Place {
    pub device: DeviceLink,
    pub stack: String,
    /// The model has an entry for this problem and stack.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    pub has_entry: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct LibraryShare {
    #[serde(flatten)]
    pub place: Place,
    pub problem: Problem,
    pub library: gemmcrowd_core::observation::Peer,
    pub version: Option<String>,
    /// Our winner's speed over the library's.
    pub share: f64,
    pub share_low: f64,
    pub share_high: f64,
    pub library_gflops: f64,
    pub gflops: f64,
    pub volunteers: i64,
    /// A call takes under 10 µs, so the share mostly times the host.
    pub is_host_bound: bool,
}

impl Answer for LibraryShare {
    const KIND: FindingKind = FindingKind::Library;
    const ROWS: &str = "observed_libraries o JOIN problems p ON p.id = problem_id";
    const ORDER: &str = "library, version";
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct ProbedPeak {
    #[serde(flatten)]
    pub place: Place,
    pub precision: Precision,
    pub gflops: f64,
    pub gbs: f64,
    pub volunteers: i64,
}

impl Answer for ProbedPeak {
    const KIND: FindingKind = FindingKind::Peak;
    const ROWS: &str =
        "observed_peaks o, LATERAL (SELECT 0 AS id, jsonb_build_object('precision', o.precision) AS problem) p";
    const ORDER: &str = "gflops";
}

/// An entry against its device's peaks.
#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RoofPoint {
    #[serde(flatten)]
    pub place: Place,
    pub problem: Problem,
    pub family: String,
    pub gflops: f64,
    /// Operations for each byte.
    pub intensity: f64,
    pub peak_gflops: f64,
    pub peak_gbs: f64,
    pub share: f64,
    /// `memory` or `arithmetic`.
    pub bound: String,
    /// Why the share is above 1, if it is.
    pub note: Option<String>,
}

impl Answer for RoofPoint {
    const KIND: FindingKind = FindingKind::Peak;
    const ROWS: &str = "observed_rooflines o JOIN problems p ON p.id = problem_id";
    const ORDER: &str = "gflops";
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct TransferShare {
    #[serde(flatten)]
    pub place: Place,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    /// Its speed over that of the entry there, unless it failed for all or there is no entry.
    pub share: Option<f64>,
    pub volunteers: i64,
    pub failures: i64,
    pub failure: Option<String>,
    /// Of the failures, those that were wrong results.
    pub wrong_results: i64,
    /// The slugs of the models whose entry it is now.
    pub winner_of: Vec<String>,
}

impl Answer for TransferShare {
    const KIND: FindingKind = FindingKind::Transfer;
    const ROWS: &str = "observed_transfers o JOIN problems p ON p.id = problem_id";
    const NAMED: &str = WITH_CONFIG;
    const ORDER: &str = "share DESC NULLS LAST, config_id";
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct EnergyUse {
    #[serde(flatten)]
    pub place: Place,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    pub joules: f64,
    pub joules_low: f64,
    pub joules_high: f64,
    pub time_ms: f64,
    pub watts: f64,
    pub clock_mhz: Option<u32>,
    pub memory_clock_mhz: Option<u32>,
    pub celsius: Option<u32>,
    pub volunteers: i64,
}

impl Answer for EnergyUse {
    const KIND: FindingKind = FindingKind::Energy;
    const ROWS: &str = "observed_energy o JOIN problems p ON p.id = problem_id";
    const NAMED: &str = WITH_CONFIG;
    const ORDER: &str = "joules, config_id";
}

#[derive(FromRow)]
struct Row<T: DeserializeOwned> {
    answer: Json<T>,
}

impl Store {
    /// By stack and problem, or for one problem only.
    pub(crate) async fn findings<T: Answer>(
        &self,
        model: &Model,
        problem: Option<&Problem>,
        span: Span,
    ) -> Result<List<T>> {
        let sql = format!(
            "SELECT to_jsonb(o) || {} || jsonb_build_object('device', $2, 'has_entry', EXISTS (
                        SELECT FROM standings s WHERE (s.model_id, s.problem_id, s.stack) = ($1, p.id, o.stack)
                    )) AS answer, count(*) OVER () AS total
             FROM {} WHERE o.model_id = $1 AND p.problem = coalesce($3, p.problem) ORDER BY o.stack, {}, {} OFFSET $4 LIMIT $5",
            T::NAMED,
            T::ROWS,
            by_problem!(),
            T::ORDER
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(model.id).bind(Json(model.link())).bind(problem.map(Json));
        let query = query.bind(i64::from(span.offset)).bind(i64::from(span.limit));
        let rows: Vec<Counted<Row<T>>> = query.fetch_all(&self.pool).await?;
        Ok(List::from(rows).map(|row| row.answer.0))
    }

    /// The models with an observation of this kind, by slug from `first` on.
    pub(crate) async fn observed_models(&self, kind: FindingKind, first: &str, span: Span) -> Result<List<Model>> {
        let sql = "SELECT *, count(*) OVER () AS total FROM device_models d
                   WHERE is_counted AND slug >= $2 AND EXISTS (SELECT FROM supported_observations WHERE model_id = d.id AND kind = $1 OFFSET 0)
                   ORDER BY slug LIMIT $3";
        let query = sqlx::query_as::<_, Counted<_>>(sql).bind(kind.as_str()).bind(first).bind(i64::from(span.limit));
        query.fetch_all(&self.pool).await.map(List::from)
    }

    /// Whether a model has an observation of this kind.
    pub(crate) async fn has_observed(&self, model: i64, kind: FindingKind) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM counted_observations WHERE model_id = $1 AND kind = $2)";
        sqlx::query_scalar(sql).bind(model).bind(kind.as_str()).fetch_one(&self.pool).await
    }

    /// The problems for which these models have tried others' winners, those of the most models first.
    pub(crate) async fn transferred_problems(&self, models: &[i64]) -> Result<Vec<Problem>> {
        let sql = concat!(
            "SELECT problem FROM (SELECT problem_id, count(DISTINCT (model_id, stack)) AS models FROM counted_observations
                                  WHERE kind = 'transfer' AND model_id = ANY($1) GROUP BY 1) tried
             JOIN problems p ON p.id = problem_id ORDER BY models DESC, ",
            by_problem!()
        );
        let problems: Vec<Json<Problem>> = sqlx::query_scalar(sql).bind(models).fetch_all(&self.pool).await?;
        Ok(problems.into_iter().map(|problem| problem.0).collect())
    }
}
