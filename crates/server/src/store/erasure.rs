//! Deleting a volunteer with all of their results, in steps so short that no upload waits long.

use uuid::Uuid;

use super::{
    Result, Store,
    descriptions::{describe, drop_unused},
    recount::{Changed, select_changed},
    volunteers::revoke_token,
};

const PROBLEMS_AT_ONCE: usize = 8;

impl Store {
    /// From its first step on, nothing of theirs is shown. If it breaks off, the next start of a server goes on.
    pub(crate) async fn erase(&self, volunteer: Uuid) -> Result<()> {
        // The lock waits for their uploads under way, and later ones see the ban.
        let sql = "UPDATE volunteers SET erasing = true, banned = true, name = NULL, name_key = NULL, email = NULL
                   WHERE id = (SELECT id FROM volunteers WHERE id = $1 FOR UPDATE)";
        sqlx::query(sql).bind(volunteer).execute(&self.pool).await?;
        loop {
            let changed: Vec<Changed> =
                sqlx::query_as(select_changed!("volunteer_id = $1")).bind(volunteer).fetch_all(&self.pool).await?;
            // Only a merge meanwhile leaves something for a second round.
            if changed.is_empty() {
                break;
            }
            for part in changed.chunks(PROBLEMS_AT_ONCE) {
                self.erase_measurements(volunteer, part).await?;
            }
        }
        sqlx::query("DELETE FROM observations WHERE volunteer_id = $1").bind(volunteer).execute(&self.pool).await?;
        let mut transaction = self.begin_unmoderated().await?;
        let sql = "DELETE FROM imports WHERE volunteer_id = $1 RETURNING reported_model_id, model_id";
        let models: Vec<(i64, i64)> = sqlx::query_as(sql).bind(volunteer).fetch_all(&mut *transaction).await?;
        describe(&mut transaction, models.into_iter().flat_map(|(reported, model)| [reported, model]).collect())
            .await?;
        transaction.commit().await?;

        let mut transaction = self.begin_moderation().await?;
        revoke_token(&mut transaction, volunteer).await?;
        sqlx::query("DELETE FROM volunteers WHERE id = $1").bind(volunteer).execute(&mut *transaction).await?;
        drop_unused(&mut transaction).await?;
        transaction.commit().await
    }

    async fn erase_measurements(&self, volunteer: Uuid, part: &[Changed]) -> Result<()> {
        let mut transaction = self.begin_unmoderated().await?;
        for Changed { model_id, problem_id, .. } in part {
            let sql = "DELETE FROM measurements WHERE model_id = $1 AND problem_id = $2 AND volunteer_id = $3";
            sqlx::query(sql).bind(model_id).bind(problem_id).bind(volunteer).execute(&mut *transaction).await?;
        }
        let mut models = self.recount(&mut transaction, part.to_vec()).await?;
        models.extend(part.iter().map(|changed| changed.model_id));
        describe(&mut transaction, models).await?;
        transaction.commit().await
    }

    pub(crate) async fn finish_erasures(&self) -> Result<()> {
        for volunteer in sqlx::query_scalar("SELECT id FROM volunteers WHERE erasing").fetch_all(&self.pool).await? {
            self.erase(volunteer).await?;
        }
        Ok(())
    }
}
