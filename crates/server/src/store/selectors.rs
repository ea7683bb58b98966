//! The fitted selectors, and the crowd table that is made of them.

use std::collections::{BTreeMap, HashSet};

use futures_util::{Stream, StreamExt};
use gemmcrowd_core::{Config, DeviceKind, Evidence, Precision, Probed, Problem, Stack};
use gemmcrowd_kernels::{
    TableModel, TableSelector,
    selector::{Fitted, Selector},
};
use sqlx::{FromRow, PgConnection, types::Json};

use super::{Model, Result, Stale, Store, Wanted, text};

/// A selector's test, for the device's page.
#[derive(FromRow)]
pub(crate) struct SelectorTest {
    #[sqlx(json)]
    pub stack: Stack,
    #[sqlx(json)]
    pub precision: Precision,
    pub transposes: Vec<String>,
    pub gain: Option<f32>,
    pub least_gain: Option<f32>,
    pub tested_shapes: Option<i32>,
    pub volunteers: i32,
    #[sqlx(json(nullable))]
    pub probed: Option<Probed>,
}

impl Store {
    /// `None` records that no survey could be used.
    pub(crate) async fn keep_selector(&self, stale: &Stale, fitted: Option<Fitted>) -> Result<()> {
        let Stale { wanted: Wanted { model, stack, precision, evidence }, fitted_to, surveyors } = stale;
        let (selector, probed, rivals, weakest) =
            fitted.map_or_else(Default::default, |it| (it.selector.published(), it.probed, it.rivals, it.weakest));
        let transposes: Vec<_> = selector.iter().flat_map(Selector::transposes).map(|it| it.to_string()).collect();
        let gain = selector.as_ref().and_then(Selector::gain);
        let volunteers = surveyors.iter().map(|it| it.volunteer_id).collect::<HashSet<_>>().len() as i32;
        let sql = "INSERT INTO selectors SELECT id, $2, $3, $4, $5, $6::json, $7, $8, $9, $10, $11, $12, $13::json, $14::json FROM device_models WHERE id = $1
            ON CONFLICT (model_id, stack, precision, evidence) DO UPDATE
            SET (fitted_to, selector, transposes, gain, least_gain, tested_shapes, volunteers, probed, rivals, weakest, fitted_at)
              = ($5, $6::json, $7, $8, $9, $10, $11, $12, $13::json, $14::json, now())";
        let query = sqlx::query(sql).bind(model).bind(stack.as_str()).bind(precision.as_str()).bind(evidence.as_str());
        let query = query.bind(fitted_to).bind(selector.as_ref().map(text)).bind(transposes);
        let query =
            query.bind(gain.map(|it| it.mean)).bind(gain.map(|it| it.least)).bind(gain.map(|it| it.shapes as i32));
        let query = query.bind(volunteers).bind(probed.map(Json)).bind(text(&rivals)).bind(text(&weakest));
        query.execute(&self.pool).await.map(drop)
    }

    /// With the probe that it corrects the defaults of.
    pub(crate) async fn selector(&self, wanted: Wanted) -> Result<(Option<Selector>, Option<Probed>)> {
        let sql =
            "SELECT selector, probed FROM selectors WHERE (model_id, stack, precision, evidence) = ($1, $2, $3, $4)";
        let query = sqlx::query_as(sql).bind(wanted.model).bind(wanted.stack.as_str()).bind(wanted.precision.as_str());
        let row = query.bind(wanted.evidence.as_str()).fetch_optional(&self.pool).await?;
        let (selector, probed): (Option<Json<_>>, Option<Json<_>>) = row.unwrap_or_default();
        Ok((selector.map(|it| it.0), probed.map(|it| it.0)))
    }

    pub(crate) async fn selector_tests(&self, model: i64) -> Result<Vec<SelectorTest>> {
        let sql =
            "SELECT to_json(stack) AS stack, to_json(precision) AS precision, transposes, gain, least_gain, tested_shapes, volunteers, probed
                   FROM selectors WHERE model_id = $1 AND evidence = 'single'";
        let mut tests: Vec<SelectorTest> = sqlx::query_as(sql).bind(model).fetch_all(&self.pool).await?;
        tests.sort_by_key(|test| (test.stack.as_str(), test.precision));
        Ok(tests)
    }

