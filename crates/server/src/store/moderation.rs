//! Changing whose results count. Each change brings the leaderboard up to date.

use chrono::{DateTime, Utc};
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    Result, Store, Volunteer, descriptions::describe, imports, observations, recount::select_changed,
    volunteers::select_volunteers,
};

/// How much a volunteer has sent, whether or not it counts.
#[derive(FromRow)]
pub(crate) struct Holdings {
    pub measurements: i64,
    pub imported: i64,
}

/// Volunteers who meet every condition that is given.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// Ids or their beginnings.
    pub ids: Vec<String>,
    pub registered_after: Option<DateTime<Utc>>,
    pub registered_before: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Change {
    Trust(bool),
    Ban(bool),
    /// The only deletion: the volunteer, their token and all of their results.
    Erase,
}

impl Store {
    pub(crate) async fn select_volunteers(&self, selection: &Selection) -> Result<Vec<Volunteer>> {
        let sql = select_volunteers!(
            "WHERE (cardinality($1::text[]) = 0 OR EXISTS (SELECT FROM unnest($1) AS start WHERE starts_with(id::text, start)))
               AND registered_at >= coalesce($2, '-infinity'::timestamptz) AND registered_at < coalesce($3, 'infinity'::timestamptz)
             ORDER BY registered_at, id"
        );
        sqlx::query_as(sql)
            .bind(&selection.ids)
            .bind(selection.registered_after)
            .bind(selection.registered_before)
            .fetch_all(&self.pool)
            .await
    }

    /// In the order of `volunteers`.
    pub(crate) async fn holdings(&self, volunteers: &[Uuid]) -> Result<Vec<Holdings>> {
        let sql = "SELECT (SELECT count(*) FROM measurements WHERE volunteer_id = v.id) AS measurements,
                          (SELECT count(*) FROM imports i JOIN imported_results ON import_id = i.id WHERE volunteer_id = v.id) AS imported
                   FROM unnest($1::uuid[]) WITH ORDINALITY AS v (id, line) ORDER BY line";
        sqlx::query_as(sql).bind(volunteers).fetch_all(&self.pool).await
    }

    pub(crate) async fn change_volunteers(&self, ids: &[Uuid], change: Change) -> Result<()> {
        let (sql, flag) = match change {
            Change::Trust(trusted) => ("UPDATE volunteers SET trusted = $2 WHERE id = ANY($1)", trusted),
            Change::Ban(banned) => ("UPDATE volunteers SET banned = $2 OR erasing WHERE id = ANY($1)", banned),
            Change::Erase => {
                for id in ids {
                    self.erase(*id).await?;
                }
                return Ok(());
            }
        };
        let mut transaction = self.begin_moderation().await?;
        sqlx::query(sql).bind(ids).bind(flag).execute(&mut *transaction).await?;
        let sql = "DELETE FROM assignments WHERE volunteer_id IN (SELECT id FROM volunteers WHERE banned)";
        sqlx::query(sql).execute(&mut *transaction).await?;
        let changed =
            sqlx::query_as(select_changed!("volunteer_id = ANY($1)")).bind(ids).fetch_all(&mut *transaction).await?;
        self.recount_alone(&mut transaction, changed).await?;
        let sql = "SELECT unnest(ARRAY[reported_model_id, model_id]) FROM imports WHERE volunteer_id = ANY($1)";
        let models: Vec<i64> = sqlx::query_scalar(sql).bind(ids).fetch_all(&mut *transaction).await?;
        describe(&mut transaction, models.into_iter().collect()).await?;
        transaction.commit().await
    }

    /// Changes all of the measurements, observations, imports and imported results, or none and returns an id that is unknown.
    pub(crate) async fn set_withdrawn(&self, ids: &[Uuid], withdrawn: bool) -> Result<Option<Uuid>> {
        let mut transaction = self.begin_moderation().await?;
        let sql = "UPDATE measurements SET withdrawn = $2 WHERE id = ANY($1) RETURNING id";
        let mut known: Vec<Uuid> =
            sqlx::query_scalar(sql).bind(ids).bind(withdrawn).fetch_all(&mut *transaction).await?;
        known.extend(imports::set_withdrawn(&mut transaction, ids, withdrawn).await?);
        known.extend(observations::set_withdrawn(&mut transaction, ids, withdrawn).await?);
        if let Some(unknown) = ids.iter().find(|id| !known.contains(id)) {
            return Ok(Some(*unknown));
        }
        let changed = sqlx::query_as(select_changed!("id = ANY($1)")).bind(ids).fetch_all(&mut *transaction).await?;
        self.recount_alone(&mut transaction, changed).await?;
        transaction.commit().await.map(|()| None)
    }
}
