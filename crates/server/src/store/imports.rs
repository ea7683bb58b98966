//! Other tools' results, which are shown and serve as hints.

use std::{collections::HashSet, sync::Arc};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{
    Config, Precision, Problem,
    import::{Import, Imported, Scope, Statistic, Tool},
    protocol::DeviceLink,
};
use gemmcrowd_kernels::imported_config;
use serde::Serialize;
use serde_json::json;
use sqlx::{FromRow, PgConnection, QueryBuilder, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    List, Result, Span, Store, descriptions::describe, devices, entries::by_problem, lists::Counted, models, parsed,
};

/// Hints come from the fastest few of the latest imports, so their cost stays level.
const HINTED_IMPORTS: i64 = 6;
const HINTS_EACH: i64 = 48;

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

#[derive(Debug, Clone, Default)]
pub(crate) struct ImportFilter {
    pub model: Option<i64>,
    pub contributor: Option<Uuid>,
    /// Only each file's fastest result for a problem and a library, by problem. Otherwise the latest come first.
    pub only_best: bool,
    /// The position of the result before the first.
    pub before: Option<i64>,
}

/// One file, as one volunteer sent it.
#[derive(FromRow)]
pub(crate) struct ImportedFile {
    pub public_id: Uuid,
    pub title: String,
    pub slug: String,
    pub tool: String,
    pub results: i64,
    pub received_at: DateTime<Utc>,
}

/// Finds each file's fastest results anew.
pub(super) async fn find_leaders(connection: &mut PgConnection, imports: &[i64]) -> Result<()> {
    sqlx::query("DELETE FROM import_leaders WHERE import_id = ANY($1)").bind(imports).execute(&mut *connection).await?;
    let sql = "INSERT INTO import_leaders
               SELECT DISTINCT ON (import_id, problem_id, library) import_id, problem_id, library, id, time_ms FROM imported_results r
               WHERE import_id = ANY($1) AND NOT EXISTS (SELECT FROM withdrawn_imported WHERE id = r.id)
               ORDER BY import_id, problem_id, library, time_ms, id";
    sqlx::query(sql).bind(imports).execute(connection).await.map(drop)
}

/// `ids` may be of results or of whole files. Returns those that are known.
pub(super) async fn set_withdrawn(connection: &mut PgConnection, ids: &[Uuid], withdrawn: bool) -> Result<Vec<Uuid>> {
    let sql = "SELECT id, id FROM imported_results WHERE id = ANY($1) UNION
               SELECT public_id, r.id FROM imports i JOIN imported_results r ON r.import_id = i.id WHERE public_id = ANY($1)";
    let named: Vec<(Uuid, Uuid)> = sqlx::query_as(sql).bind(ids).fetch_all(&mut *connection).await?;
    let (known, results): (HashSet<_>, Vec<_>) = named.into_iter().unzip();
    let sql = match withdrawn {
        true => "INSERT INTO withdrawn_imported SELECT unnest($1::uuid[]) ON CONFLICT DO NOTHING",
        false => "DELETE FROM withdrawn_imported WHERE id = ANY($1)",
    };
    sqlx::query(sql).bind(&results).execute(&mut *connection).await?;
    let sql = "SELECT id, reported_model_id, model_id FROM imports WHERE id IN (SELECT import_id FROM imported_results WHERE id = ANY($1))";
    let files: Vec<(i64, i64, i64)> = sqlx::query_as(sql).bind(&results).fetch_all(&mut *connection).await?;
    find_leaders(connection, &files.iter().map(|(id, ..)| *id).collect::<Vec<_>>()).await?;
    describe(connection, files.into_iter().flat_map(|(_, reported, model)| [reported, model]).collect()).await?;
    Ok(known.into_iter().collect())
}