    /// It changes whenever any of the tables would.
    pub(crate) async fn table_version(&self) -> Result<String> {
        let sql = "SELECT concat_ws(' ',
                       (SELECT sum(hashtextextended(concat(model_id, stack, precision, evidence, fitted_at), 0)) FROM selectors),
                       (SELECT sum(hashtextextended(concat(id, title, kind, vendor, architecture, compute_units, name_keys, merged_into, is_counted), 0)) FROM device_models),
                       (SELECT sum(hashtextextended(concat(model_id, name_key), 0)) FROM device_aliases))";
        sqlx::query_scalar(sql).fetch_one(&self.pool).await
    }

    /// The public models. Those that more volunteers have surveyed come first, as a table that is too large is cut.
    pub(crate) fn table_models(&self, evidence: Evidence) -> impl Stream<Item = Result<TableModel>> {
        #[derive(FromRow)]
        struct Row {
            #[sqlx(flatten)]
            model: Model,
            merged: Vec<i64>,
            aliases: Vec<String>,
            #[sqlx(json)]
            probes: BTreeMap<String, Probed>,
            has_selectors: bool,
        }
        let sql = "SELECT d.*, merged, coalesce(probes, '{}') AS probes, coalesce(has_selectors, false) AS has_selectors,
                          ARRAY(SELECT DISTINCT name_key FROM device_aliases WHERE model_id = ANY(d.id || merged) ORDER BY 1) AS aliases
                   FROM device_models d
                   CROSS JOIN LATERAL (SELECT ARRAY(SELECT id FROM device_models WHERE merged_into = d.id ORDER BY id) AS merged) m
                   LEFT JOIN (SELECT model_id, max(volunteers) AS volunteers, bool_or(gain IS NOT NULL) AS has_selectors,
                                     jsonb_object_agg(stack, probed ORDER BY volunteers, precision) FILTER (WHERE probed IS NOT NULL) AS probes
                              FROM selectors WHERE evidence = $1 GROUP BY 1) s ON s.model_id = d.id
                   WHERE is_counted AND merged_into IS NULL ORDER BY s.volunteers DESC NULLS LAST, d.id";
        sqlx::query_as(sql).bind(evidence.as_str()).fetch(&self.pool).then(move |row: Result<Row>| async move {
            let Row { model, merged, aliases, probes, has_selectors } = row?;
            let mut keys = vec![model.key()];
            if !merged.is_empty() {
                let query = sqlx::query_as("SELECT * FROM device_models WHERE id = ANY($1) ORDER BY id").bind(merged);
                keys.extend(query.fetch_all(&self.pool).await?.iter().map(Model::key));
            }
            let selectors = if has_selectors { self.table_selectors(model.id, evidence).await? } else { Vec::new() };
            let kind = model.kind.parse().ok().map(|kind: DeviceKind| kind.to_string());
            Ok(TableModel { name: model.title, kind, keys, aliases, probes, selectors })
        })
    }

    async fn table_selectors(&self, model: i64, evidence: Evidence) -> Result<Vec<TableSelector>> {
        let sql = "SELECT stack, evidence, selector FROM selectors
                   WHERE model_id = $1 AND evidence = $2 AND selector IS NOT NULL ORDER BY stack, precision";
        let rows = sqlx::query_as(sql).bind(model).bind(evidence.as_str()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(stack, evidence, Json(selector))| TableSelector { stack, evidence, selector })
            .collect())
    }

    /// For problems `like` this one, what the model's next survey should time.
    pub(crate) async fn rivals(&self, model: i64, stack: Stack, like: &Problem) -> Result<Vec<Config>> {
        let sql =
            "SELECT rivals -> $4 FROM selectors WHERE (model_id, stack, precision, evidence) = ($1, $2, $3, 'single')";
        let query = sqlx::query_scalar(sql).bind(model).bind(stack.as_str()).bind(like.precision.as_str());
        let rivals: Option<Option<Json<_>>> = query.bind(like.trans.to_string()).fetch_optional(&self.pool).await?;
        Ok(rivals.flatten().map(|rivals| rivals.0).unwrap_or_default())
    }
}

/// For each precision, the problems whose search promises the model's table most, in that order.
pub(super) async fn weakest(
    connection: &mut PgConnection,
    model: i64,
    stack: Stack,
) -> Result<Vec<Json<Vec<Problem>>>> {
    let sql = "SELECT weakest FROM selectors WHERE (model_id, stack, evidence) = ($1, $2, 'single')";
    sqlx::query_scalar(sql).bind(model).bind(stack.as_str()).fetch_all(connection).await
}
