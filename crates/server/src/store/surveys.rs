//! The surveys that selectors are fitted to, and which selectors are out of date.

use gemmcrowd_core::{
    DeviceRecord, Evidence, Origin, Precision, Problem, Stack, limits,
    observation::{Finding, Survey},
};
use gemmcrowd_kernels::selector::FIT_VERSION;
use serde::Deserialize;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Result, Store, parsed};

/// For each pair of transposes, the volunteers that a fit reads, and the latest device records of each.
const MOST_VOLUNTEERS: i64 = 5;
const MOST_RECORDS: i32 = 4;
/// Sending more than a whole suite's gives no further precedence.
const PLENTY_OF_SURVEYS: i64 = 12;
/// Only so many of an untrusted volunteer's models get selectors, as anyone can invent models.
const MOST_MODELS: i64 = 32;

/// What a selector is for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub model: i64,
    pub stack: Stack,
    pub precision: Precision,
    /// For `Reproduced` a quorum has measured each of its times, and for `Trusted` only trusted volunteers count.
    pub evidence: Evidence,
}

/// A selector whose input has changed.
pub(crate) struct Stale {
    pub wanted: Wanted,
    /// A hash of that input.
    pub fitted_to: Vec<u8>,
    pub surveyors: Vec<Surveyor>,
}

/// Whose surveys of one problem a fit reads.
#[derive(Deserialize)]
pub(crate) struct Surveyor {
    problem_id: i64,
    pub volunteer_id: Uuid,
    records: Vec<i64>,
}

/// One surveyor's surveys under one record, each with its run.
pub(crate) struct StoredSurveys {
    pub volunteer: Uuid,
    pub device: DeviceRecord,
    pub problem: Problem,
    pub surveys: Vec<(Uuid, Survey)>,
}

impl Store {
    /// Up to `most` of them, at random, so that no model's uploads can starve another's. Selectors whose surveyors are all
    /// gone are deleted.
    ///
    /// Of a model's surveyors the trusted come first, then those who have surveyed the most, then the others by their
    /// ids, never by when they came.
    pub(crate) async fn stale_selectors(&self, most: i64) -> Result<Vec<Stale>> {
        let sql = "WITH everyone AS (
                       SELECT model_id, stack, problem_id, volunteer_id, trusted, sum(changes) AS changes,
                              (array_agg(record_id ORDER BY record_id DESC))[:$6] AS records,
                              dense_rank() OVER (PARTITION BY volunteer_id ORDER BY model_id) AS nth_model
                       FROM surveyors s JOIN device_records r ON r.id = s.record_id JOIN volunteers v ON v.id = volunteer_id
                       WHERE NOT banned GROUP BY 1, 2, 3, 4, 5
                   ), lined_up AS (
                       SELECT *, row_number() OVER (PARTITION BY model_id, stack, problem_id ORDER BY trusted DESC, least(changes, $2) DESC, volunteer_id) AS line
                       FROM everyone WHERE trusted OR nth_model <= $3
                   ), inputs AS (
                       SELECT model_id, stack, problem ->> 'precision' AS precision, evidence, quorum,
                              jsonb_agg(jsonb_build_object('problem_id', problem_id, 'volunteer_id', volunteer_id, 'records', records, 'changes', changes)
                                        ORDER BY problem_id, volunteer_id) AS surveyors
                       FROM lined_up JOIN problems p ON p.id = problem_id, settings, unnest('{single,reproduced,trusted}'::text[]) evidence
                       WHERE line <= $1 AND (trusted OR evidence <> 'trusted') GROUP BY 1, 2, 3, 4, 5
                       HAVING evidence <> 'reproduced' OR count(DISTINCT volunteer_id) >= quorum
                   ), wanted AS (
                       SELECT *, sha256(convert_to(concat_ws(' ', $4::bigint, quorum, surveyors), 'UTF8')) AS fitted_to FROM inputs
                   ), gone AS (
                       DELETE FROM selectors WHERE (model_id, stack, precision, evidence) IN (
                           SELECT model_id, stack, precision, evidence FROM selectors EXCEPT SELECT model_id, stack, precision, evidence FROM wanted)
                   )
                   SELECT model_id, stack, precision, evidence, w.fitted_to, surveyors
                   FROM wanted w LEFT JOIN selectors s USING (model_id, stack, precision, evidence)
                   WHERE s.fitted_to IS DISTINCT FROM w.fitted_to ORDER BY random() LIMIT $5";
        let query = sqlx::query_as(sql).bind(MOST_VOLUNTEERS).bind(PLENTY_OF_SURVEYS).bind(MOST_MODELS);
        let query = query.bind(i64::from(FIT_VERSION)).bind(most).bind(MOST_RECORDS);
        let stale =
            |(model, stack, precision, evidence, fitted_to, Json(surveyors)): (_, String, String, String, _, _)| {
                let wanted = Wanted {
                    model,
                    stack: parsed(&stack)?,
                    precision: parsed(&precision)?,
                    evidence: parsed(&evidence)?,
                };
                Ok(Stale { wanted, fitted_to, surveyors })
            };
        query.fetch_all(&self.pool).await?.into_iter().map(stale).collect()
    }

    pub(crate) async fn surveys_of(&self, surveyors: &[Surveyor]) -> Result<Vec<StoredSurveys>> {
        let sql = "SELECT record, problem, json_agg(json_build_array(run, finding) ORDER BY o.id) FROM (
                       SELECT id, sum(timings) OVER latest AS timings, count(*) OVER latest AS surveys FROM counted_observations
                       WHERE record_id = ANY($1) AND kind = 'survey' AND problem_id = $2 AND volunteer_id = $3
                       WINDOW latest AS (ORDER BY measured_at DESC, id)
                   ) so_far JOIN observations o USING (id) JOIN problems p ON p.id = problem_id JOIN device_records r ON r.id = record_id
                   WHERE so_far.timings <= $4 AND surveys <= $5 GROUP BY r.id, p.id";
        let mut all = Vec::new();
        for Surveyor { records, problem_id, volunteer_id } in surveyors {
            let query = sqlx::query_as(sql).bind(records).bind(problem_id).bind(volunteer_id);
            let rows: Vec<(_, _, Json<Vec<_>>)> = query
                .bind(limits::FITTED_TIMINGS as i64)
                .bind(limits::FITTED_SURVEYS as i64)
                .fetch_all(&self.pool)
                .await?;
            for (Json(device), Json(problem), Json(findings)) in rows {
                let surveys = findings.into_iter().filter_map(|(run, finding)| match finding {
                    Finding::Survey(survey) if survey.kernel.origin() == Origin::BuiltIn => Some((run, survey)),
                    _ => None,
                });
                all.push(StoredSurveys { volunteer: *volunteer_id, device, problem, surveys: surveys.collect() });
            }
        }
        Ok(all)
    }
}
