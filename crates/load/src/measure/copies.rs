//! SQL for copies of measurements. The columns come from the catalogue, so that a new one is copied too.

use anyhow::Result;
use sqlx::PgConnection;

/// Those that an insert can set.
pub(super) struct Columns(Vec<String>);

impl Columns {
    pub(super) async fn read(connection: &mut PgConnection) -> Result<Self> {
        let sql = "SELECT quote_ident(attname) FROM pg_attribute
                   WHERE attrelid = 'measurements'::regclass AND attnum > 0 AND NOT attisdropped
                     AND attidentity = '' AND attgenerated = '' ORDER BY attnum";
        Ok(Self(sqlx::query_scalar(sql).fetch_all(connection).await?))
    }

    pub(super) fn names(&self) -> String {
        self.0.join(", ")
    }

    /// The row `original` with new ids, which follow from the expression `salt`, and with `changes` to other columns.
    pub(super) fn copied(&self, salt: &str, changes: &[(&str, &str)]) -> String {
        let value = |column: &String| match changes.iter().find(|(changed, _)| changed == column) {
            Some((_, value)) => (*value).to_owned(),
            None if ["id", "run", "final_id"].contains(&column.as_str()) => {
                format!("md5(uuid_send(original.{column}) || int8send({salt}))::uuid")
            }
            None => format!("original.{column}"),
        };
        self.0.iter().map(value).collect::<Vec<_>>().join(", ")
    }
}