impl Store {
    /// Stores `accepted`, all or none. Returns the device's model, and the ids that nobody has sent before.
    pub(crate) async fn store_import(
        &self,
        volunteer: Uuid,
        id: Uuid,
        import: &Import,
        accepted: &[&Imported],
    ) -> Result<(DeviceLink, HashSet<Uuid>)> {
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
        let reported = devices::find_or_create(&mut transaction, &(&import.device).into()).await?;
        let sql = "INSERT INTO imports (volunteer_id, content_id, reported_model_id, model_id, device, tool, statistic, scope)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   -- The update only locks the row, so that the parts of one file take turns.
                   ON CONFLICT (volunteer_id, content_id) DO UPDATE SET tool = imports.tool RETURNING id, reported_model_id, model_id";
        let (import_id, reported, model): (i64, i64, i64) = sqlx::query_as(sql)
            .bind(volunteer)
            .bind(id)
            .bind(reported.id)
            .bind(reported.root())
            .bind(Json(&import.device))
            .bind(import.tool.as_str())
            .bind(import.statistic.as_str())
            .bind(import.scope.as_str())
            .fetch_one(&mut *transaction)
            .await?;
        let sql = "WITH stored AS (
                       INSERT INTO imported_results (id, import_id, problem_id, library, parameters, is_hint, time_ms)
                       SELECT id, $2, problem_id, library, parameters, is_hint, time_ms
                       FROM jsonb_to_recordset($1)
                            AS n (id uuid, problem_id bigint, library text, parameters jsonb, is_hint boolean, time_ms float8)
                       ORDER BY id ON CONFLICT DO NOTHING RETURNING *
                   ), led AS (
                       INSERT INTO import_leaders AS l
                       SELECT DISTINCT ON (problem_id, library) import_id, problem_id, library, id, time_ms FROM stored
                       WHERE NOT EXISTS (SELECT FROM withdrawn_imported WHERE id = stored.id) ORDER BY problem_id, library, time_ms, id
                       ON CONFLICT (import_id, problem_id, library) DO UPDATE SET result_id = excluded.result_id, time_ms = excluded.time_ms
                       WHERE (excluded.time_ms, excluded.result_id) < (l.time_ms, l.result_id)
                   )
                   SELECT id FROM stored
                   WHERE NOT EXISTS (SELECT FROM imported_results r JOIN counted_imports i ON i.id = r.import_id WHERE r.id = stored.id)";
        let new: Vec<Uuid> =
            sqlx::query_scalar(sql).bind(Json(rows)).bind(import_id).fetch_all(&mut *transaction).await?;
        describe(&mut transaction, [reported, model].into()).await?;
        let link = models::model(&mut transaction, model).await?.link();
        if accepted.is_empty() { transaction.rollback().await } else { transaction.commit().await }?;
        Ok((link, new.into_iter().collect()))
    }

    pub(crate) async fn imported(&self, filter: &ImportFilter, span: Span) -> Result<List<PublishedImport>> {
        let total = if span.needs_total { "count(*) OVER ()" } else { "0::bigint" };
        let mut sql = QueryBuilder::new(format!(
            "SELECT r.*, d.title, d.slug, p.problem, {total} AS total
             FROM counted_imported r JOIN device_models d ON d.id = r.model_id JOIN problems p ON p.id = r.problem_id WHERE "
        ));
        match filter.contributor {
            Some(volunteer) => sql.push("r.volunteer_id = ").push_bind(volunteer),
            None => sql.push("NOT r.is_copy"),
        };
        if let Some(model) = filter.model {
            sql.push(" AND r.model_id = ").push_bind(model);
        }
        if let Some(position) = filter.before {
            sql.push(" AND r.position < ").push_bind(position);
        }
        sql.push(match filter.only_best {
            true => concat!(
                " AND (r.id, r.import_id) IN (SELECT result_id, import_id FROM import_leaders) ORDER BY ",
                by_problem!(),
                ", r.time_ms, r.position"
            ),
            false => " ORDER BY r.position DESC",
        });
        let rows: Vec<Counted<Row>> = sql.push(span.as_sql()).build_query_as().fetch_all(&self.pool).await?;
        List::from(rows).try_map(TryInto::try_into)
    }

    /// The latest first.
    pub(crate) async fn files_of(&self, volunteer: Uuid, span: Span) -> Result<List<ImportedFile>> {
        let sql = "SELECT public_id, title, slug, tool, received_at, count(*) OVER () AS total,
                          (SELECT count(*) FROM counted_imported WHERE import_id = i.id) AS results
                   FROM counted_imports i JOIN device_models d ON d.id = model_id
                   WHERE volunteer_id = $1 AND EXISTS (SELECT FROM import_leaders WHERE import_id = i.id)
                   ORDER BY i.id DESC OFFSET $2 LIMIT $3";
        let query = sqlx::query_as::<_, Counted<_>>(sql).bind(volunteer).bind(i64::from(span.offset));
        query.bind(i64::from(span.limit)).fetch_all(&self.pool).await.map(List::from)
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
                           AND EXISTS (SELECT FROM counted_imported WHERE id = l.result_id AND import_id = l.import_id AND NOT is_copy)
                         GROUP BY 1, 2 ORDER BY 1 DESC, 2 LIMIT $3) l
                   JOIN problems p ON p.id = l.problem_id,
                   LATERAL (SELECT * FROM imported_results r WHERE import_id = l.import_id AND problem_id = l.problem_id AND is_hint
                              AND NOT EXISTS (SELECT FROM withdrawn_imported WHERE id = r.id)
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
