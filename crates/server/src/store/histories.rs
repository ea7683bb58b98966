//! Who had a Config in a final first, and for whom it was wrong outside one. Votes cannot tell either.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use gemmcrowd_core::ranking::History;
use sqlx::PgConnection;
use uuid::Uuid;

use super::{Pair, Result, interning::ConfigIds};
use crate::rules::stacks::StackRanking;

pub(super) async fn add_histories(
    connection: &mut PgConnection,
    (model, problem): Pair,
    rankings: &mut [StackRanking],
    ids: &ConfigIds,
) -> Result<()> {
    // IS TRUE keeps the records a filter, so that the index on the Config leads the plan.
    let sql = "WITH ours AS NOT MATERIALIZED (
                   SELECT * FROM counted_measurements WHERE model_id = $1 AND problem_id = $2
                      AND record_id IN (SELECT id FROM device_records WHERE model_id = $1 AND stack = $3) IS TRUE
               )
               SELECT config, volunteer_id, measured_at,
                      (SELECT count(DISTINCT volunteer_id) FROM ours WHERE config_id = config AND status = 'wrong_result' AND final_id IS NULL)
               FROM unnest($4::bigint[]) AS config, LATERAL (
                   SELECT volunteer_id, measured_at FROM (
                       SELECT * FROM ours WHERE config_id = config AND final_id IS NOT NULL AND status = 'timed'
                       ORDER BY measured_at FETCH FIRST 1 ROW WITH TIES
                   ) earliest ORDER BY id LIMIT 1
               ) first";
    for StackRanking { stack, ranking, .. } in rankings {
        let configs: Vec<_> = ranking.standings().map(|standing| ids.id(&standing.config)).collect();
        let query = sqlx::query_as(sql).bind(model).bind(problem).bind(stack.as_str()).bind(configs);
        let rows: Vec<(i64, Uuid, DateTime<Utc>, i64)> = query.fetch_all(&mut *connection).await?;
        let history = |(config, found_by, found_at, wrong_results)| {
            (config, History { found_by, found_at, wrong_results: wrong_results as usize })
        };
        let histories: HashMap<_, _> = rows.into_iter().map(history).collect();
        ranking.add_histories(|config| histories.get(&ids.id(config)).copied());
    }
    Ok(())
}
