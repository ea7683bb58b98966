//! Other tools' results, which are shown and serve as hints.

use std::{collections::HashSet, sync::Arc};

use gemmcrowd_core::{
    Config, Precision, Problem,
    import::{Import, Imported, Scope, Statistic, Tool},
    protocol::DeviceLink,
};
use gemmcrowd_kernels::imported_config;
use serde::Serialize;
use serde_json::json;
use sqlx::{FromRow, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Result, Store, devices, parsed};

/// Hints come from the fastest few of the latest imports, so their cost stays level.
const HINTED_IMPORTS: i64 = 6;
const HINTS_EACH: i64 = 48;
const SHOWN: i64 = 100;

#[derive(Serialize, ToSchema)]
#[schema(as = ImportedResult)]
pub(crate) struct PublishedImport {
    pub id: Uuid,
    /// Shared by the results of one file.
    pub import_id: Uuid,
    pub device: DeviceLink,
    pub contributor: Uuid,
    pub tool: Tool,
    pub statistic: Statistic,
    pub scope: Scope,
    #[serde(flatten)]
    pub result: Imported,
    pub gflops: f64,
    pub gbs: f64,
    #[serde(skip)]
    pub position: i64,
}

#[derive(FromRow)]
struct Row {
    id: Uuid,
    position: i64,
    public_id: Uuid,
    title: String,
    slug: String,
    volunteer_id: Uuid,
    tool: String,
    statistic: String,
    scope: String,
    problem: Json<Problem>,
    library: String,
    parameters: Json<std::collections::BTreeMap<String, u32>>,
    time_ms: f64,
}

impl TryFrom<Row> for PublishedImport {
    type Error = sqlx::Error;

    fn try_from(row: Row) -> Result<Self> {
        let (problem, time_ms) = (row.problem.0, row.time_ms);
        Ok(Self {
            id: row.id,
            import_id: row.public_id,
            device: DeviceLink { name: row.title, slug: row.slug },
            contributor: row.volunteer_id,
            tool: parsed(&row.tool)?,
            statistic: parsed(&row.statistic)?,
            scope: parsed(&row.scope)?,
            result: Imported { problem, library: row.library, config: row.parameters.0, time_ms },
            gflops: problem.gflops(time_ms),
            gbs: problem.gbs(time_ms),
            position: row.position,
        })
    }
}

macro_rules! select_imported {
    ($rest:literal) => {
        concat!(
            "SELECT r.id, r.position, i.public_id, d.title, d.slug, i.volunteer_id, i.tool, i.statistic, i.scope,
                    p.problem, r.library, r.parameters, r.time_ms
             FROM imported_results r JOIN counted_imports i ON i.id = r.import_id
             JOIN device_models d ON d.id = i.model_id JOIN problems p ON p.id = r.problem_id ",
            $rest
        )
    };
}

