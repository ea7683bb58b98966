//! Adding, listing and changing campaigns.

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Campaign, Method};
use sqlx::{FromRow, types::Json};

use super::{Result, Store, recount::select_changed};
use crate::rules::default_campaign::{DEFAULT_CAMPAIGN, default_campaign};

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
    /// Problems with a final that is what the campaign asks for.
    pub covered: i64,
    pub finals: i64,
}

impl ListedCampaign {
    pub(crate) fn state(&self) -> &'static str {
        match self.paused {
            true => "paused",
            false if self.covered == self.problems && self.name != DEFAULT_CAMPAIGN => "finished",
            false => "running",
        }
    }
}

pub(crate) enum Added {
    Yes,
    /// By a campaign of this name, which may differ in letter case.
    NameTaken(String),
}

#[derive(FromRow)]
pub(crate) struct FoundCampaign {
    pub name: String,
    pub paused: bool,
}

impl Store {
    /// It takes the place of an earlier release's, but not of one that an admin has written.
    pub(super) async fn add_default_campaign(&self) -> Result<()> {
        let sql = "SELECT EXISTS (
                       SELECT FROM campaigns c WHERE name = 'default' AND priority = 0
                         AND (description, (SELECT count(*) FROM campaign_problems WHERE campaign_id = c.id)) IN (
                             ('One problem that every device runs, then each precision, then small, large and skinny shapes.', 32),
                             ('The library suite: a spread of shapes, whose winners are timed on many more to fit a selector.', 200)))";
        let is_outdated = sqlx::query_scalar(sql).fetch_one(&self.pool).await?;
        self.add_campaign(&default_campaign(), is_outdated).await.map(drop)
    }

    pub(crate) async fn add_campaign(&self, campaign: &Campaign, replace: bool) -> Result<Added> {
        if let Some(found) =
            self.campaign(&campaign.name).await?.filter(|found| !replace || found.name != campaign.name)
        {
            return Ok(Added::NameTaken(found.name));
        }
        let ids =
            Self::problem_ids(&mut *self.pool.acquire().await?, campaign.problems.iter().copied().collect()).await?;
        let mut transaction = self.begin_moderation().await?;
        let sql = "SELECT method, removed FROM campaigns WHERE name = $1";
        let earlier: Option<(Json<Method>, bool)> =
            sqlx::query_as(sql).bind(&campaign.name).fetch_optional(&mut *transaction).await?;
        let is_widened = earlier
            .as_ref()
            .is_some_and(|(method, was_removed)| *was_removed || campaign.method.asks_for_more_than(method));
        let sql = "INSERT INTO campaigns (name, description, priority, seed, method, surveys) VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (name) DO UPDATE SET description = $2, priority = $3, seed = $4, method = $5, surveys = $6,
                                                    paused = campaigns.paused AND NOT campaigns.removed, removed = false,
                                                    widened_at = CASE WHEN $7 THEN clock_timestamp() ELSE campaigns.widened_at END
                   RETURNING id";
        let id: i64 = sqlx::query_scalar(sql)
            .bind(&campaign.name)
            .bind(&campaign.description)
            .bind(campaign.priority)
            .bind(campaign.seed.map(i64::from))
            .bind(Json(&campaign.method))
            .bind(campaign.surveys)
            .bind(is_widened)
            .fetch_one(&mut *transaction)
            .await?;
        sqlx::query("DELETE FROM campaign_problems WHERE campaign_id = $1").bind(id).execute(&mut *transaction).await?;
        let sql = "INSERT INTO campaign_problems SELECT $1, position, problem_id
                   FROM unnest($2::bigint[]) WITH ORDINALITY AS listed (problem_id, position)";
        sqlx::query(sql)
            .bind(id)
            .bind(campaign.problems.iter().map(|problem| ids[problem]).collect::<Vec<_>>())
            .execute(&mut *transaction)
            .await?;
        // Its finals may not be what the new method asks for.
        if earlier.is_some() && campaign.name != DEFAULT_CAMPAIGN {
            let changed =
                sqlx::query_as(select_changed!("campaign_id = $1")).bind(id).fetch_all(&mut *transaction).await?;
            self.recount_alone(&mut transaction, changed).await?;
        }
        transaction.commit().await.map(|()| Added::Yes)
    }

    pub(crate) async fn campaigns(&self) -> Result<Vec<ListedCampaign>> {
        let sql = "SELECT name, description, priority, paused, cleaned_at, method,
                          (SELECT count(*) FROM campaign_problems WHERE campaign_id = c.id) AS problems,
                          done.*
                   FROM campaigns c, LATERAL (
                       SELECT count(DISTINCT f.problem_id) FILTER (WHERE is_answer OR c.name = 'default') AS covered, count(*) AS finals
                       FROM campaign_problems cp JOIN finals f USING (problem_id)
                       WHERE cp.campaign_id = c.id AND (f.campaign_id = c.id OR c.name = 'default')
                   ) done
                   WHERE NOT removed ORDER BY priority DESC, name";
        sqlx::query_as(sql).fetch_all(&self.pool).await
    }

    pub(crate) async fn has_running_campaign(&self) -> Result<bool> {
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM campaigns WHERE NOT paused)").fetch_one(&self.pool).await
    }

    /// By its name in any letter case.
    pub(crate) async fn campaign(&self, name: &str) -> Result<Option<FoundCampaign>> {
        let sql = "SELECT name, paused FROM campaigns WHERE lower(name) = lower($1) AND NOT removed ORDER BY name <> $1 LIMIT 1";
        sqlx::query_as(sql).bind(name).fetch_optional(&self.pool).await
    }

    pub(crate) async fn set_paused(&self, name: &str, paused: bool) -> Result<()> {
        let sql = "UPDATE campaigns SET paused = $2 WHERE name = $1";
        sqlx::query(sql).bind(name).bind(paused).execute(&self.pool).await.map(drop)
    }

    /// Its results stay. A campaign that is added under its name takes them over, but has to be covered anew.
    pub(crate) async fn remove_campaign(&self, name: &str) -> Result<()> {
        let sql = "UPDATE campaigns SET removed = true, paused = true WHERE name = $1";
        sqlx::query(sql).bind(name).execute(&self.pool).await.map(drop)
    }

    /// Sets aside, or brings back, what the campaign has received so far.
    pub(crate) async fn set_cleaned(&self, name: &str, cleaned: bool) -> Result<()> {
        let mut transaction = self.begin_moderation().await?;
        let sql =
            "UPDATE campaigns SET cleaned_at = CASE WHEN $2 THEN clock_timestamp() END WHERE name = $1 RETURNING id";
        let id: i64 = sqlx::query_scalar(sql).bind(name).bind(cleaned).fetch_one(&mut *transaction).await?;
        let changed = sqlx::query_as(select_changed!("campaign_id = $1")).bind(id).fetch_all(&mut *transaction).await?;
        self.recount_alone(&mut transaction, changed).await?;
        transaction.commit().await
    }
}
