//! Where a volunteer helps most.

use gemmcrowd_core::{Stack, Vendor};
use sqlx::FromRow;

use super::{Result, Store};

/// Only the models with the most volunteers are looked at. A reader is likeliest to have one, and the cost stays level.
const POPULAR_MODELS: i64 = 24;
const NAMED_MODELS: i64 = 5;

pub(crate) struct Needs {
    /// The makers of GPUs, and the stacks, that have no final.
    pub vendors: Vec<Vendor>,
    pub stacks: Vec<Stack>,
    /// Models, with their entries that rest on one volunteer's word.
    pub unconfirmed: Vec<Need>,
    /// Models, with the fewer than two volunteers who have surveyed them for the crowd table.
    pub thin: Vec<Need>,
}

#[derive(FromRow)]
pub(crate) struct Need {
    pub slug: String,
    pub title: String,
    pub count: i64,
    is_thin: bool,
}

impl Store {
    pub(crate) async fn needs(&self) -> Result<Needs> {
        let sql = "WITH used AS (SELECT model_id, stack, volunteers FROM device_records WHERE volunteers > 0)
                   SELECT ARRAY(SELECT DISTINCT vendor FROM device_models WHERE kind = 'gpu' AND id IN (SELECT model_id FROM used)),
                          ARRAY(SELECT DISTINCT stack FROM used),
                          ARRAY(SELECT model_id FROM used GROUP BY 1 ORDER BY sum(volunteers) DESC, 1 LIMIT $1)";
        let (vendors, stacks, popular): (Vec<String>, Vec<String>, Vec<i64>) =
            sqlx::query_as(sql).bind(POPULAR_MODELS).fetch_one(&self.pool).await?;
        // One volunteer has a few dozen rows in `surveyors`, so the first hundred show whether there is a second.
        let sql = "WITH popular AS (SELECT id, slug, title, line FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (id, line)
                                    JOIN device_models USING (id))
                   (SELECT slug, title, count, false AS is_thin FROM popular, LATERAL (
                        SELECT count(*) FROM standings WHERE model_id = popular.id AND place = 0 AND evidence = 'single'
                    ) single WHERE count > 0 ORDER BY line LIMIT $2)
                   UNION ALL
                   (SELECT slug, title, count, true FROM popular, LATERAL (
                        SELECT count(DISTINCT volunteer_id) FROM (
                            SELECT volunteer_id FROM device_records r, LATERAL (SELECT * FROM surveyors WHERE record_id = r.id OFFSET 0) s
                            WHERE model_id = popular.id AND NOT EXISTS (SELECT FROM volunteers WHERE id = volunteer_id AND banned) LIMIT 100
                        ) first
                    ) surveyed WHERE count < 2 ORDER BY line LIMIT $2)";
        let models: Vec<Need> = sqlx::query_as(sql).bind(popular).bind(NAMED_MODELS).fetch_all(&self.pool).await?;
        let (thin, unconfirmed) = models.into_iter().partition(|need| need.is_thin);
        let lacks = |known: &[String], name: &str| known.iter().all(|known| known != name);
        Ok(Needs {
            vendors: Vendor::ALL.iter().copied().filter(|vendor| lacks(&vendors, vendor.as_str())).collect(),
            stacks: Stack::ALL
                .iter()
                .copied()
                .filter(|&it| it != Stack::Other && lacks(&stacks, it.as_str()))
                .collect(),
            unconfirmed,
            thin,
        })
    }
}