impl Store {
    /// Stores those of `accepted` that are new, all or none. Returns the device's model and the new ids.
    pub(crate) async fn store_import(
        &self,
        volunteer: Uuid,
        id: Uuid,
        import: &Import,
        accepted: &[&Imported],
    ) -> Result<(i64, HashSet<Uuid>)> {
        let problems =
            Self::problem_ids(&mut *self.pool.acquire().await?, accepted.iter().map(|result| result.problem).collect())
                .await?;
        let row = |result: &&Imported| {
            json!({
                "id": import.id_of(result),
                "problem_id": problems[&result.problem],
                "library": result.library,
                "parameters": result.config,
                "is_hint": imported_config(result).is_some(),
                "time_ms": result.time_ms,
            })
        };
        let rows: Vec<_> = accepted.iter().map(row).collect();

        let mut transaction = self.begin_unmoderated().await?;
        let model = devices::admit_imported(&mut transaction, &import.device).await?;
        let sql = "INSERT INTO imports (volunteer_id, content_id, model_id, device, tool, statistic, scope)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)
                   -- The update only locks the row, so that the parts of one file take turns.
                   ON CONFLICT (volunteer_id, content_id) DO UPDATE SET tool = imports.tool RETURNING id, model_id";
        let (import_id, model): (i64, i64) = sqlx::query_as(sql)
            .bind(volunteer)
            .bind(id)
            .bind(model)
            .bind(Json(&import.device))
            .bind(import.tool.as_str())
            .bind(import.statistic.as_str())
            .bind(import.scope.as_str())
            .fetch_one(&mut *transaction)
            .await?;
        let sql = "WITH stored AS (
                       INSERT INTO imported_results (id, import_id, problem_id, library, parameters, is_hint, time_ms)
                       SELECT DISTINCT ON (id) id, $2, problem_id, library, parameters, is_hint, time_ms
                       FROM jsonb_to_recordset($1)
                            AS n (id uuid, problem_id bigint, library text, parameters jsonb, is_hint boolean, time_ms float8)
                       -- A banned volunteer's copy must not keep an honest one out.
                       ORDER BY id ON CONFLICT (id) DO UPDATE SET import_id = excluded.import_id
                       WHERE (SELECT banned FROM imports i JOIN volunteers v ON v.id = i.volunteer_id
                              WHERE i.id = imported_results.import_id)
                       RETURNING *
                   ), led AS (
                       INSERT INTO import_leaders AS l
                       SELECT DISTINCT ON (problem_id, library) import_id, problem_id, library, id, time_ms
                       FROM stored ORDER BY problem_id, library, time_ms
                       ON CONFLICT (import_id, problem_id, library) DO UPDATE SET result_id = excluded.result_id, time_ms = excluded.time_ms
                       WHERE excluded.time_ms < l.time_ms
                   )
                   SELECT id FROM stored";
        let stored: Vec<Uuid> =
            sqlx::query_scalar(sql).bind(Json(rows)).bind(import_id).fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok((model, stored.into_iter().collect()))
    }

    /// The latest to arrive first.
    pub(crate) async fn imported(
        &self,
        model: Option<i64>,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<PublishedImport>> {
        let sql = select_imported!(
            "WHERE ($1::bigint IS NULL OR i.model_id = $1) AND r.position < coalesce($2, 9223372036854775807)
             ORDER BY r.position DESC LIMIT $3"
        );
        let rows: Vec<Row> = sqlx::query_as(sql)
            .persistent(false)
            .bind(model)
            .bind(before)
            .bind(i64::from(limit))
            .fetch_all(&self.pool)
            .await?;
        rows.into_iter().map(TryInto::try_into).collect()
    }

    /// Each file's best for a problem and a library, from the latest files.
    pub(crate) async fn import_leaders(&self, model: i64) -> Result<Vec<PublishedImport>> {
        let sql = select_imported!(
            "WHERE r.id IN (SELECT result_id FROM import_leaders l JOIN counted_imports i ON i.id = l.import_id
                            WHERE i.model_id = $1 ORDER BY i.id DESC, l.problem_id LIMIT $2)
             ORDER BY p.problem -> 'precision', p.problem -> 'm', p.problem, r.time_ms"
        );
        let rows: Vec<Row> = sqlx::query_as(sql).bind(model).bind(SHOWN).fetch_all(&self.pool).await?;
        rows.into_iter().map(TryInto::try_into).collect()
    }

    /// For each of the latest files and its problem in this precision, the fastest Configs that fit a space of ours.
    pub(crate) async fn imported_times(
        &self,
        model: i64,
        precision: Precision,
    ) -> Result<Vec<Vec<(Arc<Config>, f64)>>> {
        let sql = "SELECT l.import_id, p.problem, r.library, r.parameters, r.time_ms
                   FROM (SELECT l.import_id, l.problem_id FROM import_leaders l JOIN counted_imports i ON i.id = l.import_id
                         JOIN problems p ON p.id = l.problem_id
                         WHERE i.model_id = $1 AND p.problem ->> 'precision' = $2
                           AND EXISTS (SELECT FROM imported_results WHERE import_id = l.import_id AND problem_id = l.problem_id AND is_hint)
                         GROUP BY 1, 2 ORDER BY 1 DESC, 2 LIMIT $3) l
                   JOIN problems p ON p.id = l.problem_id,
                   LATERAL (SELECT * FROM imported_results WHERE import_id = l.import_id AND problem_id = l.problem_id AND is_hint
                            ORDER BY time_ms LIMIT $4) r
                   ORDER BY l.import_id DESC, l.problem_id";
        let rows: Vec<(i64, Json<Problem>, String, Json<_>, f64)> = sqlx::query_as(sql)
            .bind(model)
            .bind(precision.as_str())
            .bind(HINTED_IMPORTS)
            .bind(HINTS_EACH)
            .fetch_all(&self.pool)
            .await?;
        let result = |(import, Json(problem), library, Json(config), time_ms)| {
            (import, Imported { problem, library, config, time_ms })
        };
        let results: Vec<(i64, Imported)> = rows.into_iter().map(result).collect();
        let files = results.chunk_by(|one, other| (one.0, one.1.problem) == (other.0, other.1.problem));
        Ok(files
            .map(|file| {
                file.iter().filter_map(|(_, result)| Some((imported_config(result)?.into(), result.time_ms))).collect()
            })
            .collect())
    }
}
