use chrono::{DateTime, Utc};
use gemmcrowd_core::{Campaign, Method};
use sqlx::{FromRow, types::Json};

use super::{Result, Store, standings::Pair};

#[derive(FromRow, serde::Serialize, utoipa::ToSchema)]
#[schema(as = Campaign)]
pub(crate) struct ListedCampaign {
    pub name: String,
    pub description: String,
    pub priority: i32,
    pub paused: bool,
    pub cleaned_at: Option<DateTime<Utc>>,
    #[schema(value_type = Method)]
    pub method: Json<Method>,
    pub problems: i64,
    /// Problems with at least one final.
    pub covered: i64,
    pub finals: i64,
}

impl Store {
    /// False if the name is taken and may not be replaced.
    pub(crate) async fn add_campaign(&self, campaign: &Campaign, replace: bool) -> Result<bool> {
        let ids =
            Self::problem_ids(&mut *self.pool.acquire().await?, campaign.problems.iter().copied().collect()).await?;
        let mut transaction = self.pool.begin().await?;
        let sql = "INSERT INTO campaigns (name, description, priority, seed, method) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (name) DO UPDATE SET description = $2, priority = $3, seed = $4, method = $5 WHERE $6
                   RETURNING id";
        let id: Option<i64> = sqlx::query_scalar(sql)
            .bind(&campaign.name)
            .bind(&campaign.description)
            .bind(campaign.priority)
            .bind(campaign.seed.map(i64::from))
            .bind(Json(&campaign.method))
            .bind(replace)
            .fetch_optional(&mut *transaction)
            .await?;
        let Some(id) = id else { return Ok(false) };
        sqlx::query("DELETE FROM campaign_problems WHERE campaign_id = $1").bind(id).execute(&mut *transaction).await?;
        let sql = "INSERT INTO campaign_problems SELECT $1, position, problem_id
                   FROM unnest($2::bigint[]) WITH ORDINALITY AS listed (problem_id, position)";
        sqlx::query(sql)
            .bind(id)
            .bind(campaign.problems.iter().map(|problem| ids[problem]).collect::<Vec<_>>())
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await.map(|()| true)
    }

    pub(crate) async fn campaigns(&self) -> Result<Vec<ListedCampaign>> {
        let sql = "SELECT name, description, priority, paused, cleaned_at, method,
                          (SELECT count(*) FROM campaign_problems WHERE campaign_id = c.id) AS problems,
                          done.*
                   FROM campaigns c, LATERAL (
                       SELECT count(DISTINCT k.problem_id) AS covered, coalesce(sum(finals), 0) AS finals
                       FROM campaign_problems cp JOIN coverage k USING (problem_id)
                       WHERE cp.campaign_id = c.id AND (k.campaign_id = c.id OR c.name = 'default')
                   ) done
                   ORDER BY priority DESC, name";
        sqlx::query_as(sql).fetch_all(&self.pool).await
    }

    /// `None` if there is no such campaign.
    pub(crate) async fn is_paused(&self, name: &str) -> Result<Option<bool>> {
        sqlx::query_scalar("SELECT paused FROM campaigns WHERE name = $1").bind(name).fetch_optional(&self.pool).await
    }

    pub(crate) async fn set_paused(&self, name: &str, paused: bool) -> Result<bool> {
        Ok(sqlx::query("UPDATE campaigns SET paused = $2 WHERE name = $1")
            .bind(name)
            .bind(paused)
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// Sets aside, or brings back, what the campaign has received so far.
    pub(crate) async fn set_cleaned(&self, name: &str, cleaned: bool) -> Result<bool> {
        let mut transaction = self.begin_moderation().await?;
        let sql =
            "UPDATE campaigns SET cleaned_at = CASE WHEN $2 THEN clock_timestamp() END WHERE name = $1 RETURNING id";
        let Some(id): Option<i64> =
            sqlx::query_scalar(sql).bind(name).bind(cleaned).fetch_optional(&mut *transaction).await?
        else {
            return Ok(false);
        };
        let sql = "SELECT DISTINCT model_id, problem_id FROM measurements WHERE campaign_id = $1";
        let pairs: Vec<Pair> = sqlx::query_as(sql).bind(id).fetch_all(&mut *transaction).await?;
        self.recompute_alone(&mut transaction, pairs).await?;
        transaction.commit().await.map(|()| true)
    }
}
