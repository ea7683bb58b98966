//! All SQL.

mod assignments;
mod campaigns;
mod descriptions;
mod devices;
mod entries;
mod erasure;
mod finals;
mod findings;
mod hints;
mod histories;
mod imports;
mod interning;
mod lists;
mod machines;
mod measurements;
mod merges;
mod models;
mod moderation;
mod needs;
mod news;
mod observation_list;
mod observations;
mod overviews;
mod rankings;
mod receipts;
mod recount;
mod remapping;
mod results;
mod selectors;
mod setup;
mod standings;
mod surveys;
mod upgrade;
mod volunteers;
mod votes;

use std::{sync::Arc, time::Duration};

pub(crate) use assignments::{OpenProblem, Progress};
pub(crate) use campaigns::{Added, ListedCampaign};
pub(crate) use devices::{DeviceFilter, UsedRecord};
pub(crate) use entries::{Cursor, Entry, EntryFilter, Heads, Order, Stacks};
pub(crate) use findings::{Answer, EnergyUse, LibraryShare, Place, ProbedPeak, RoofPoint, TransferShare};
use gemmcrowd_core::Problem;
pub(crate) use hints::{Source, Tried};
pub(crate) use imports::{ImportFilter, ImportedFile, PublishedImport};
use interning::{ById, KnownConfigs};
pub(crate) use lists::{List, Span, Total};
pub(crate) use machines::Machine;
pub(crate) use models::Model;
pub(crate) use moderation::{Change, Holdings, Selection};
pub(crate) use needs::Needs;
pub(crate) use observation_list::{ObservationFilter, PublishedObservation};
pub(crate) use overviews::{Contributor, Covered, DeviceSummary, FailureCount, RankedProblem};
pub(crate) use rankings::{Side, WhichVotes};
pub(crate) use results::{Credited, ResultFilter};
pub(crate) use selectors::SelectorTest;
pub(crate) use setup::{BEFORE_RESTORE, READER_ROLE, is_set_up, major_version};
use sqlx::{
    Connection, Executor, PgConnection, PgPool, Postgres,
    postgres::{PgConnectOptions, PgPoolOptions},
};
pub(crate) use surveys::{Stale, StoredSurveys, Wanted};
use uuid::Uuid;
pub(crate) use volunteers::Volunteer;

pub(crate) use crate::rules::default_campaign::DEFAULT_CAMPAIGN;

const CONNECTIONS: u32 = 16;
/// Compiling a query takes longer than any of ours runs. What they read is mostly in memory.
const SESSION: &str = "SET jit = off; SET random_page_cost = 1.1; SET search_path = internal, public";

/// The ids of a model and a problem.
type Pair = (i64, i64);
type Transaction = sqlx::Transaction<'static, Postgres>;
pub(crate) type Result<T> = sqlx::Result<T>;

#[derive(Clone)]
pub(crate) struct Store {
    pool: PgPool,
    configs: Arc<KnownConfigs>,
    problems: Arc<ById<Problem>>,
}

/// The kinds of advisory lock. They hold across servers, until the transaction ends.
#[derive(Clone, Copy)]
enum Lock {
    /// Shared by uploads, and taken alone by whatever changes which measurements count.
    Moderation,
    Models,
    Standing {
        model: i64,
        problem: i64,
    },
    Assignments {
        model: i64,
    },
}

impl Lock {
    fn key(self) -> i64 {
        match self {
            Self::Moderation => 0,
            Self::Models => -1,
            Self::Assignments { model } => -2 - model,
            Self::Standing { model, problem } => (model << 32) ^ problem,
        }
    }

    async fn take(self, connection: &mut PgConnection) -> Result<()> {
        sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(self.key()).execute(connection).await.map(drop)
    }
}

impl Store {
    /// Connects, migrates, and adds the default campaign if it is missing.
    pub(crate) async fn open(options: PgConnectOptions) -> anyhow::Result<Self> {
        setup::migrate(&options).await?;
        let store = Self {
            pool: pool(SESSION).connect_lazy_with(options),
            configs: Arc::new(KnownConfigs::new()),
            problems: Arc::new(ById::problems()),
        };
        store.upgrade().await?;
        store.add_default_campaign().await?;
        Ok(store)
    }

    /// For requests. One that its client has abandoned keeps its connection until the statement ends.
    pub(crate) fn with_timeouts(&self) -> Self {
        let settings = format!("{SESSION}; SET statement_timeout = '50s'; SET lock_timeout = '10s'");
        Self { pool: pool(&settings).connect_lazy_with(self.connect_options()), ..self.clone() }
    }

    fn connect_options(&self) -> PgConnectOptions {
        (*self.pool.connect_options()).clone()
    }

    /// A store that sees the database as it is now, until it is closed. Its one connection stays in a transaction.
    pub(crate) async fn frozen(&self) -> Result<Self> {
        let single = pool(SESSION).max_connections(1).idle_timeout(None).max_lifetime(None);
        let pool = single.connect_with(self.connect_options()).await?;
        sqlx::raw_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").execute(&pool).await?;
        Ok(Self { pool, ..self.clone() })
    }

    /// Postgres's version, and the number of the last migration.
    pub(crate) async fn versions(&self) -> Result<(String, i64)> {
        sqlx::query_as("SELECT current_setting('server_version'), max(version) FROM _sqlx_migrations")
            .fetch_one(&self.pool)
            .await
    }

    pub(crate) async fn site_id(&self) -> Result<Uuid> {
        sqlx::query_scalar("SELECT site_id FROM settings").fetch_one(&self.pool).await
    }

    pub(crate) async fn close(self) {
        self.pool.close().await;
    }

    pub(crate) fn busy_connections(&self) -> u32 {
        self.pool.size().saturating_sub(self.pool.num_idle() as u32)
    }

    pub(crate) async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.pool).await.map(drop)
    }

    /// A transaction during which nobody is banned and nothing is merged. It waits without a connection,
    /// so that a long ban cannot leave readers none.
    async fn begin_unmoderated(&self) -> Result<Transaction> {
        loop {
            let mut transaction = self.pool.begin().await?;
            // What follows finds its rows by their keys, and planning it anew would take longer than running it.
            let sql = "SELECT pg_try_advisory_xact_lock_shared($1), set_config('plan_cache_mode', 'force_generic_plan', true)";
            if sqlx::query_scalar(sql).bind(Lock::Moderation.key()).fetch_one(&mut *transaction).await? {
                return Ok(transaction);
            }
            transaction.rollback().await?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn begin_moderation(&self) -> Result<Transaction> {
        let mut transaction = self.pool.begin().await?;
        Lock::Moderation.take(&mut transaction).await?;
        Ok(transaction)
    }
}

/// The settings are statements and not start-up options, which a pooler such as PgBouncer refuses or drops.
fn pool(settings: &str) -> PgPoolOptions {
    let settings: Arc<str> = settings.into();
    PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(Duration::from_secs(5))
        .after_connect(move |connection, _| {
            let settings = sqlx::AssertSqlSafe(settings.clone());
            Box::pin(async move { connection.execute(settings).await.map(drop) })
        })
        // A connection that was just in use is not worth a round trip to test.
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(async move { Ok(about.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok()) })
        })
}

/// JSON that Postgres stores or reads as it stands, which is several times cheaper than `jsonb`.
fn text(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our maps have string keys")
}

/// Reads a column of text as one of our enums.
fn parsed<T: std::str::FromStr<Err = gemmcrowd_core::Invalid>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| sqlx::Error::Decode(Box::new(error)))
}
