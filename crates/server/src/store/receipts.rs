//! Each volunteer's receipts, in order. A client compares them with its own to find out what the site has lost.

use gemmcrowd_core::{limits, protocol::ReceiptKey};
use uuid::Uuid;

use super::{Result, Store};

impl Store {
    /// Call this after the upload is committed, so that no state of the database holds the receipt without the results.
    pub(crate) async fn issue_receipt(&self, volunteer: Uuid) -> Result<ReceiptKey> {
        // A receipt that a crash loses only costs a repeat, so its commit need not wait for the disk.
        let sql = "INSERT INTO receipts (volunteer_id, position)
            VALUES ($1, coalesce((SELECT position + 1 FROM receipts WHERE volunteer_id = $1 ORDER BY position DESC LIMIT 1), 0))
            ON CONFLICT DO NOTHING RETURNING position, id, set_config('synchronous_commit', 'off', true)";
        loop {
            // There is no row if another upload of this volunteer's took the position first.
            if let Some((position, id)) =
                sqlx::query_as::<_, (i64, Uuid)>(sql).bind(volunteer).fetch_optional(&self.pool).await?
            {
                return Ok(ReceiptKey { position: position as u32, id });
            }
        }
    }

    pub(crate) async fn receipts(&self, volunteer: Uuid, position: u32) -> Result<Vec<Uuid>> {
        let sql = "SELECT id FROM receipts WHERE volunteer_id = $1 AND position >= $2 ORDER BY position LIMIT $3";
        let query = sqlx::query_scalar(sql).bind(volunteer).bind(i64::from(position));
        query.bind(limits::RECEIPTS as i64).fetch_all(&self.pool).await
    }
}
