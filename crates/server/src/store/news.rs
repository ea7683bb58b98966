//! What an upload changed, from the entries as they were before it and after it.

use std::collections::BTreeMap;

use gemmcrowd_core::{Problem, Stack, protocol::News, ranking::AGREEMENT};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::Result;

/// The entries that one upload's finals can change.
pub(super) struct Watched {
    pub volunteer: Uuid,
    pub model: i64,
    pub stack: Stack,
    pub problems: BTreeMap<i64, Problem>,
}

#[derive(FromRow)]
pub(super) struct WatchedEntry {
    problem_id: i64,
    config_id: i64,
    is_their_record: bool,
    is_confirmed: bool,
}

impl Watched {
    pub(super) async fn entries(&self, connection: &mut PgConnection) -> Result<Vec<WatchedEntry>> {
        if self.problems.is_empty() {
            return Ok(Vec::new());
        }
        // The view `confirmations` has the same rule, but its plan may read all of a popular model's finals.
        let sql = "SELECT problem_id, config_id, found_by = $1 AND NOT (tally ->> 'ties_default')::boolean AS is_their_record,
                          found_by <> $1 AND NOT (tally ->> 'is_default')::boolean AND EXISTS (
                              SELECT FROM votes WHERE (config_id, model_id, problem_id, stack, volunteer_id) = (s.config_id, $2, wanted, $3, $1)
                                 AND gain / (tally ->> 'gain')::float8 BETWEEN 1 / $4 AND $4 OFFSET 0
                          ) AS is_confirmed
                   FROM unnest($5::bigint[]) AS wanted, LATERAL (
                       SELECT * FROM standings WHERE (model_id, problem_id, stack) = ($2, wanted, $3) OFFSET 0
                   ) s WHERE place = 0";
        let query = sqlx::query_as(sql).bind(self.volunteer).bind(self.model).bind(self.stack.as_str()).bind(AGREEMENT);
        query.bind(Vec::from_iter(self.problems.keys().copied())).fetch_all(connection).await
    }

    pub(super) fn news(&self, before: &[WatchedEntry], after: &[WatchedEntry]) -> News {
        let mut news = News::default();
        for now in after {
            let list = match before.iter().find(|earlier| earlier.problem_id == now.problem_id) {
                None => &mut news.first_entries,
                Some(earlier) if now.is_their_record && earlier.config_id != now.config_id => &mut news.taken_entries,
                Some(earlier) if now.is_confirmed && !(earlier.is_confirmed && earlier.config_id == now.config_id) => {
                    &mut news.confirmed_entries
                }
                Some(_) => continue,
            };
            list.push(self.problems[&now.problem_id]);
        }
        news
    }
}
