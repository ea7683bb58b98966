//! Growing the table quickly, by giving copies of the uploaded runs to every volunteer in turn.

use std::thread;

use anyhow::Result;
use futures_util::future::try_join_all;
use sqlx::{AssertSqlSafe, PgConnection, raw_sql};

use super::copies::Columns;
use crate::{crowd::Volunteer, site::Site};

const MOST_WRITERS: usize = 4;
const DEPENDENT_OBJECTS_EXIST: &str = "2BP01";

pub(super) struct Filler<'a> {
    site: &'a Site,
    connection: PgConnection,
    volunteers: usize,
    originals: i64,
    rows_per_run: f64,
    copies_made: i64,
}

impl<'a> Filler<'a> {
    /// Sets aside the runs that are in the table, where every model must have one.
    pub(super) async fn new(site: &'a Site, volunteers: &[Volunteer]) -> Result<Self> {
        let mut connection = site.connect().await?;
        let sql = "CREATE SCHEMA load;
                   CREATE TABLE load.originals AS
                       SELECT dense_rank() OVER (ORDER BY run) - 1 AS run_number, * FROM measurements ORDER BY run, position;
                   CREATE INDEX ON load.originals (run_number);
                   CREATE TABLE load.owners (number bigint PRIMARY KEY, id uuid, machine uuid, record_id bigint, model_id bigint)";
        raw_sql(sql).execute(&mut connection).await?;
        let sql = "WITH crowd AS (SELECT * FROM unnest($1, $2, $3) WITH ORDINALITY AS crowd (id, machine, model, number)),
                        models AS (SELECT DISTINCT model, record_id, model_id FROM crowd JOIN measurements m ON m.volunteer_id = crowd.id)
                   INSERT INTO load.owners SELECT number - 1, id, machine, record_id, model_id FROM crowd JOIN models USING (model)";
        let (ids, machines, models): (Vec<_>, Vec<_>, Vec<_>) =
            volunteers.iter().map(|volunteer| (volunteer.id, volunteer.machine, volunteer.model as i64)).collect();
        sqlx::query(sql).bind(ids).bind(machines).bind(models).execute(&mut connection).await?;
        raw_sql("INSERT INTO record_senders SELECT record_id, id FROM load.owners ON CONFLICT DO NOTHING; ANALYZE")
            .execute(&mut connection)
            .await?;
        let sql = "SELECT count(DISTINCT run), count(*)::float8 / count(DISTINCT run) FROM load.originals";
        let (originals, rows_per_run) = sqlx::query_as(sql).fetch_one(&mut connection).await?;
        Ok(Self { site, connection, volunteers: volunteers.len(), originals, rows_per_run, copies_made: 0 })
    }

    /// Adds whole runs up to about `rows`, and leaves the database at rest. Returns the number of rows.
    pub(super) async fn fill(&mut self, rows: u32) -> Result<i64> {
        let before = count(&mut self.connection).await?;
        let copies = ((i64::from(rows) - before).max(0) as f64 / self.rows_per_run).ceil() as i64;
        let restorations = self.drop_indexes_and_keys().await?;
        let added = self.insert(copies).await?;
        for sql in restorations {
            raw_sql(AssertSqlSafe(sql)).execute(&mut self.connection).await?;
        }
        raw_sql("ANALYZE").execute(&mut self.connection).await?;
        self.site.rebuild().await?;
        // Otherwise Postgres would do these by itself, during the timings.
        for sql in ["VACUUM ANALYZE", "CHECKPOINT"] {
            raw_sql(sql).execute(&mut self.connection).await?;
        }
        Ok(before + added as i64)
    }

    /// Returns the statements that bring them back. Building an index once is far faster than keeping it current.
    async fn drop_indexes_and_keys(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT format('ALTER TABLE measurements DROP CONSTRAINT %I', conname),
                          format('ALTER TABLE measurements ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid))
                   FROM pg_constraint WHERE conrelid = 'measurements'::regclass AND contype IN ('p', 'u', 'f')
                   UNION ALL
                   SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
                   FROM pg_index WHERE indrelid = 'measurements'::regclass
                    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)";
        let statements: Vec<(String, String)> = sqlx::query_as(sql).fetch_all(&mut self.connection).await?;
        let mut restorations = Vec::new();
        for (removal, restoration) in statements {
            match raw_sql(AssertSqlSafe(removal)).execute(&mut self.connection).await {
                Ok(_) => restorations.push(restoration),
                // A key that a view or another table needs stays, which only costs time.
                Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(DEPENDENT_OBJECTS_EXIST) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(restorations)
    }

    async fn insert(&mut self, copies: i64) -> Result<u64> {
        let columns = Columns::read(&mut self.connection).await?;
        let changes = [
            ("volunteer_id", "owner.id"),
            ("machine", "owner.machine"),
            ("record_id", "owner.record_id"),
            ("model_id", "owner.model_id"),
            ("measured_at", "original.measured_at + n * interval '1 second'"),
        ];
        let (names, values) = (columns.names(), columns.copied("n", &changes));
        let (volunteers, originals) = (self.volunteers, self.originals);
        // OFFSET 0 keeps the loops in this order, so that a run's rows lie together as an upload's do.
        let sql = format!(
            "INSERT INTO measurements ({names}) SELECT {values}
             FROM generate_series($1::bigint, $2, $3) n,
                  LATERAL (SELECT * FROM load.owners WHERE number = n % {volunteers} OFFSET 0) owner,
                  LATERAL (SELECT * FROM load.originals WHERE run_number = abs(hashint8(n)::bigint) % {originals} OFFSET 0) original"
        );
        let (first, last) = (self.copies_made + 1, self.copies_made + copies);
        self.copies_made = last;
        let writers = thread::available_parallelism()?.get().min(MOST_WRITERS) as i64;
        let write = async |writer: i64| {
            let query = sqlx::query(AssertSqlSafe(sql.clone())).bind(first + writer).bind(last).bind(writers);
            anyhow::Ok(query.execute(&mut self.site.connect().await?).await?.rows_affected())
        };
        Ok(try_join_all((0..writers).map(write)).await?.into_iter().sum())
    }
}

async fn count(connection: &mut PgConnection) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT count(*) FROM measurements").fetch_one(connection).await?)
}
